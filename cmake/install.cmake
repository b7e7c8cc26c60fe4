# What `cmake --install` installs, in the components that docs/install.md lists.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ck_jit)

install(TARGETS ck_jit EXPORT ck_jit-targets
  LIBRARY COMPONENT ck_jit_runtime NAMELINK_COMPONENT ck_jit_development)
install(TARGETS ck-jit-helper
  RUNTIME DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/ck_jit COMPONENT ck_jit_runtime)

install(DIRECTORY include/ck_jit TYPE INCLUDE COMPONENT ck_jit_development)
install(EXPORT ck_jit-targets NAMESPACE ck_jit:: DESTINATION ${package_dir}
  COMPONENT ck_jit_development)

# A file of their own, so that the library is found where the tools are not installed.
if(CK_JIT_BUILD_TOOLS)
  install(TARGETS ck-jit ck-jit-warm EXPORT ck_jit-tools RUNTIME COMPONENT ck_jit_tools)
  install(TARGETS ck_jit_blas LIBRARY COMPONENT ck_jit_runtime)
  install(DIRECTORY python/autoload DESTINATION ${CMAKE_INSTALL_DATADIR}/ck_jit
    COMPONENT ck_jit_tools PATTERN __pycache__ EXCLUDE)
  install(EXPORT ck_jit-tools NAMESPACE ck_jit:: DESTINATION ${package_dir} COMPONENT ck_jit_tools)

  set(data ${CMAKE_INSTALL_DATADIR})
  install(FILES tools/completions/ck-jit.zsh RENAME _ck-jit
    DESTINATION ${data}/zsh/site-functions COMPONENT ck_jit_tools)
  foreach(program ck-jit ck-jit-warm)
    install(FILES tools/completions/ck-jit.bash RENAME ${program}
      DESTINATION ${data}/bash-completion/completions COMPONENT ck_jit_tools)
    install(FILES tools/completions/ck-jit.fish RENAME ${program}.fish
      DESTINATION ${data}/fish/vendor_completions.d COMPONENT ck_jit_tools)
    if(NOT CMAKE_CROSSCOMPILING)
      install(FILES ${PROJECT_BINARY_DIR}/tools/${program}.1
        DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ck_jit_tools)
    endif()
  endforeach()
endif()

write_basic_package_version_file(ck_jit-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/ck_jit-config.cmake cmake/ck_jit_prewarm.cmake
  ${PROJECT_BINARY_DIR}/ck_jit-config-version.cmake
  DESTINATION ${package_dir} COMPONENT ck_jit_development)

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH pc_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ck_jit.pc.in ck_jit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ck_jit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
  COMPONENT ck_jit_development)

install(FILES README.md LICENSE TYPE DOC COMPONENT ck_jit_docs)
install(DIRECTORY docs TYPE DOC COMPONENT ck_jit_docs)

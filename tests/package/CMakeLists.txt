# Scripts that use ck_jit from outside the checkout. Their projects and commands are those of
# docs/install.md and docs/architecture.md, taken from the pages.
find_path(CK_JIT_HIP_HEADERS hip/hip_runtime_api.h
  HINTS ENV ROCM_PATH ${CK_JIT_DEFAULT_ROCM} /opt/rocm PATH_SUFFIXES include)

function(add_script_test name script)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set(variables SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR} VERSION=${PROJECT_VERSION}
    HIP_HEADERS=${CK_JIT_HIP_HEADERS} DEFAULT_ROCM=${CK_JIT_DEFAULT_ROCM})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT "${variables}")
endfunction()

foreach(compiler gcc clang)
  add_script_test(Package.Headers.${compiler} headers.sh ${compiler})
  add_script_test(Package.Installed.${compiler} installed.sh ${compiler})
  add_script_test(Package.Subdirectory.${compiler} subdirectory.sh ${compiler})
endforeach()
add_script_test(Package.BesideHip headers.sh clang hip)
add_script_test(Package.Prewarm prewarm.sh)

# These take turns in one tree, which is built once.
add_script_test(Package.Tarball tarball.sh build)
add_script_test(Package.Deb tarball.sh deb)
add_script_test(Package.NewTargetAndOperation tarball.sh extend)
add_script_test(Package.RemoveTree tarball.sh remove)
set_tests_properties(Package.Tarball PROPERTIES FIXTURES_SETUP tree)
set_tests_properties(Package.Deb Package.NewTargetAndOperation PROPERTIES FIXTURES_REQUIRED tree)
set_tests_properties(Package.NewTargetAndOperation PROPERTIES DEPENDS Package.Deb)
set_tests_properties(Package.RemoveTree PROPERTIES FIXTURES_CLEANUP tree)

# ccache has the library's objects only for a compiler of the same name.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set_property(TEST Package.Tarball Package.Subdirectory.gcc APPEND PROPERTY ENVIRONMENT
    MAIN_CXX=${CMAKE_CXX_COMPILER} CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

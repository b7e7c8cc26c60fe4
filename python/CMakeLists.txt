# The ck_jit module. It can be imported from <build>/python, and pip builds it by pyproject.toml.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT nanobind_ROOT AND NOT nanobind_DIR)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(ck_jit_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN ck_jit
  ${sources} ${PROJECT_SOURCE_DIR}/src/system/shared_library.cpp)
target_include_directories(ck_jit_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ck_jit_python PRIVATE ck_jit::ck_jit ${CMAKE_DL_LIBS})
set_target_properties(ck_jit_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/ck_jit)

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  ck_jit/*.py ck_jit/*.pyi)
foreach(file IN LISTS files ITEMS ck_jit/py.typed)
  configure_file(${file} ${file} COPYONLY)
endforeach()

if(SKBUILD)
  # The package's folder is a prefix of its own, in which the library finds its helper.
  set(package ck_jit)
  set(to_library lib)
  # A wheel holds no links, so the library's file is named by its soname.
  set_target_properties(ck_jit PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS ck_jit ck_jit_blas LIBRARY DESTINATION ck_jit/lib COMPONENT ck_jit_python NAMELINK_SKIP)
  install(DIRECTORY autoload DESTINATION ck_jit/share/ck_jit COMPONENT ck_jit_python
    PATTERN __pycache__ EXCLUDE)
  install(TARGETS ck-jit-helper DESTINATION ck_jit/libexec/ck_jit COMPONENT ck_jit_python)
  install(TARGETS ck-jit ck-jit-warm DESTINATION ck_jit/bin COMPONENT ck_jit_python)
else()
  set(CK_JIT_INSTALL_PYTHONDIR
    lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages
    CACHE STRING "The folder that the Python package is installed in")
  set(package ${CK_JIT_INSTALL_PYTHONDIR}/ck_jit)
  cmake_path(ABSOLUTE_PATH package BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE whole)
  file(RELATIVE_PATH to_library ${whole} ${CMAKE_INSTALL_FULL_LIBDIR})
endif()

set_property(TARGET ck_jit_python APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_library})
install(TARGETS ck_jit_python DESTINATION ${package} COMPONENT ck_jit_python)
install(DIRECTORY ck_jit/ DESTINATION ${package} COMPONENT ck_jit_python
  PATTERN __pycache__ EXCLUDE)

cmake_minimum_required(VERSION 3.21)
set(parent_has_cxx ${CMAKE_CXX_COMPILER_LOADED})
project(ck_jit VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "GEMM kernels for AMD GPUs, written and compiled at run time")

option(CK_JIT_BUILD_TOOLS "Build ck-jit and ck-jit-warm" ${PROJECT_IS_TOP_LEVEL})
option(CK_JIT_BUILD_TESTS "Build the tests" OFF)
option(CK_JIT_BUILD_EXAMPLES "Build the examples" OFF)
if(CK_JIT_BUILD_TESTS AND NOT CK_JIT_BUILD_TOOLS)
  message(FATAL_ERROR "The tests run the tools: CK_JIT_BUILD_TESTS needs CK_JIT_BUILD_TOOLS.")
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra)

include(GNUInstallDirs)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
# pkg-config's results are global, so their names must not be those of a project that embeds us.
pkg_check_modules(ck_jit_xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Every part names headers by their path from the top, as in "codegen/target.hpp".
add_library(ck_jit_base INTERFACE)
target_include_directories(ck_jit_base INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ck_jit_base INTERFACE fmt::fmt Threads::Threads)

add_subdirectory(codegen)
add_subdirectory(cache)
add_subdirectory(src)
if(CK_JIT_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
include(cmake/ck_jit_prewarm.cmake)
include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(packaging/cpack.cmake)
endif()

if(CK_JIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()

if(CK_JIT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

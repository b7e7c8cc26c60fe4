find_package(GTest REQUIRED)
include(GoogleTest)

# GoogleTest is parsed once, and not optimised: that takes longer than running its macros.
add_library(test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
# Compiled as a program is, or no program could use the result.
set_target_properties(test_headers PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_libraries(test_headers PRIVATE ck_jit_base GTest::gmock_main)
target_compile_options(test_headers PRIVATE -O0 -fPIE)
target_precompile_headers(test_headers PRIVATE <filesystem> <fstream> <random> <thread>
  <fmt/format.h> <gmock/gmock.h>)

# One program from the .cpp files of the calling folder. The rest of the arguments are libraries.
function(ck_jit_add_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN} ck_jit_base GTest::gmock_main)
  target_compile_options(${name} PRIVATE -O0)
  target_precompile_headers(${name} REUSE_FROM test_headers)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(ck_jit_yaml REQUIRED IMPORTED_TARGET yaml-0.1)
find_library(CK_JIT_CSV_LIBRARY csv REQUIRED)
find_path(CK_JIT_CSV_INCLUDE_DIR csv.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS bench/*.cpp cli/*.cpp commands/*.cpp lists/*.cpp
  report/*.cpp warm/*.cpp)
add_library(ck_jit_tools STATIC ${sources})
target_include_directories(ck_jit_tools PRIVATE ${CK_JIT_CSV_INCLUDE_DIR})
target_link_libraries(ck_jit_tools
  PUBLIC ck_jit_runtime nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11 PkgConfig::ck_jit_yaml ${CK_JIT_CSV_LIBRARY})
# This file runs once a program, and optimising CLI11 takes several times as long as the rest.
set_property(SOURCE cli/command.cpp PROPERTY COMPILE_OPTIONS -O0)

add_executable(ck-jit ck_jit_main.cpp)
add_executable(ck_jit::ck-jit ALIAS ck-jit)
target_link_libraries(ck-jit PRIVATE ck_jit_tools)
add_dependencies(ck-jit ck_jit_blas)
file(GLOB_RECURSE files RELATIVE ${PROJECT_SOURCE_DIR}/python ${PROJECT_SOURCE_DIR}/python/autoload/*)
foreach(file IN LISTS files)
  configure_file(../python/${file} ${PROJECT_BINARY_DIR}/share/ck_jit/${file} COPYONLY)
endforeach()

add_executable(ck-jit-warm ck_jit_warm_main.cpp)
add_executable(ck_jit::ck-jit-warm ALIAS ck-jit-warm)
target_link_libraries(ck-jit-warm PRIVATE ck_jit_tools)

if(NOT CMAKE_CROSSCOMPILING)
  foreach(program ck-jit ck-jit-warm)
    add_custom_command(TARGET ${program} POST_BUILD BYPRODUCTS ${program}.1
      COMMAND ${program} --manual > ${program}.1)
  endforeach()
endif()

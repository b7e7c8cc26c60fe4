# Each folder holds programs written against one release. They never change: a later release that
# fails them has broken its users.
find_program(CK_JIT_TEST_PYTHON python3 REQUIRED)

add_executable(compat_c 0.1/program.c 0.1/abi.c)
set_target_properties(compat_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(compat_c PRIVATE -pedantic-errors)
add_executable(compat_cpp 0.1/program.cpp)
target_compile_options(compat_cpp PRIVATE -O0)
foreach(language c cpp)
  target_link_libraries(compat_${language} PRIVATE ck_jit::ck_jit)
  add_test(NAME Compat.${language} COMMAND compat_${language})
endforeach()

add_library(compat_0_2 OBJECT 0.2/abi.c 0.2/names.cpp)
target_compile_options(compat_0_2 PRIVATE -O0)
target_link_libraries(compat_0_2 PRIVATE ck_jit::ck_jit)

add_test(NAME Compat.tools_0_2 COMMAND ${CK_JIT_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/0.2/tools.py
  ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_test(NAME Compat.tools COMMAND ${CK_JIT_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/0.1/tools.py
  ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_test(NAME Compat.symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/symbols.sh $<TARGET_FILE:ck_jit>)
set_tests_properties(Compat.c Compat.cpp Compat.tools PROPERTIES SKIP_RETURN_CODE 77)

ck_jit_add_tests(program_tests ck_jit_tools)
add_dependencies(program_tests ck-jit ck-jit-warm)
target_compile_definitions(program_tests PRIVATE
  CK_JIT_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" CK_JIT_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

ck_jit_add_tests(cache_tests test_rig)
target_compile_definitions(cache_tests PRIVATE
  CK_JIT_PROGRAM="$<TARGET_FILE:ck-jit>" CK_JIT_VERSION_1_FILE="${CMAKE_CURRENT_SOURCE_DIR}/version1.db")
add_dependencies(cache_tests ck-jit)

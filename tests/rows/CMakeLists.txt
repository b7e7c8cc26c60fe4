ck_jit_add_tests(rows_tests ck_jit_tools)
target_sources(rows_tests PRIVATE ../kernels/rig.cpp)

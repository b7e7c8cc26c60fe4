ck_jit_add_tests(attention_tests ck_jit_tools)
target_sources(attention_tests PRIVATE ../kernels/rig.cpp)

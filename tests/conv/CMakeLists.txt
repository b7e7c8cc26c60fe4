ck_jit_add_tests(conv_tests ck_jit_tools)
target_sources(conv_tests PRIVATE ../kernels/rig.cpp)

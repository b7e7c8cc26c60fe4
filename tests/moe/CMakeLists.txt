ck_jit_add_tests(moe_tests ck_jit_tools)
target_sources(moe_tests PRIVATE ../kernels/rig.cpp)

ck_jit_add_tests(blas_tests test_rig)

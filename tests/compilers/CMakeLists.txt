ck_jit_add_tests(compiler_tests test_rig mock_hip)
foreach(part assembly dual_hazard sgpr_hazard waits)
  target_sources(compiler_tests PRIVATE ${PROJECT_SOURCE_DIR}/tools/helper/${part}.cpp)
endforeach()

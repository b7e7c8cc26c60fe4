file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ck-jit-stress ${sources})
target_link_libraries(ck-jit-stress PRIVATE test_rig mock_hip ck_jit_tools)
target_compile_options(ck-jit-stress PRIVATE -O0)

add_test(NAME Stress.Herd COMMAND ck-jit-stress herd --processes 8 --kernels 4)
add_test(NAME Stress.Kill COMMAND ck-jit-stress kill --rounds 40)
add_test(NAME Stress.Damage COMMAND ck-jit-stress damage --rounds 100)
add_test(NAME Stress.Scale COMMAND ck-jit-stress scale --entries 2000)
set_tests_properties(Stress.Herd Stress.Kill Stress.Damage Stress.Scale
  PROPERTIES SKIP_RETURN_CODE 77)

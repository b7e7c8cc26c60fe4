add_executable(linear_layer linear_layer.cpp)
target_link_libraries(linear_layer PRIVATE ck_jit::ck_jit ${CMAKE_DL_LIBS})

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  add_executable(opencl_gemm opencl_gemm.cpp)
  target_link_libraries(opencl_gemm PRIVATE ck_jit::ck_jit OpenCL::OpenCL)
endif()

if(CK_JIT_BUILD_TESTS)
  add_test(NAME Examples.LinearLayer COMMAND linear_layer)
  set_property(TEST Examples.LinearLayer PROPERTY ENVIRONMENT CK_JIT_CACHE=off)
endif()

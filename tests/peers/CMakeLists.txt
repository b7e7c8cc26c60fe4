ck_jit_add_tests(peer_tests ck_jit_tools)

# Stand-ins that work on the host. They have the real libraries' names, so they lie apart.
foreach(name hipblaslt rocblas MIOpen)
  add_library(fake_${name} MODULE fake/${name}.cpp)
  target_link_libraries(fake_${name} PRIVATE ck_jit_codegen)
  set_target_properties(fake_${name} PROPERTIES OUTPUT_NAME ${name} CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(peer_tests fake_${name})
endforeach()
target_compile_definitions(peer_tests PRIVATE CK_JIT_FAKE_PEERS="${CMAKE_CURRENT_BINARY_DIR}")

find_path(CK_JIT_CUDA_HEADERS cublasLt.h HINTS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
find_path(CK_JIT_ROCM_BLAS_HEADERS rocblas/rocblas.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
foreach(headers CK_JIT_CUDA_HEADERS CK_JIT_ROCM_BLAS_HEADERS)
  if(${headers})
    target_include_directories(peer_tests SYSTEM PRIVATE ${${headers}})
  endif()
endforeach()
target_compile_definitions(peer_tests PRIVATE __HIP_PLATFORM_AMD__)

ck_jit_add_tests(cuda_tests ck_jit_runtime)
target_sources(cuda_tests PRIVATE ../kernels/rig.cpp)

find_path(CK_JIT_CUDA_HEADERS cublasLt.h HINTS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
if(CK_JIT_CUDA_HEADERS)
  target_include_directories(cuda_tests SYSTEM PRIVATE ${CK_JIT_CUDA_HEADERS})
endif()

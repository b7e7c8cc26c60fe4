add_library(ck-jit-estimates MODULE estimates.cpp)
target_link_libraries(ck-jit-estimates PRIVATE ck_jit_runtime)

# The rest is built on request: cmake --build build --target benchmarks
add_custom_target(benchmarks DEPENDS ck-jit-estimates)

find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  return()
endif()

# ck_jit comes first, so that the public API is called in the shared library, as users call it.
add_executable(ck-jit-benchmark EXCLUDE_FROM_ALL blas_call.cpp jit.cpp)
target_link_libraries(ck-jit-benchmark
  PRIVATE ck_jit ck_jit_blas test_rig mock_hip mock_rocblas benchmark::benchmark_main)

add_executable(ck-jit-host-cost EXCLUDE_FROM_ALL host_cost.cpp)
target_link_libraries(ck-jit-host-cost PRIVATE ck_jit ck_jit_tools benchmark::benchmark_main)

add_dependencies(benchmarks ck-jit-benchmark ck-jit-host-cost)

// What libck_jit_blas.so adds to a call. The GPU and rocBLAS are the mocks.
#include <benchmark/benchmark.h>
#include <ck_jit/ck_jit.h>

#include <array>
#include <cstdint>

#include "tests/rig/mock_hip.hpp"
#include "tests/rig/rig.hpp"

extern "C" int rocblas_get_stream(const void* handle, void** stream);
extern "C" int rocblas_sgemm(void* handle, int trans_a, int trans_b, int m, int n, int k,
                             const float* alpha, const void* a, int lda, const void* b, int ldb,
                             const float* beta, void* c, int ldc);

namespace ck_jit {
namespace {

void BlasCall(benchmark::State& state, bool as_rocblas) {
  constexpr int kSize = 512;
  const rig::Sandbox sandbox;
  mock_hip::controls().keep_launches = false;
  const GemmArgs x = rig::unread_operands();
  const float one = 1, zero = 0;
  std::array<std::uint64_t, 3> handle = {};
  void* stream = nullptr;
  rocblas_get_stream(&handle, &stream);
  const auto call = [&] {
    if (as_rocblas) {
      return rocblas_sgemm(&handle, CK_JIT_OP_T, CK_JIT_OP_N, kSize, kSize, kSize, &one, x.a, kSize,
                           x.b, kSize, &zero, x.d, kSize);
    }
    return ck_jit_gemm_ex(nullptr, CK_JIT_OP_T, CK_JIT_OP_N, kSize, kSize, kSize, &one, x.a,
                          CK_JIT_F32, kSize, x.b, CK_JIT_F32, kSize, &zero, x.d, CK_JIT_F32, kSize,
                          CK_JIT_COMPUTE_32F, CK_JIT_GEMM_DEFAULT, stream);
  };
  if (call() != 0) return state.SkipWithError(ck_jit_last_error());
  for ([[maybe_unused]] const auto step : state) benchmark::DoNotOptimize(call());
}

BENCHMARK_CAPTURE(BlasCall, ck_jit_gemm_ex, false);
BENCHMARK_CAPTURE(BlasCall, rocblas_sgemm, true);

}  // namespace
}  // namespace ck_jit

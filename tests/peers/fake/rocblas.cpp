#include <cstddef>
#include <map>

#include "tests/peers/fake/blas.hpp"

namespace {

using ck_jit::DType;

DType type_of(int code) {
  static const std::map<int, DType> types = {{150, DType::f16}, {151, DType::f32},
                                             {152, DType::f64}, {160, DType::i8},
                                             {162, DType::i32}, {168, DType::bf16}};
  return types.at(code);
}

}  // namespace

extern "C" {

int rocblas_create_handle(void** handle) {
  static int state = 0;
  *handle = &state;
  return 0;
}
int rocblas_destroy_handle(void* /*handle*/) { return 0; }
int rocblas_set_stream(void* /*handle*/, void* /*stream*/) { return 0; }
int rocblas_set_workspace(void* /*handle*/, void* /*memory*/, std::size_t /*bytes*/) { return 0; }

int rocblas_gemm_strided_batched_ex(void* /*handle*/, int op_a, int op_b, int m, int n, int k,
                                    const void* alpha, const void* a, int a_type, int lda,
                                    std::int64_t stride_a, const void* b, int b_type, int ldb,
                                    std::int64_t stride_b, const void* /*beta*/, const void* c,
                                    int /*c_type*/, int /*ldc*/, std::int64_t /*stride_c*/, void* d,
                                    int d_type, int ldd, std::int64_t stride_d, int batch,
                                    int compute_type, int /*algorithm*/, int /*solution*/,
                                    unsigned /*flags*/) {
  if (c == nullptr || lda < (op_a == 112 ? k : m) || ldb < (op_b == 112 ? n : k) || ldd < m)
    return 4;
  const double factor = ck_jit::codegen::load_element(type_of(compute_type), alpha, 0);
  fake::multiply(m, n, k, batch, {a, type_of(a_type), lda, stride_a, op_a == 112},
                 {b, type_of(b_type), ldb, stride_b, op_b == 112},
                 {d, type_of(d_type), ldd, stride_d},
                 [&](double sum, std::int64_t, std::int64_t) { return factor * sum; });
  return 0;
}
}

// The C API: hipBLAS's gemmEx and its batched forms. What they refuse, and in which order they
// check, follows rocBLAS, so that a program that was right there is right here.
#include <cstdint>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem.hpp"
#include "src/run/call.hpp"
#include "src/run/handles.hpp"

namespace ck_jit::runtime {
namespace {

using std::int32_t;
using std::int64_t;

constexpr int32_t kNone = -1;

struct TypeRow {
  DType dtype;
  int32_t hip;      // hipDataType
  int32_t hipblas;  // hipblasDatatype_t, which hipBLAS took before ROCm 7
};

constexpr TypeRow kTypes[] = {{DType::f32, 0, 151},
                              {DType::f64, 1, 152},
                              {DType::f16, 2, 150},
                              {DType::i8, 3, 160},
                              {DType::i32, 10, 162},
                              {DType::bf16, 14, 168},
                              {DType::f8e4m3, 28, kNone},
                              {DType::f8e5m2, 29, kNone},
                              {DType::f8e4m3fnuz, 1000, kNone},
                              {DType::f8e5m2fnuz, 1001, kNone}};

DType type_of(const char* name, int32_t code) {
  for (const TypeRow& row : kTypes) {
    const bool named = code == row.hip || code == row.hipblas || DType{code} == row.dtype;
    if (named && code != kNone) return row.dtype;
  }
  reject(
      "{} is {}, which is no real f64, f32, f16, bf16, fp8, i8 or i32; ck_jit has no complex or "
      "unsigned products",
      name, code);
}

/// The type of alpha and beta.
DType scalar_type(ck_jit_compute_type compute) {
  switch (compute) {
    case CK_JIT_COMPUTE_16F:
    case 1:    // HIPBLAS_COMPUTE_16F_PEDANTIC
    case 150:  // HIPBLAS_R_16F
      return DType::f16;
    case CK_JIT_COMPUTE_32F:
    case CK_JIT_COMPUTE_32F_FAST_TF32:
    case 3:    // HIPBLAS_COMPUTE_32F_PEDANTIC
    case 4:    // HIPBLAS_COMPUTE_32F_FAST_16F, which allows 16 bits and does not ask for them
    case 5:    // HIPBLAS_COMPUTE_32F_FAST_16BF, likewise
    case 151:  // HIPBLAS_R_32F
      return DType::f32;
    case CK_JIT_COMPUTE_64F:
    case 8:    // HIPBLAS_COMPUTE_64F_PEDANTIC
    case 152:  // HIPBLAS_R_64F
      return DType::f64;
    case CK_JIT_COMPUTE_32I:
    case 10:   // HIPBLAS_COMPUTE_32I_PEDANTIC
    case 162:  // HIPBLAS_R_32I
      return DType::i32;
    default:
      reject("compute_type is {}; give CK_JIT_COMPUTE_16F, _32F, _32F_FAST_TF32, _64F or _32I",
             compute);
  }
}

/// A mismatch would read alpha and beta as what they are not, or sum in less than was asked for.
void check_types(DType a, DType b, DType scalar) {
  using codegen::name_of;
  if (a != b && !(codegen::is_fp8(a) && codegen::is_fp8(b))) {
    reject("a_type is {} and b_type is {}; they must be one type, or both fp8", name_of(a),
           name_of(b));
  }
  const bool suits =
      scalar == DType::f32 ? a != DType::f64 : a == (scalar == DType::i32 ? DType::i8 : scalar);
  if (!suits) {
    reject("compute_type is {}, which does not go with {} operands", name_of(scalar), name_of(a));
  }
}

Layout layout_of(const char* name, ck_jit_operation operation) {
  if (operation == CK_JIT_OP_N) return Layout::col_major;
  if (operation == CK_JIT_OP_T || operation == CK_JIT_OP_C) return Layout::row_major;
  reject("{} is {}; give CK_JIT_OP_N, _T or _C, or HIPBLAS_OP_N, _T or _C", name, operation);
}

struct BlasMatrix {
  const void* data;
  int32_t type;
  int64_t ld;
  int64_t stride = 0;

  /// Unlike in the rest of the API, a leading dimension of 0 does not mean packed.
  void check_ld(char name, int64_t rows) const {
    if (ld < rows) reject("ld{} is {}, but the matrix is stored with {} rows", name, ld, rows);
  }

  int64_t checked_stride(char name) const {
    if (stride < 0) reject("stride_{} is {}; it must not be negative", name, stride);
    return stride;
  }
};

struct BlasCall {
  ck_jit_operation trans_a, trans_b;
  int64_t m, n, k;
  const void *alpha, *beta;
  BlasMatrix a, b, c;
  ck_jit_compute_type compute_type;
  ck_jit_gemm_algo algo;
  int64_t batch = 1;
  bool pointer_arrays = false;
};

GemmProblem problem_of(const BlasCall& x) {
  GemmProblem p;
  p.m_range = p.n_range = p.k_range = dynamic();
  p.a = {type_of("a_type", x.a.type), layout_of("trans_a", x.trans_a)};
  p.b = {type_of("b_type", x.b.type), layout_of("trans_b", x.trans_b)};
  p.d = {type_of("c_type", x.c.type), Layout::col_major};
  p.pointer_arrays = x.pointer_arrays;
  if (x.compute_type == CK_JIT_COMPUTE_32F_FAST_TF32 && p.a.dtype == DType::f32)
    p.math = Math::tf32;
  return p;
}

void check_shape(const BlasCall& x) {
  codegen::check_size("m", x.m);
  codegen::check_size("n", x.n);
  codegen::check_size("k", x.k);
  codegen::check_size("batch_count", x.batch);
  x.a.check_ld('a', x.trans_a == CK_JIT_OP_N ? x.m : x.k);
  x.b.check_ld('b', x.trans_b == CK_JIT_OP_N ? x.k : x.n);
  x.c.check_ld('c', x.m);
}

ck_jit_gemm_args arguments_of(const BlasCall& x, DType scalar) {
  const auto value = [&](const void* pointer, const char* name) {
    if (pointer == nullptr) reject_null(name);
    return codegen::load_element(scalar, pointer, 0);
  };
  ck_jit_gemm_args args = CK_JIT_GEMM_ARGS_INIT;
  args.alpha = x.k == 0 ? 0 : value(x.alpha, "alpha");
  args.beta = value(x.beta, "beta");
  if (x.c.data == nullptr) reject_null("C");
  args.a = x.a.data, args.b = x.b.data;
  args.c = args.d = const_cast<void*>(x.c.data);
  args.m = x.m, args.n = x.n, args.k = x.k, args.batch = x.batch;
  args.lda = x.a.ld, args.ldb = x.b.ld, args.ldd = x.c.ld;
  if (x.pointer_arrays || x.batch == 1) return args;

  args.stride_a = x.a.checked_stride('a');
  args.stride_b = x.b.checked_stride('b');
  args.stride_d = x.c.checked_stride('c');
  if (args.stride_d == 0) reject("stride_c is 0, so the whole batch would write one matrix");
  return args;
}

ck_jit_status run(ck_jit_context* context, const BlasCall& call, void* stream) noexcept {
  return guarded([&] {
    const GemmProblem problem = problem_of(call);
    const DType scalar = scalar_type(call.compute_type);
    check_types(problem.a.dtype, problem.b.dtype, scalar);
    if (call.algo != CK_JIT_GEMM_DEFAULT) {
      reject("algo is {}; give CK_JIT_GEMM_DEFAULT or HIPBLAS_GEMM_DEFAULT", call.algo);
    }
    check_shape(call);
    if (call.m == 0 || call.n == 0 || call.batch == 0) return;
    const ck_jit_gemm_args args = arguments_of(call, scalar);
    runtime::run(engine_of(context), codegen::Gemm(problem), &args, stream);
  });
}

}  // namespace
}  // namespace ck_jit::runtime

using namespace ck_jit::runtime;

ck_jit_status ck_jit_gemm_ex(ck_jit_context* context, ck_jit_operation trans_a,
                             ck_jit_operation trans_b, int64_t m, int64_t n, int64_t k,
                             const void* alpha, const void* a, int32_t a_type, int64_t lda,
                             const void* b, int32_t b_type, int64_t ldb, const void* beta, void* c,
                             int32_t c_type, int64_t ldc, ck_jit_compute_type compute_type,
                             ck_jit_gemm_algo algo, void* stream) {
  return ck_jit_gemm_strided_batched_ex(context, trans_a, trans_b, m, n, k, alpha, a, a_type, lda,
                                        0, b, b_type, ldb, 0, beta, c, c_type, ldc, 0, 1,
                                        compute_type, algo, stream);
}

ck_jit_status ck_jit_gemm_batched_ex(ck_jit_context* context, ck_jit_operation trans_a,
                                     ck_jit_operation trans_b, int64_t m, int64_t n, int64_t k,
                                     const void* alpha, const void* const* a, int32_t a_type,
                                     int64_t lda, const void* const* b, int32_t b_type, int64_t ldb,
                                     const void* beta, void* const* c, int32_t c_type, int64_t ldc,
                                     int64_t batch_count, ck_jit_compute_type compute_type,
                                     ck_jit_gemm_algo algo, void* stream) {
  const BlasMatrix as = {static_cast<const void*>(a), a_type, lda};
  const BlasMatrix bs = {static_cast<const void*>(b), b_type, ldb};
  const BlasMatrix cs = {static_cast<const void*>(c), c_type, ldc};
  return run(
      context,
      {trans_a, trans_b, m, n, k, alpha, beta, as, bs, cs, compute_type, algo, batch_count, true},
      stream);
}

ck_jit_status ck_jit_gemm_strided_batched_ex(
    ck_jit_context* context, ck_jit_operation trans_a, ck_jit_operation trans_b, int64_t m,
    int64_t n, int64_t k, const void* alpha, const void* a, int32_t a_type, int64_t lda,
    int64_t stride_a, const void* b, int32_t b_type, int64_t ldb, int64_t stride_b,
    const void* beta, void* c, int32_t c_type, int64_t ldc, int64_t stride_c, int64_t batch_count,
    ck_jit_compute_type compute_type, ck_jit_gemm_algo algo, void* stream) {
  const BlasMatrix as = {a, a_type, lda, stride_a};
  const BlasMatrix bs = {b, b_type, ldb, stride_b};
  const BlasMatrix cs = {c, c_type, ldc, stride_c};
  return run(context,
             {trans_a, trans_b, m, n, k, alpha, beta, as, bs, cs, compute_type, algo, batch_count},
             stream);
}

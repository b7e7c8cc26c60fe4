// The functions that stand in for rocBLAS's. Each has a plain, a batched and a strided form, and
// each of those a twin with sizes of 64 bits.
#include "blas/rocblas_calls.hpp"
#include "blas/routine.hpp"

using namespace ck_jit::blas;
using namespace ck_jit::blas::rocblas;

using In = const void*;
using Out = void*;
using Stride = std::int64_t;

// NOLINTBEGIN(bugprone-macro-parentheses): they join lists of parameters
// clang-format off
#define CK_JIT_DEFINE(name, parameters, arguments, ...)                                            \
  CK_JIT_IN_VENDORS_PLACE int name parameters {                                                    \
    static Routine routine(kRocblas, #name);                                                       \
    return routine.call<decltype(name)>([&] { return serve(__VA_ARGS__); },                        \
                                        [&](auto real) { return real arguments; });                \
  }

#define CK_JIT_GEMM(name, type, suffix, Int)                                                       \
  CK_JIT_DEFINE(name##suffix,                                                                      \
    (Out h, int ta, int tb, Int m, Int n, Int k, In alpha, In a, Int lda, In b, Int ldb, In beta,  \
     Out c, Int ldc),                                                                              \
    (h, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc),                                     \
    Gemm{h, ta, tb, m, n, k, alpha, beta, {a, type, lda}, {b, type, ldb}, {c, type, ldc},          \
         {c, type, ldc}, {}, type})                                                                \
  CK_JIT_DEFINE(name##_batched##suffix,                                                            \
    (Out h, int ta, int tb, Int m, Int n, Int k, In alpha, In a, Int lda, In b, Int ldb, In beta,  \
     Out c, Int ldc, Int count),                                                                   \
    (h, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, count),                              \
    Gemm{h, ta, tb, m, n, k, alpha, beta, {a, type, lda}, {b, type, ldb}, {c, type, ldc},          \
         {c, type, ldc}, {count, true}, type})                                                     \
  CK_JIT_DEFINE(name##_strided_batched##suffix,                                                    \
    (Out h, int ta, int tb, Int m, Int n, Int k, In alpha, In a, Int lda, Stride sa, In b,         \
     Int ldb, Stride sb, In beta, Out c, Int ldc, Stride sc, Int count),                           \
    (h, ta, tb, m, n, k, alpha, a, lda, sa, b, ldb, sb, beta, c, ldc, sc, count),                  \
    Gemm{h, ta, tb, m, n, k, alpha, beta, {a, type, lda, sa}, {b, type, ldb, sb},                  \
         {c, type, ldc, sc}, {c, type, ldc, sc}, {count}, type})

#define CK_JIT_GEMM_EX(suffix, Int)                                                                \
  CK_JIT_DEFINE(rocblas_gemm_ex##suffix,                                                           \
    (Out h, int ta, int tb, Int m, Int n, Int k, In alpha, In a, int at, Int lda, In b, int bt,    \
     Int ldb, In beta, In c, int ct, Int ldc, Out d, int dt, Int ldd, int compute, int algorithm,  \
     int solution, unsigned flags),                                                                \
    (h, ta, tb, m, n, k, alpha, a, at, lda, b, bt, ldb, beta, c, ct, ldc, d, dt, ldd, compute,     \
     algorithm, solution, flags),                                                                  \
    Gemm{h, ta, tb, m, n, k, alpha, beta, {a, at, lda}, {b, bt, ldb}, {c, ct, ldc}, {d, dt, ldd},  \
         {}, compute, algorithm, flags})                                                           \
  CK_JIT_DEFINE(rocblas_gemm_batched_ex##suffix,                                                   \
    (Out h, int ta, int tb, Int m, Int n, Int k, In alpha, In a, int at, Int lda, In b, int bt,    \
     Int ldb, In beta, In c, int ct, Int ldc, Out d, int dt, Int ldd, Int count, int compute,      \
     int algorithm, int solution, unsigned flags),                                                 \
    (h, ta, tb, m, n, k, alpha, a, at, lda, b, bt, ldb, beta, c, ct, ldc, d, dt, ldd, count,       \
     compute, algorithm, solution, flags),                                                         \
    Gemm{h, ta, tb, m, n, k, alpha, beta, {a, at, lda}, {b, bt, ldb}, {c, ct, ldc}, {d, dt, ldd},  \
         {count, true}, compute, algorithm, flags})                                                \
  CK_JIT_DEFINE(rocblas_gemm_strided_batched_ex##suffix,                                           \
    (Out h, int ta, int tb, Int m, Int n, Int k, In alpha, In a, int at, Int lda, Stride sa, In b, \
     int bt, Int ldb, Stride sb, In beta, In c, int ct, Int ldc, Stride sc, Out d, int dt,         \
     Int ldd, Stride sd, Int count, int compute, int algorithm, int solution, unsigned flags),     \
    (h, ta, tb, m, n, k, alpha, a, at, lda, sa, b, bt, ldb, sb, beta, c, ct, ldc, sc, d, dt, ldd,  \
     sd, count, compute, algorithm, solution, flags),                                              \
    Gemm{h, ta, tb, m, n, k, alpha, beta, {a, at, lda, sa}, {b, bt, ldb, sb}, {c, ct, ldc, sc},    \
         {d, dt, ldd, sd}, {count}, compute, algorithm, flags})

#define CK_JIT_TRSM(name, type, suffix, Int)                                                       \
  CK_JIT_DEFINE(name##suffix,                                                                      \
    (Out h, int side, int fill, int trans, int diagonal, Int m, Int n, In alpha, In a, Int lda,    \
     Out b, Int ldb),                                                                              \
    (h, side, fill, trans, diagonal, m, n, alpha, a, lda, b, ldb),                                 \
    Trsm{h, side, fill, trans, diagonal, m, n, alpha, {a, type, lda}, {b, type, ldb}, {}})         \
  CK_JIT_DEFINE(name##_batched##suffix,                                                            \
    (Out h, int side, int fill, int trans, int diagonal, Int m, Int n, In alpha, In a, Int lda,    \
     Out b, Int ldb, Int count),                                                                   \
    (h, side, fill, trans, diagonal, m, n, alpha, a, lda, b, ldb, count),                          \
    Trsm{h, side, fill, trans, diagonal, m, n, alpha, {a, type, lda}, {b, type, ldb},              \
         {count, true}})                                                                           \
  CK_JIT_DEFINE(name##_strided_batched##suffix,                                                    \
    (Out h, int side, int fill, int trans, int diagonal, Int m, Int n, In alpha, In a, Int lda,    \
     Stride sa, Out b, Int ldb, Stride sb, Int count),                                             \
    (h, side, fill, trans, diagonal, m, n, alpha, a, lda, sa, b, ldb, sb, count),                  \
    Trsm{h, side, fill, trans, diagonal, m, n, alpha, {a, type, lda, sa}, {b, type, ldb, sb},      \
         {count}})

#define CK_JIT_ALL(suffix, Int)                                                                    \
  CK_JIT_GEMM(rocblas_hgemm, kF16, suffix, Int)                                                    \
  CK_JIT_GEMM(rocblas_sgemm, kF32, suffix, Int)                                                    \
  CK_JIT_GEMM(rocblas_dgemm, kF64, suffix, Int)                                                    \
  CK_JIT_GEMM(rocblas_cgemm, kF32Complex, suffix, Int)                                             \
  CK_JIT_GEMM(rocblas_zgemm, kF64Complex, suffix, Int)                                             \
  CK_JIT_GEMM_EX(suffix, Int)                                                                      \
  CK_JIT_TRSM(rocblas_strsm, kF32, suffix, Int)                                                    \
  CK_JIT_TRSM(rocblas_dtrsm, kF64, suffix, Int)

CK_JIT_ALL(, std::int32_t)
CK_JIT_ALL(_64, std::int64_t)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

#include <gtest/gtest.h>

#if __has_include(<hipblaslt/hipblaslt.h>)
#include <hipblaslt/hipblaslt.h>

#define CK_JIT_REAL(name) HIPBLAS##name
#define CK_JIT_REAL_TYPE(name) HIP_R_##name
#define CK_JIT_REAL_FUNCTION(name) hipblasLt##name
#define CK_JIT_HAS_SCALE_MODES (HIPBLASLT_VERSION_MAJOR >= 1)
#include "tests/peers/lt_declarations.hpp"

TEST(Declarations, MatchHipblasLts) {
  namespace lt = ck_jit::tools::lt;
  expect_real_declarations(lt::kHipblas);
  EXPECT_EQ(lt::kHipblas.f8e4m3fnuz, HIP_R_8F_E4M3_FNUZ);
  EXPECT_EQ(lt::kHipblas.f8e5m2fnuz, HIP_R_8F_E5M2_FNUZ);
}
#else
TEST(Declarations, MatchHipblasLts) { GTEST_SKIP() << "hipblaslt.h is not installed"; }
#endif

#if __has_include(<rocblas/rocblas.h>)
#include <rocblas/rocblas.h>

#include "tests/passing.hpp"
#include "tools/bench/gemm/rocblas.hpp"

TEST(Declarations, MatchRocblass) {
  using namespace ck_jit::tools::rocblas;
#define CK_JIT_COMPARE(name, parameters) \
  EXPECT_EQ(passing(Functions{}.name), passing(decltype(&rocblas_##name){})) << #name;
  CK_JIT_ROCBLAS_FUNCTIONS(CK_JIT_COMPARE)
  CK_JIT_COMPARE(set_math_mode, )
#undef CK_JIT_COMPARE
  EXPECT_EQ(kF16, rocblas_datatype_f16_r);
  EXPECT_EQ(kF32, rocblas_datatype_f32_r);
  EXPECT_EQ(kF64, rocblas_datatype_f64_r);
  EXPECT_EQ(kI8, rocblas_datatype_i8_r);
  EXPECT_EQ(kI32, rocblas_datatype_i32_r);
  EXPECT_EQ(kBf16, rocblas_datatype_bf16_r);
  EXPECT_EQ(kAsItIs, rocblas_operation_none);
  EXPECT_EQ(kTransposed, rocblas_operation_transpose);
  EXPECT_EQ(kDefaultMath, rocblas_default_math);
  EXPECT_EQ(kXf32Math, rocblas_xf32_xdl_math_op);
  EXPECT_EQ(kStandardAlgorithm, rocblas_gemm_algo_standard);
}
#else
TEST(Declarations, MatchRocblass) { GTEST_SKIP() << "rocblas.h is not installed"; }
#endif

#if __has_include(<miopen/miopen.h>)
#include <miopen/miopen.h>

#include "tests/passing.hpp"
#include "tools/bench/conv/miopen.hpp"

TEST(Declarations, MatchMiopens) {
  using namespace ck_jit::tools::miopen;
#define CK_JIT_COMPARE(name, symbol, parameters) \
  EXPECT_EQ(passing(Functions{}.name), passing(decltype(&miopen##symbol){})) << #name;
  CK_JIT_MIOPEN_FUNCTIONS(CK_JIT_COMPARE)
#undef CK_JIT_COMPARE
  EXPECT_EQ(kF16, miopenHalf);
  EXPECT_EQ(kF32, miopenFloat);
  EXPECT_EQ(kBf16, miopenBFloat16);
  EXPECT_EQ(kCrossCorrelation, miopenConvolution);
  EXPECT_EQ(sizeof(Choice), sizeof(miopenConvAlgoPerf_t));
}
#else
TEST(Declarations, MatchMiopens) { GTEST_SKIP() << "miopen.h is not installed"; }
#endif

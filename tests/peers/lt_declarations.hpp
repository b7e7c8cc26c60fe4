// Holds a dialect against the header that is included before this, whose prefixes the CK_JIT_REAL
// macros add.
#pragma once

#include <gtest/gtest.h>

#include "tests/passing.hpp"
#include "tools/bench/gemm/lt.hpp"

static void expect_real_declarations(const ck_jit::tools::lt::Dialect& dialect) {
  using namespace ck_jit::tools::lt;
#define CK_JIT_COMPARE(name, symbol, parameters)                                           \
  EXPECT_EQ(passing(Functions{}.name), passing(decltype(&CK_JIT_REAL_FUNCTION(symbol)){})) \
      << #symbol;
  CK_JIT_LT_FUNCTIONS(CK_JIT_COMPARE)
#undef CK_JIT_COMPARE
  using Result = CK_JIT_REAL_FUNCTION(MatmulHeuristicResult_t);
  EXPECT_EQ(dialect.choice_bytes, sizeof(Result));
  EXPECT_EQ(offsetof(Result, algo), 0);

  EXPECT_EQ(kF32, CK_JIT_REAL_TYPE(32F));
  EXPECT_EQ(kF64, CK_JIT_REAL_TYPE(64F));
  EXPECT_EQ(kF16, CK_JIT_REAL_TYPE(16F));
  EXPECT_EQ(kBf16, CK_JIT_REAL_TYPE(16BF));
  EXPECT_EQ(kI8, CK_JIT_REAL_TYPE(8I));
  EXPECT_EQ(kI32, CK_JIT_REAL_TYPE(32I));
  EXPECT_EQ(kNoEpilogue, CK_JIT_REAL(LT_EPILOGUE_DEFAULT));
  EXPECT_EQ(kAddBias, CK_JIT_REAL(LT_EPILOGUE_BIAS));
  EXPECT_EQ(kGeluOfBias, CK_JIT_REAL(LT_EPILOGUE_GELU_BIAS));
  EXPECT_EQ(kMaxWorkspace, CK_JIT_REAL(LT_MATMUL_PREF_MAX_WORKSPACE_BYTES));
  EXPECT_EQ(dialect.compute_f32, CK_JIT_REAL(_COMPUTE_32F));
  EXPECT_EQ(dialect.compute_tf32, CK_JIT_REAL(_COMPUTE_32F_FAST_TF32));
  EXPECT_EQ(dialect.compute_f64, CK_JIT_REAL(_COMPUTE_64F));
  EXPECT_EQ(dialect.compute_i32, CK_JIT_REAL(_COMPUTE_32I));
  EXPECT_EQ(dialect.as_it_is, CK_JIT_REAL(_OP_N));
  EXPECT_EQ(dialect.transposed, CK_JIT_REAL(_OP_T));
  EXPECT_EQ(dialect.transpose_a, CK_JIT_REAL(LT_MATMUL_DESC_TRANSA));
  EXPECT_EQ(dialect.transpose_b, CK_JIT_REAL(LT_MATMUL_DESC_TRANSB));
  EXPECT_EQ(dialect.epilogue, CK_JIT_REAL(LT_MATMUL_DESC_EPILOGUE));
  EXPECT_EQ(dialect.bias, CK_JIT_REAL(LT_MATMUL_DESC_BIAS_POINTER));
  EXPECT_EQ(dialect.scale_a, CK_JIT_REAL(LT_MATMUL_DESC_A_SCALE_POINTER));
  EXPECT_EQ(dialect.scale_b, CK_JIT_REAL(LT_MATMUL_DESC_B_SCALE_POINTER));
  EXPECT_EQ(dialect.batch_count, CK_JIT_REAL(LT_MATRIX_LAYOUT_BATCH_COUNT));
  EXPECT_EQ(dialect.batch_stride, CK_JIT_REAL(LT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET));

#if CK_JIT_HAS_SCALE_MODES
  EXPECT_EQ(kF8e4m3, CK_JIT_REAL_TYPE(8F_E4M3));
  EXPECT_EQ(kF8e5m2, CK_JIT_REAL_TYPE(8F_E5M2));
  EXPECT_EQ(kScaleModeA, CK_JIT_REAL(LT_MATMUL_DESC_A_SCALE_MODE));
  EXPECT_EQ(kScaleModeB, CK_JIT_REAL(LT_MATMUL_DESC_B_SCALE_MODE));
  EXPECT_EQ(kScaleTensor, CK_JIT_REAL(LT_MATMUL_MATRIX_SCALE_SCALAR_32F));
  EXPECT_EQ(kScaleChannels, CK_JIT_REAL(LT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F));
  EXPECT_EQ(kScaleGroups, CK_JIT_REAL(LT_MATMUL_MATRIX_SCALE_VEC128_32F));
  EXPECT_EQ(kScaleBlocks, CK_JIT_REAL(LT_MATMUL_MATRIX_SCALE_BLK128x128_32F));
#endif
}

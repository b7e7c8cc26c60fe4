#include <gtest/gtest.h>

#if __has_include(<cublasLt.h>)
#include <cublasLt.h>

#define CK_JIT_REAL(name) CUBLAS##name
#define CK_JIT_REAL_TYPE(name) CUDA_R_##name
#define CK_JIT_REAL_FUNCTION(name) cublasLt##name
#define CK_JIT_HAS_SCALE_MODES (CUBLAS_VERSION >= 120900)
#include "tests/peers/lt_declarations.hpp"

TEST(Declarations, MatchCublasLts) {
  namespace lt = ck_jit::tools::lt;
  expect_real_declarations(lt::kCublas);
}
#else
TEST(Declarations, MatchCublasLts) { GTEST_SKIP() << "cublasLt.h is not installed"; }
#endif

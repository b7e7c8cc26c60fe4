// The part of cuBLASLt that the benchmark uses. tests/cuda holds it against cublasLt.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ck_jit::tools::cublaslt {

using Handle = void*;

// Data types.
inline constexpr int kF32 = 0, kF64 = 1, kF16 = 2, kI8 = 3, kI32 = 10, kBf16 = 14;
inline constexpr int kF8e4m3 = 28, kF8e5m2 = 29;
inline constexpr int kComputeF32 = 68, kComputeF64 = 70, kComputeI32 = 72, kComputeTf32 = 77;

// Attributes of a product, a layout and a preference.
inline constexpr int kTransposeA = 3, kTransposeB = 4, kEpilogue = 7, kBias = 8;
inline constexpr int kScaleA = 17, kScaleB = 18, kScaleModeA = 31, kScaleModeB = 32;
inline constexpr int kBatchCount = 5, kBatchStride = 6;
inline constexpr int kMaxWorkspace = 1;

// Their values.
inline constexpr int kNoEpilogue = 1, kAddBias = 4, kGeluOfBias = 36;
inline constexpr int kScaleTensor = 0, kScaleChannels = 3, kScaleGroups = 4, kScaleBlocks = 5;

struct Choice {
  std::uint64_t algorithm[8];
  std::size_t workspace_bytes;
  int status;
  float waves;
  int reserved[4];
};

// Each row: our name, the exported symbol, its parameters. All return a status.
#define CK_JIT_CUBLASLT_FUNCTIONS(X)                                                               \
  X(create, cublasLtCreate, (Handle*))                                                             \
  X(destroy, cublasLtDestroy, (Handle))                                                            \
  X(create_product, cublasLtMatmulDescCreate, (Handle*, int, int))                                 \
  X(destroy_product, cublasLtMatmulDescDestroy, (Handle))                                          \
  X(set_product, cublasLtMatmulDescSetAttribute, (Handle, int, const void*, std::size_t))          \
  X(create_layout, cublasLtMatrixLayoutCreate,                                                     \
    (Handle*, int, std::uint64_t, std::uint64_t, std::int64_t))                                    \
  X(destroy_layout, cublasLtMatrixLayoutDestroy, (Handle))                                         \
  X(set_layout, cublasLtMatrixLayoutSetAttribute, (Handle, int, const void*, std::size_t))         \
  X(create_preference, cublasLtMatmulPreferenceCreate, (Handle*))                                  \
  X(destroy_preference, cublasLtMatmulPreferenceDestroy, (Handle))                                 \
  X(set_preference, cublasLtMatmulPreferenceSetAttribute, (Handle, int, const void*, std::size_t)) \
  X(choose, cublasLtMatmulAlgoGetHeuristic,                                                        \
    (Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, Choice*, int*))                  \
  X(multiply, cublasLtMatmul,                                                                      \
    (Handle, Handle, const void*, const void*, Handle, const void*, Handle, const void*,           \
     const void*, Handle, void*, Handle, const void*, void*, std::size_t, Handle))

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name and a parameter list
#define CK_JIT_DECLARE(name, symbol, parameters) int(*name) parameters = nullptr;
  CK_JIT_CUBLASLT_FUNCTIONS(CK_JIT_DECLARE)
#undef CK_JIT_DECLARE
};

}  // namespace ck_jit::tools::cublaslt

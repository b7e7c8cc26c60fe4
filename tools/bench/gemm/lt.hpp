// The part of cuBLASLt and hipBLASLt that the benchmark uses. They have the same functions, under
// different prefixes and with different numbers. tests/peers holds this against their headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ck_jit::tools::lt {

using Handle = void*;

// What both number alike: types, epilogues, kinds of scale, and three attributes.
inline constexpr int kF32 = 0, kF64 = 1, kF16 = 2, kI8 = 3, kI32 = 10, kBf16 = 14;
inline constexpr int kF8e4m3 = 28, kF8e5m2 = 29;
inline constexpr int kNoEpilogue = 1, kAddBias = 4, kGeluOfBias = 36;
inline constexpr int kScaleTensor = 0, kScaleChannels = 3, kScaleGroups = 4, kScaleBlocks = 5;
inline constexpr int kScaleModeA = 31, kScaleModeB = 32, kMaxWorkspace = 1;

inline constexpr int kAbsent = -1;

struct Dialect {
  const char *name, *prefix;
  std::size_t choice_bytes;  // of a heuristic's result, which starts with its algorithm
  int f8e4m3fnuz, f8e5m2fnuz;
  int compute_f32, compute_tf32, compute_f64, compute_i32;
  int as_it_is, transposed;
  int transpose_a, transpose_b, epilogue, bias, scale_a, scale_b;  // attributes of a product
  int batch_count, batch_stride;                                   // of a layout
};

// clang-format off
inline constexpr Dialect kCublas = {
    "cuBLASLt", "cublasLt", 96,
    kAbsent, kAbsent,
    68, 77, 70, 72,
    0, 1,
    3, 4, 7, 8, 17, 18,
    5, 6};

/// From ROCm 6.0 on.
inline constexpr Dialect kHipblas = {
    "hipBLASLt", "hipblasLt", 56,
    1000, 1001,
    2, 6, 7, 9,
    111, 112,
    0, 1, 2, 3, 5, 6,
    0, 1};
// clang-format on

// Each row: our name, the exported symbol less its prefix, its parameters. All return a status.
#define CK_JIT_LT_FUNCTIONS(X)                                                                     \
  X(create, Create, (Handle*))                                                                     \
  X(destroy, Destroy, (Handle))                                                                    \
  X(create_product, MatmulDescCreate, (Handle*, int, int))                                         \
  X(destroy_product, MatmulDescDestroy, (Handle))                                                  \
  X(set_product, MatmulDescSetAttribute, (Handle, int, const void*, std::size_t))                  \
  X(create_layout, MatrixLayoutCreate, (Handle*, int, std::uint64_t, std::uint64_t, std::int64_t)) \
  X(destroy_layout, MatrixLayoutDestroy, (Handle))                                                 \
  X(set_layout, MatrixLayoutSetAttribute, (Handle, int, const void*, std::size_t))                 \
  X(create_preference, MatmulPreferenceCreate, (Handle*))                                          \
  X(destroy_preference, MatmulPreferenceDestroy, (Handle))                                         \
  X(set_preference, MatmulPreferenceSetAttribute, (Handle, int, const void*, std::size_t))         \
  X(choose, MatmulAlgoGetHeuristic,                                                                \
    (Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, void*, int*))                    \
  X(multiply, Matmul,                                                                              \
    (Handle, Handle, const void*, const void*, Handle, const void*, Handle, const void*,           \
     const void*, Handle, void*, Handle, const void*, void*, std::size_t, Handle))

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name and a parameter list
#define CK_JIT_DECLARE(name, symbol, parameters) int(*name) parameters = nullptr;
  CK_JIT_LT_FUNCTIONS(CK_JIT_DECLARE)
#undef CK_JIT_DECLARE
};

}  // namespace ck_jit::tools::lt

// The part of rocBLAS that the benchmark uses. tests/peers holds this against its header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ck_jit::tools::rocblas {

using Handle = void*;

inline constexpr int kF16 = 150, kF32 = 151, kF64 = 152, kI8 = 160, kI32 = 162, kBf16 = 168;
inline constexpr int kAsItIs = 111, kTransposed = 112;
inline constexpr int kDefaultMath = 0, kXf32Math = 1;
inline constexpr int kStandardAlgorithm = 0;

// Each row: the exported symbol less "rocblas_", and its parameters. All return a status. A matrix
// is its address, type, leading dimension and stride.
#define CK_JIT_ROCBLAS_FUNCTIONS(X)                                                                \
  X(create_handle, (Handle*))                                                                      \
  X(destroy_handle, (Handle))                                                                      \
  X(set_stream, (Handle, Handle))                                                                  \
  X(set_workspace, (Handle, void*, std::size_t))                                                   \
  X(gemm_strided_batched_ex,                                                                       \
    (Handle, int, int, int, int, int, const void*, const void*, int, int, std::int64_t,            \
     const void*, int, int, std::int64_t, const void*, const void*, int, int, std::int64_t, void*, \
     int, int, std::int64_t, int, int, int, std::int32_t, std::uint32_t))

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name and a parameter list
#define CK_JIT_DECLARE(name, parameters) int(*name) parameters = nullptr;
  CK_JIT_ROCBLAS_FUNCTIONS(CK_JIT_DECLARE)
#undef CK_JIT_DECLARE
  int (*set_math_mode)(Handle, int) = nullptr;  // from ROCm 6.0 on
};

}  // namespace ck_jit::tools::rocblas

// The part of MIOpen that the benchmark uses. tests/peers holds this against its header.
#pragma once

#include <cstddef>

namespace ck_jit::tools::miopen {

using Handle = void*;

inline constexpr int kF16 = 0, kF32 = 1, kBf16 = 5;
inline constexpr int kCrossCorrelation = 0;

struct Choice {
  int algorithm;
  float milliseconds;
  std::size_t workspace_bytes;
};

// Each row: our name, the exported symbol less "miopen", its parameters. All return a status.
#define CK_JIT_MIOPEN_FUNCTIONS(X)                                                                \
  X(create, Create, (Handle*))                                                                    \
  X(destroy, Destroy, (Handle))                                                                   \
  X(set_stream, SetStream, (Handle, Handle))                                                      \
  X(create_tensor, CreateTensorDescriptor, (Handle*))                                             \
  X(destroy_tensor, DestroyTensorDescriptor, (Handle))                                            \
  X(set_tensor, SetTensorDescriptor, (Handle, int, int, const int*, const int*))                  \
  X(create_layer, CreateConvolutionDescriptor, (Handle*))                                         \
  X(destroy_layer, DestroyConvolutionDescriptor, (Handle))                                        \
  X(set_layer, InitConvolutionNdDescriptor,                                                       \
    (Handle, int, const int*, const int*, const int*, int))                                       \
  X(set_groups, SetConvolutionGroupCount, (Handle, int))                                          \
  X(workspace_bytes, ConvolutionForwardGetWorkSpaceSize,                                          \
    (Handle, Handle, Handle, Handle, Handle, std::size_t*))                                       \
  X(search, FindConvolutionForwardAlgorithm,                                                      \
    (Handle, Handle, const void*, Handle, const void*, Handle, Handle, void*, int, int*, Choice*, \
     void*, std::size_t, bool))                                                                   \
  X(convolve, ConvolutionForward,                                                                 \
    (Handle, const void*, Handle, const void*, Handle, const void*, Handle, int, const void*,     \
     Handle, void*, void*, std::size_t))

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name and a parameter list
#define CK_JIT_DECLARE(name, symbol, parameters) int(*name) parameters = nullptr;
  CK_JIT_MIOPEN_FUNCTIONS(CK_JIT_DECLARE)
#undef CK_JIT_DECLARE
};

}  // namespace ck_jit::tools::miopen

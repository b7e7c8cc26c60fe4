// From a caller's launch arguments to checked ones. Nothing here allocates unless it fails.
#pragma once

#include "codegen/conv/layer.hpp"

namespace ck_jit::codegen::conv {

using device::MatrixRef;

/// An axis of one place has the stride that it would have if the tensor were packed from there on.
struct Bound {
  Extent extent;
  TensorRef x, w, y;  // the filters' `image` steps through y's channels
  /// The result, or an operand of its shape, has the strides that Params gives a kernel that
  /// scatters.
  MatrixRef result;
  std::array<device::OperandRef, device::kMaxOperands> operands;

  const TensorRef& source(const Layer& layer) const { return layer.is_backward() ? y : x; }
};

/// False if the result is empty.
bool bind_arguments(const Layer& layer, const Description& problem, const ck_jit_conv_args& args,
                    Bound& bound);

/// A launch of packed and aligned tensors.
Bound packed_launch(const Layer& layer, const Extent& extent);

TensorRef packed_filters(const Layer& layer);

void check_overlap(const Layer& layer, const Bound& bound);

/// Whether a tensor's pixels lie evenly through all its rows, and then through `images` images.
bool has_even_pixels(const TensorRef& ref, const Places& size, int64_t images = 1);

/// Whether the address and each stride but `except` is a multiple of `bytes`.
bool is_aligned(const TensorRef& ref, int64_t bytes, const device::i64* except);

}  // namespace ck_jit::codegen::conv

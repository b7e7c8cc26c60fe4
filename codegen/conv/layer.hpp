// What is compiled into a convolution's kernels, and the sizes that are not.
//
// A transposed convolution is the input's gradient of a plain one, and the reverse. From here on, x
// and y are that plain one's, whose taps slide over x.
#pragma once

#include <ck_jit/conv.h>

#include <array>
#include <string>

#include "codegen/common/expression.hpp"
#include "templates/conv/params.hpp"

namespace ck_jit::codegen::conv {

using Description = ck_jit_conv_problem;
using device::conv::Axis;
using device::conv::kAxes;
using device::conv::kInnermost;
using device::conv::Pass;
using device::conv::TensorRef;
using std::int64_t;

/// Along each axis, of which those that the convolution lacks come first.
using Places = std::array<int64_t, kAxes>;

constexpr int64_t volume(const Places& x) { return x[0] * x[1] * x[2]; }

/// The sizes of one launch.
struct Extent {
  int64_t images;
  Places x, y;
};

struct Layer {
  ck_jit_conv_op op;
  bool transposed;
  Pass pass;
  int dims;
  std::array<Axis, kAxes> axes;
  int64_t groups, x_channels, y_channels;  // the channels of one group
  DType dtype, w_dtype, result_dtype;
  bool channels_last;
  bool filters_agree;  // they lie as the activations do
  Math math;
  Expression epilogue;
  Places patch = {1, 1, 1};  // the taps that folded() has made channels

  int outermost() const { return kAxes - dims; }
  bool is_backward() const { return pass == Pass::input_grad; }
  bool sums_pixels() const { return pass == Pass::weight_grad; }
  bool filters_last() const { return channels_last == filters_agree; }

  // Of one group: the channels of the source, and of the other activations.
  int64_t inputs() const { return is_backward() ? y_channels : x_channels; }
  int64_t outputs() const { return is_backward() ? x_channels : y_channels; }
  const Places& source_size(const Extent& e) const { return is_backward() ? e.y : e.x; }
  const Places& pixel_size(const Extent& e) const { return is_backward() ? e.x : e.y; }

  Places kernel() const { return {axes[0].taps, axes[1].taps, axes[2].taps}; }
  int64_t taps() const { return volume(kernel()); }
  int64_t phases() const { return int64_t{axes[0].phases()} * axes[1].phases() * axes[2].phases(); }
  /// The windows tile x, with no gap, overlap or padding. Those of one tap do so with no stride.
  bool takes_patches() const;
  /// The input's gradient of patches is that of a 1 x 1 layer, whose x has a channel for each tap.
  Layer folded() const;
  bool is_folded() const { return volume(patch) > 1; }
  /// Whether neighbours among the product's pixels lie apart in the result.
  bool spreads() const { return phases() > 1 || is_folded(); }

  /// For the sizes of the problem's own x, outermost first. Refuses an impossible geometry.
  Extent extent(int64_t batch, const int64_t* size) const;
  /// The least that has these pixels.
  Extent extent_with(int64_t images, const Places& y) const;

  std::string name() const;
};

/// Checks the problem.
Layer layer_of(const Description& problem);

/// As users write them: "224x224".
std::string to_text(const int64_t* numbers, int count);

}  // namespace ck_jit::codegen::conv

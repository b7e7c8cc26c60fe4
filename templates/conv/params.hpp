// The argument of a convolution's kernels. Host and device compile this same text.
#pragma once

#include "templates/conv/axis.hpp"
#include "templates/gemm/params.hpp"
#include "templates/tile/divisor.hpp"

namespace ck_jit::device::conv {

// Strides count bytes. The filters' `image` steps through the result's channels, and their
// `channel` through the source's.
struct TensorRef {
  u64 address;
  i64 image, channel, axes[kAxes];
};

// GemmParams describes the product and its result. Its batch counts the groups, and its outer batch
// the phases. Where a kernel scatters, the result and its operands have their pixels' stride in
// `ld`, their channels' in `stride`, and their images' in `outer_stride`.
struct Params : GemmParams {
  TensorRef source;
  TensorRef other;  // the filters, or dy in their own gradient
  u32 images;
  u32 source_size[kAxes];
  u32 size[kAxes];  // of the side that the pixels count: y, or dx

  // Pixels are numbered image by image and row by row, and either may be padded.
  u32 counts[kAxes];
  Divisor image_pitch, pitches[kAxes];
};

}  // namespace ck_jit::device::conv

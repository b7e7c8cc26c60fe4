// The few kernels of a layer that serve every batch and size.
#pragma once

#include "codegen/conv/kernel.hpp"

namespace ck_jit::codegen::conv {

/// They do not depend on the card that is there. One of them takes every packed launch.
ConvKernels shortlist_of(const Layer& layer, const Target& target, const ConvKernels& all);

/// Whether the kernel takes packed launches of awkward sizes too.
bool takes_any_size(const Layer& layer, const ConvKernel& kernel);

/// A launch of about so many pixels, in images of equal sides.
Extent extent_near(const Layer& layer, int64_t images, double pixels);

}  // namespace ck_jit::codegen::conv

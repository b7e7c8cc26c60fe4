// Convolution as an implicit GEMM: one of GEMM's main loops, with loaders of templates/conv/.
#pragma once

#include "codegen/conv/arrangement.hpp"

namespace ck_jit::codegen::conv {

/// Every tile of every arrangement that fits the target.
ConvKernels implicit_kernels(const LayerPtr& layer, const Target& target);
/// Takes every launch.
KernelPtr generic_implicit_kernel(const LayerPtr& layer, const Target& target);

}  // namespace ck_jit::codegen::conv

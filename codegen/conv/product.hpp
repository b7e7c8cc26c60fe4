// Convolutions that are plain products, on GEMM's own kernels: those of one tap, and those whose
// kernel covers each image whole.
#pragma once

#include "codegen/conv/kernel.hpp"

namespace ck_jit::codegen::conv {

/// None if the layer is never such a product.
ConvKernels product_kernels(const LayerPtr& layer, const Target& target);

}  // namespace ck_jit::codegen::conv

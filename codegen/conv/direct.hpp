// The kernels of templates/conv/direct/, for groups too narrow for a matrix instruction.
#pragma once

#include "codegen/conv/kernel.hpp"

namespace ck_jit::codegen::conv {

/// Whether most of a matrix instruction would be padding.
bool is_narrow(const Layer& layer);

/// None if LDS cannot hold a filter.
ConvKernels direct_kernels(const LayerPtr& layer, const Target& target);
/// Takes every launch, or is null likewise.
KernelPtr generic_direct_kernel(const LayerPtr& layer, const Target& target);

}  // namespace ck_jit::codegen::conv

// Describes a convolution's operands to Hopper's copy engine, and launches GEMM's kernel.
#pragma once

#include "codegen/conv/arrangement.hpp"

namespace ck_jit::codegen::conv {

void launch_on_hopper(const Layer& layer, const Arrangement& x, const GemmKernel& kernel,
                      const Extent& extent, const Params& params, Card card, Launcher& launcher);

}  // namespace ck_jit::codegen::conv

#pragma once

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// Entry 0 multiplies. A tile that splits k has entry 1, which adds the slices.
Source tiled_source(const GemmKernel& kernel);

}  // namespace ck_jit::codegen

#pragma once

#include "codegen/gemm/emit.hpp"

namespace ck_jit::codegen {

/// Entry 0 multiplies. A tile that splits k has entry 1, which adds the slices.
void write_tiled(const GemmKernel& kernel, const Extension& extension, SourceWriter& writer);
Source tiled_source(const GemmKernel& kernel, const Extension& extension);

}  // namespace ck_jit::codegen

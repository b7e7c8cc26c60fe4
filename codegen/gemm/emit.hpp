// The part of a kernel's source that every main loop shares.
#pragma once

#include <string>
#include <string_view>

#include "codegen/common/source.hpp"
#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// Writes the signature and its expression. A main loop adds its own settings and templates.
SourceWriter begin_source(const GemmKernel& kernel);

/// "float", "double" or "i32".
std::string_view device_scalar(DType type);

}  // namespace ck_jit::codegen

// The part of a kernel's source that every main loop shares.
#pragma once

#include <string>
#include <string_view>

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// What any operation's source starts from: the target's primitives and the compiler's options.
Source emit_primitives(const Target& target);

/// The target's primitives, the signature's constants and expression
/// (templates/gemm/kernel_constants.hpp is a sample), and the templates up to epilogue.hpp, with
/// the compiler's options. A main loop appends its own constants and templates, and names the
/// entries.
Source emit_common(const GemmKernel& kernel);

/// Generated declarations, wrapped in the templates' namespace.
std::string in_device_namespace(std::string_view declarations);

/// "float", "double" or "i32".
std::string_view device_scalar(DType type);

}  // namespace ck_jit::codegen

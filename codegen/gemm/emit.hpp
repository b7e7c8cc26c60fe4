// The part of a kernel's source that every main loop shares.
#pragma once

#include <string>
#include <string_view>

#include "codegen/common/source.hpp"
#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// With GEMM's options for the compiler, and the templates that a Config needs.
SourceWriter begin_source(const GemmKernel& kernel);

/// Declares the struct Config: the signature and its expression, then a main loop's own members.
std::string config_source(const Signature& signature, std::string_view loop_members);

}  // namespace ck_jit::codegen

// A score and a mask as device code: their values, the score's derivatives, and the mask's ranges.
#pragma once

#include <string>

#include "codegen/attention/signature.hpp"

namespace ck_jit::codegen::attention {

/// The members of a kernel's Config that tell of them.
std::string expression_members(const Signature& signature);

}  // namespace ck_jit::codegen::attention

// The kernels of templates/rows/group_norm.hpp.
#pragma once

#include "codegen/rows/signature.hpp"

namespace ck_jit::codegen::rows {

/// A Menu.
std::vector<Blueprint> group_menu(const Signature& signature, const Target& target,
                                  std::int64_t longest, Packets kind);

}  // namespace ck_jit::codegen::rows

// The kernels of templates/rows/forward.hpp and backward.hpp, in which a team of threads takes a
// row.
#pragma once

#include "codegen/rows/signature.hpp"

namespace ck_jit::codegen::rows {

/// A Menu.
std::vector<Blueprint> row_menu(const Signature& signature, const Target& target,
                                std::int64_t longest, Packets kind);

}  // namespace ck_jit::codegen::rows

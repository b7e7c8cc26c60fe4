// The tiles that the tiled loop offers.
#pragma once

#include <vector>

#include "codegen/gemm/main_loop.hpp"

namespace ck_jit::codegen {

/// Those that fit the target.
std::vector<Tile> tiled_menu(const Target& target, const Signature& signature, Menu menu);

/// The tile of the kernel that takes every call. It needs no workspace.
Tile generic_tile(const Target& target, const Signature& signature);

}  // namespace ck_jit::codegen

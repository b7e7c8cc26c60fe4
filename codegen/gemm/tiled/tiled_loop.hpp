// The main loop of every AMD GPU, and of NVIDIA's where no other fits: templates/gemm/tiled/.
#pragma once

#include "codegen/gemm/main_loop.hpp"

namespace ck_jit::codegen {

const MainLoop& tiled_loop();

/// The tile of the kernel that takes every call. It needs no workspace.
Tile generic_tile(const Target& target, const Signature& signature);

}  // namespace ck_jit::codegen

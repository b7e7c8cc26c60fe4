// The main loop of every AMD GPU, and of NVIDIA's where no other fits: templates/gemm/tiled/.
#pragma once

#include "codegen/gemm/main_loop.hpp"

namespace ck_jit::codegen {

const MainLoop& tiled_loop();

}  // namespace ck_jit::codegen

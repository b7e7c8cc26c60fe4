// The main loop for very many short rows: templates/gemm/tall/gemm.hpp.
#pragma once

#include "codegen/gemm/main_loop.hpp"

namespace ck_jit::codegen {

const MainLoop& tall_loop();

}  // namespace ck_jit::codegen

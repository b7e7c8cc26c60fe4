// The host's side of templates/gemm/tiny/.
#pragma once

#include "codegen/gemm/main_loop.hpp"

namespace ck_jit::codegen {

const MainLoop& tiny_loop();

}  // namespace ck_jit::codegen

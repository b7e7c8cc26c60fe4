// The host's side of templates/gemm/stream/.
#pragma once

#include "codegen/gemm/main_loop.hpp"

namespace ck_jit::codegen {

const MainLoop& stream_loop();

}  // namespace ck_jit::codegen

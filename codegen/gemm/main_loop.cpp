#include "codegen/gemm/main_loop.hpp"

#include "codegen/gemm/hopper/hopper_loop.hpp"
#include "codegen/gemm/stream/stream_loop.hpp"
#include "codegen/gemm/tall/tall_loop.hpp"
#include "codegen/gemm/tiled/tiled_loop.hpp"
#include "codegen/gemm/tiny/tiny_loop.hpp"

namespace ck_jit::codegen {

const std::vector<const MainLoop*>& main_loops() {
  // Never destroyed, as a compile may still run when the process exits.
  static const auto* loops = new std::vector<const MainLoop*>{
      &tiny_loop(), &tall_loop(), &stream_loop(), &hopper_loop(), &tiled_loop()};
  return *loops;
}

}  // namespace ck_jit::codegen

// The main loop of H100 and H200: the copy engine feeds warpgroup matrix instructions. Its device
// code is in templates/gemm/hopper/.
#pragma once

#include "codegen/gemm/main_loop.hpp"

namespace ck_jit::codegen {

const MainLoop& hopper_loop();

namespace hopper {

/// The entries of its Source.
enum Entry { kMultiply, kRepack, kAddFewSlices, kAddSlices };

std::vector<Tile> tiles(const Signature& signature, Menu menu);
Source source(const GemmKernel& kernel);
double seconds(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
               int compute_units);

}  // namespace hopper
}  // namespace ck_jit::codegen

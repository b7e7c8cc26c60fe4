// The main loop of H100 and H200: the copy engine feeds warpgroup matrix instructions. Its device
// code is in templates/gemm/hopper/.
#pragma once

#include "codegen/gemm/emit.hpp"
#include "codegen/gemm/main_loop.hpp"

namespace ck_jit::codegen {

const MainLoop& hopper_loop();

namespace hopper {

/// The entries of its Source. Only a tile that splits has those that add.
enum Entry { kMultiply, kAddFewSlices, kAddSlices };
inline int repack_entry(const Tile& tile) { return tile.splits ? kAddSlices + 1 : kMultiply + 1; }

inline bool has_whole_groups(const Signature& s, std::int64_t k) {
  return s.scale_size() == 0 || k % s.scale_size() == 0;
}

/// Where it is not, the shared loops run.
bool is_supported(const Signature& s);
std::vector<Tile> tiles(const Signature& signature, Menu menu);
/// The extension's files stand in for templates/gemm/hopper/producer.hpp.
Source source(const GemmKernel& kernel, const Extension& extension);
/// Adds the kernel that multiplies, and none of its helpers.
void embed(const GemmKernel& kernel, const Extension& extension, SourceWriter& writer);
double seconds(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
               int compute_units);

}  // namespace hopper
}  // namespace ck_jit::codegen

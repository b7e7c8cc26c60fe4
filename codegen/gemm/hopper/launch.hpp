// The end of a launch, once A and B are described: D, the division and the grids.
#pragma once

#include <cstring>

#include "codegen/common/grid.hpp"
#include "codegen/gemm/hopper/division.hpp"
#include "codegen/gemm/hopper/geometry.hpp"
#include "codegen/gemm/hopper/hopper_loop.hpp"
#include "codegen/gemm/hopper/operands.hpp"
#include "codegen/gemm/split_k.hpp"

namespace ck_jit::codegen::hopper {

inline void encode(device::hopper::TensorMap& to, const TensorView& view, Launcher& launcher) {
  const TensorMap map = launcher.encode(view);
  std::memcpy(&to, &map, sizeof to);
}

template <class Params>
void launch_loaded(const GemmKernel& kernel, const Geometry& geometry, const Division& division,
                   device::hopper::ArgumentsWith<Params>& arguments, Launcher& launcher) {
  const Signature& s = kernel.signature;
  Params& call = arguments.gemm;
  align_workspace(call);
  call.splits = division.splits;

  const Stored d(s.d, call.d, {call.m, call.n}, call);
  arguments.takes_vectors = geometry.chunk_bytes > 0 && takes_vectors(s, call);
  arguments.d_is_mapped = arguments.takes_vectors != 0 && d.mappable();
  if (arguments.d_is_mapped != 0)
    encode(arguments.d, d.view(geometry.chunk_bytes, 16, true), launcher);
  if (geometry.transposes && call.n % 8 == 0 && d.mappable()) {
    arguments.d_is_mapped = 1;
    encode(arguments.d, d.view(128, 8, true), launcher);
  }
  arguments.rows = division.rows;
  arguments.patches_m = division.patches_m;
  arguments.patches_n = division.patches_n;
  arguments.patches = division.patches;
  arguments.band = division.band;
  arguments.steps = division.steps;
  arguments.b_stays = division.b_stays;
  arguments.tails = {static_cast<std::uint32_t>(division.patches - division.tails),
                     static_cast<std::uint32_t>(division.helpers),
                     static_cast<std::uint32_t>(division.tail_steps), call.workspace};

  Grid grid;
  grid.blocks[0] = division.clusters * division.cluster_blocks;
  grid.threads = geometry.threads;
  grid.dynamic_lds_bytes = geometry.shared_bytes;
  if (const int residents = kernel.tile.residents; residents > 1) {
    grid.dynamic_lds_bytes =
        lds_to_spread(kernel.target.hardware, division.clusters,
                      division.resident_clusters / residents, geometry.shared_bytes);
  }
  grid.cluster = division.cluster_blocks;
  // Blocks that are admitted late spread more evenly in pairs. A spare one finds no tile.
  if (arguments.dependent.admits_after > 0 && grid.cluster == 1 && kernel.tile.residents == 1 &&
      division.helpers == 0) {
    grid.cluster = 2;
    grid.blocks[0] = round_up(grid.blocks[0], 2);
  }
  launcher.launch(kMultiply, grid, &arguments, sizeof arguments);
  if (!kernel.tile.splits) return;
  const bool few = call.splits <= device::hopper::kFewSlices;
  launcher.launch(few ? kAddFewSlices : kAddSlices, adding_grid(call), &call, sizeof call);
}

}  // namespace ck_jit::codegen::hopper

// How a direct kernel slices a launch's pixels among workgroups, and how long that takes.
#pragma once

#include "codegen/conv/direct_tile.hpp"
#include "codegen/gemm/schedule.hpp"

namespace ck_jit::codegen::conv {

/// Slices are as long as gives each compute unit so many workgroups, at most.
inline constexpr int kSlicedBlocks = 12;

/// Its `splits` are the slices.
Schedule estimate(const Layer& layer, const DirectTile& tile, const Hardware& hardware,
                  const Extent& extent, int compute_units);

}  // namespace ck_jit::codegen::conv

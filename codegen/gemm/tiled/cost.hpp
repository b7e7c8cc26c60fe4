// The tiled loop's cost model: from a target's units, LDS, registers and bandwidth, with no timing.
#pragma once

#include <cstdint>

#include "codegen/gemm/tiled/geometry.hpp"

namespace ck_jit::codegen {

struct Estimate : Schedule {
  double fill = 0;             // the share of the compute units at work, averaged over the rounds
  double partial_traffic = 0;  // bytes of partial sums, out and back, for each byte of A and B
};

/// The most workgroups that a launch with split-K has.
std::int64_t most_split_blocks(int compute_units);

/// The best split of k that the tile allows. Allocates nothing.
Estimate best_schedule(const Geometry& geometry, const Sizes& sizes, std::int64_t members,
                       int compute_units);

}  // namespace ck_jit::codegen

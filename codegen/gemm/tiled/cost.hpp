// The tiled loop's cost model: from a target's units, LDS, registers and bandwidth, with no timing.
#pragma once

#include <cstdint>

#include "codegen/gemm/costs.hpp"
#include "codegen/gemm/tiled/geometry.hpp"

namespace ck_jit::codegen {

struct Estimate : Schedule {
  double fill = 0;             // the share of the compute units at work, averaged over the rounds
  double useful = 0;           // the same, less what they compute past the edges of D
  double partial_traffic = 0;  // bytes of partial sums, out and back, for each byte of A and B
};

/// The bytes that one slice of one tile leaves in the workspace, in a product of `m` rows.
std::int64_t part_bytes(const GemmKernel& kernel, std::int64_t m);
/// No launch needs more workspace, as a captured graph keeps its own for good.
inline constexpr std::int64_t kMostPartialBytes = (std::int64_t{64} << 20) - 256;

/// Works out once what no size changes. Allocates nothing.
class TiledModel {
 public:
  explicit TiledModel(const GemmKernel& kernel);

  /// With the best split of k that the tile allows.
  Estimate estimate(const Sizes& sizes, std::int64_t members, int compute_units) const;

 private:
  const GemmKernel& kernel_;
  double a_size_, b_size_, d_size_, sum_size_;  // bytes of an element
  int residents_;
  double tiles_in_flight_;
  // Cycles of one workgroup's step along k, with its loads apart.
  double bound_;  // by the busiest part of its unit
  double alone_;  // with no other workgroup to fill its stalls
  double work_;   // of matrix instructions that would take the same energy
  double epilogue_;
};

}  // namespace ck_jit::codegen

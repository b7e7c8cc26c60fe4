// The streaming loop's cost model, from what a compute unit can run out of.
#pragma once

#include "codegen/gemm/costs.hpp"
#include "codegen/gemm/stream/geometry.hpp"

namespace ck_jit::codegen::stream {

struct Estimate {
  double seconds;
  double fill;  // the share of the compute units at work, averaged over the rounds
};

/// Allocates nothing.
Estimate estimate(const Geometry& geometry, const CardCosts& card, const Sizes& sizes,
                  std::int64_t members, int compute_units);

}  // namespace ck_jit::codegen::stream

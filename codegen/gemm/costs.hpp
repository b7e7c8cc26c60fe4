// The constants that the cost models of the portable main loops share.
#pragma once

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// benchmarks/fit_costs.py fits them together to measured times, and rewrites them here.
struct Costs {
  double launch_us = 2.4;
  double second_kernel_us = 2;
  double bandwidth_share = 0.75;  // of the target's figure
  double memory_latency_us = 0.6;
  double l2_latency_us = 0.25;
  double l2_bytes = 40;  // that a unit gets in a cycle, with every unit asking
};

/// What any kernel meets on a card.
struct CardCosts {
  CardCosts(const GemmKernel& kernel, int compute_units);

  double launch, second_kernel;       // seconds
  double memory_latency, l2_latency;  // seconds
  double bytes_per_second;            // of memory
  double l2_bytes;                    // for each unit and cycle
  double hertz;                       // while the card is under its power limit
};

}  // namespace ck_jit::codegen

// The constants of the portable main loops' cost models.
#pragma once

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// benchmarks/fit_costs.py fits them together and rewrites them here, so no single one is a
/// measurement. These come from times that were published for MI300X, MI308X and MI355X.
struct Costs {
  // Any kernel.
  double launch_us = 2;
  double scales_us = 0.975;      // more, where scales change along k or the operands are integers
  double l2_bytes_cdna3 = 41.3;  // that a unit gets in a cycle, with every unit asking
  double l2_bytes_cdna4 = 22.3;
  // Shares of the target's figures. The clock is the one at the power limit.
  double bandwidth_cdna3 = 0.689;
  double bandwidth_cdna4 = 0.791;
  double clock_cdna3 = 0.514;
  double clock_cdna4 = 0.471;
  double clock_bytes = 1.1;  // times those, for operands of 8 bits
  double clock_i8_cdna4 = 0.703;
  // The tiled loop, in cycles.
  double barrier = 50.9;
  double converted_element = 0.0625;
  double scaled_sum_cdna3 = 0.0227;  // for each group along k
  double scaled_sum_cdna4 = 0.0287;
  double pass = 316;
  double stored_element = 0.118;
  // And in shares.
  double spread_scaling = 0.9;  // of that, where it lies among the matrix instructions
  double exposed_lds_write = 0.424;
  double plain_exposed_lds = 1.22;
  double plain_stalls = 0.207;     // that other workgroups on the unit cannot fill
  double unshared_memory = 0.259;  // of computing or moving, whichever is shorter
  double idle_bandwidth = 0.491;   // of an idle unit's, that the others cannot take up
  double partial_bytes = 0.95;     // of memory's time, as the last cache holds them
  double kilobytes_in_flight = 36;
};

inline constexpr Costs kFittedCosts;

/// What any kernel meets on a card.
struct CardCosts {
  CardCosts(const GemmKernel& kernel, int compute_units);

  double launch, second_kernel;       // seconds
  double memory_latency, l2_latency;  // seconds
  double bytes_per_second;            // of memory
  double l2_bytes;                    // for each unit and cycle
  double hertz;                       // while the card is under its power limit
  double dense_hertz;                 // while its matrix instructions run all the time
};

}  // namespace ck_jit::codegen

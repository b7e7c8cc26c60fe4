// The constants of the portable main loops' cost models.
#pragma once

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// benchmarks/fit_costs.py fits them together and rewrites them here, so no single one is a
/// measurement. These come from times that were published for MI300X, MI308X and MI355X.
struct Costs {
  // Any kernel.
  double launch_us = 3.56;
  double bytes_us = 0.565;       // more, with operands of 8 bits
  double scales_us = 0.584;      // and where their scales change along k
  double integers_us = 1.99;     // or they are integers
  double l2_bytes_cdna3 = 41.4;  // that a unit gets in a cycle, with every unit asking
  double l2_bytes_cdna4 = 32.7;
  // Shares of the target's figures. The clock is the one at the power limit.
  double bandwidth_cdna3 = 0.654;
  double bandwidth_cdna4 = 0.889;
  double clock_cdna3 = 0.661;
  double clock_cdna4 = 0.585;
  double clock_bytes = 1.06;  // times those, for operands of 8 bits
  double clock_i8_cdna4 = 0.744;
  // The streaming loop.
  double stream_kilobytes_in_flight = 39.5;  // of a unit
  double stream_unshared_memory = 0.188;
  // The tiled loop, in cycles.
  double barrier = 40.1;
  double converted_element = 0.0625;
  double scaled_sum_cdna3 = 0.0268;  // for each group along k
  double scaled_sum_cdna4 = 0.0288;
  double factor = 4.75;  // for each wave's load of a scale
  double pass = 364;
  double stored_element = 0.19;
  // And in shares.
  double spread_scaling = 0.791;  // of that, where it lies among the matrix instructions
  double exposed_lds_write = 0.382;
  double plain_exposed_lds = 0.766;
  double plain_stalls = 0.206;     // that other workgroups on the unit cannot fill
  double unshared_memory = 0.311;  // of computing or moving, whichever is shorter
  double idle_bandwidth = 0.428;   // of an idle unit's, that the others cannot take up
  double partial_bytes = 0.802;    // of memory's time, as the last cache holds them
  double kilobytes_in_flight = 35.1;
};

inline constexpr Costs kFittedCosts;

/// What any kernel meets on a card.
struct CardCosts {
  explicit CardCosts(const GemmKernel& kernel);

  const Costs& fitted;
  double launch, second_kernel;       // seconds
  double memory_latency, l2_latency;  // seconds
  double bytes_per_second;            // of memory
  double l2_bytes;                    // for each unit and cycle
  double hertz;                       // while the card is under its power limit
  double dense_hertz;                 // while its matrix instructions run all the time
};

}  // namespace ck_jit::codegen

// The constants of the portable main loops' cost models.
#pragma once

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// benchmarks/fit_costs.py fits them together and rewrites them here, so no single one is a
/// measurement. These come from times that were published for MI300X, MI308X and MI355X.
struct Costs {
  // Any kernel.
  double launch_us = 3.45;
  double bytes_us = 0.44;        // more, with operands of 8 bits
  double scales_us = 0.571;      // and where their scales change along k
  double integers_us = 2.9;      // or they are integers
  double l2_bytes_cdna3 = 47.3;  // that a unit gets in a cycle, with every unit asking
  double l2_bytes_cdna4 = 31.7;
  // Shares of the target's figures. The clock is the one at the power limit.
  double bandwidth_cdna3 = 0.711;
  double bandwidth_cdna4 = 0.961;
  double clock_cdna3 = 0.666;
  double clock_cdna4 = 0.587;
  double clock_bytes = 1.05;  // times those, for operands of 8 bits
  double clock_i8_cdna4 = 0.747;
  // The streaming loop.
  double stream_kilobytes_in_flight = 36.1;  // of a unit
  double stream_unshared_memory = 0.19;
  // The tiled loop, in cycles.
  double barrier = 39.4;
  double converted_element = 0.0625;
  double scaled_sum_cdna3 = 0.0244;  // for each group along k
  double scaled_sum_cdna4 = 0.0277;
  double factor = 4.93;  // for each wave's load of a scale
  double pass = 394;
  double stored_element = 0.177;
  // And in shares.
  double spread_scaling = 0.82;  // of that, where it lies among the matrix instructions
  double exposed_lds_write = 0.374;
  double plain_exposed_lds = 0.755;
  double plain_stalls = 0.202;     // that other workgroups on the unit cannot fill
  double unshared_memory = 0.307;  // of computing or moving, whichever is shorter
  double idle_bandwidth = 0.43;    // of an idle unit's, that the others cannot take up
  double partial_bytes = 0.814;    // of memory's time, as the last cache holds them
  double kilobytes_in_flight = 33.6;
};

inline constexpr Costs kFittedCosts;

/// What any kernel meets on a card.
struct CardCosts {
  explicit CardCosts(const GemmKernel& kernel);

  /// In bytes a second, while only a share of the units is at work.
  double bandwidth_at(double fill) const {
    return bytes_per_second / (1 + fitted.idle_bandwidth * (1 / fill - 1));
  }

  const Costs& fitted;
  double launch, second_kernel;       // seconds
  double memory_latency, l2_latency;  // seconds
  double bytes_per_second;            // of memory
  double l2_bytes;                    // for each unit and cycle
  double hertz;                       // while the card is under its power limit
  double dense_hertz;                 // while its matrix instructions run all the time
};

}  // namespace ck_jit::codegen

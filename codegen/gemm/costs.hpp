// The constants of the portable main loops' cost models.
#pragma once

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// benchmarks/fit_costs.py fits them together and rewrites them here, so no single one is a
/// measurement. These come from times that were published for MI300X, MI308X and MI355X.
struct Costs {
  // Any kernel.
  double launch_us = 3.46;
  double bytes_us = 0.489;       // more, with operands of 8 bits
  double scales_us = 0.572;      // and where their scales change along k
  double integers_us = 2.58;     // or they are integers
  double l2_bytes_cdna3 = 44.6;  // that a unit gets in a cycle, with every unit asking
  double l2_bytes_cdna4 = 31.5;
  // Shares of the target's figures. The clock is the one at the power limit.
  double bandwidth_cdna3 = 0.715;
  double bandwidth_cdna4 = 0.955;
  double clock_cdna3 = 0.657;
  double clock_cdna4 = 0.584;
  double clock_bytes = 1.06;  // times those, for operands of 8 bits
  double clock_i8_cdna4 = 0.749;
  // The streaming loop.
  double stream_kilobytes_in_flight = 36.1;  // of a unit
  double stream_unshared_memory = 0.187;
  // The tiled loop, in cycles.
  double barrier = 41.1;
  double converted_element = 0.0625;
  double scaled_sum_cdna3 = 0.0248;  // for each group along k
  double scaled_sum_cdna4 = 0.0289;
  double factor = 5.03;  // for each wave's load of a scale
  double pass = 387;
  double stored_element = 0.181;
  // And in shares.
  double spread_scaling = 0.799;  // of that, where it lies among the matrix instructions
  double exposed_lds_write = 0.381;
  double plain_exposed_lds = 0.774;
  double plain_stalls = 0.205;     // that other workgroups on the unit cannot fill
  double unshared_memory = 0.323;  // of computing or moving, whichever is shorter
  double idle_bandwidth = 0.422;   // of an idle unit's, that the others cannot take up
  double partial_bytes = 0.847;    // of memory's time, as the last cache holds them
  double kilobytes_in_flight = 33.7;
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

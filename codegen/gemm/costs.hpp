// The constants of the portable main loops' cost models.
#pragma once

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// benchmarks/fit_costs.py fits them together and rewrites them here, so no single one is a
/// measurement. These come from times that were published for MI300X, MI308X and MI355X.
struct Costs {
  // Any kernel.
  double launch_us = 3.19;
  double bytes_us = 0.408;    // more, with operands of 8 bits
  double scales_us = 0.765;   // and where their scales change along k
  double integers_us = 3.13;  // or they are integers
  double integers_us_cdna3 = 0.483;
  double l2_bytes_cdna3 = 45.1;  // that a unit gets in a cycle, with every unit asking
  double l2_bytes_cdna4 = 29.1;
  double l2_bytes_mi308x = 61;
  // Shares of the target's figures. The clock is the one at the power limit.
  double bandwidth_cdna3 = 0.717;
  double bandwidth_cdna4 = 0.941;
  double chiplet_bandwidth = 1.9;  // the most that one draws, over its even share
  double clock_cdna3 = 0.626;
  double clock_cdna4 = 0.63;
  double clock_bytes = 0.92;  // times those, for operands of 8 bits
  double clock_i8_cdna4 = 0.704;
  double clock_mi308x = 0.682;  // at any load and type, as it stays under its power limit
  // The streaming loop.
  double stream_kilobytes_in_flight = 42;  // of a unit
  double stream_unshared_memory = 0.166;
  // The tiled loop, in cycles.
  double barrier = 32.2;
  double converted_element = 0.0625;
  double scaled_sum_cdna3 = 0.0197;  // for each group along k
  double scaled_sum_cdna4 = 0.0273;
  double factor = 4.1;  // for each wave's load of a scale
  double pass = 372;
  double stored_element = 0.182;
  // And in shares.
  double spread_scaling = 0.705;  // of that, where it lies among the matrix instructions
  double exposed_lds_write = 0.385;
  double plain_exposed_lds = 0.556;
  double plain_stalls = 0.195;     // that other workgroups on the unit cannot fill
  double unshared_memory = 0.248;  // of computing or moving, whichever is shorter
  double idle_bandwidth = 0.432;   // of an idle unit's, that the others cannot take up
  double partial_bytes = 1.01;     // of memory's time, as the last cache holds them
  double kilobytes_in_flight = 34.2;

  // Tables of winners cannot give the rest, so on AMD they are assumed.
  double bandwidth{0.8}, clock{0.9}, l2_bytes{32};  // of the cards of which no times are published
  double second_kernel_us{2};
  double matrix_time{1};                       // over that of the target's figures
  double exposed_lds{0}, pipelined_stalls{1};  // as for the plain loop, of the others
  double exposed_latency{0};  // share of a load's trip that delays a step, with others in flight
  double lone_wave{0};        // share of the matrix unit's time that one wave to a SIMD leaves idle
  double half_lines{0};       // share more for a step that loads half of each cache line
  double lds_kilobytes{0};    // of a unit, if it has more than the target is sure of
  // Many tiles' estimates differ by less than the model errs by. This makes the one with the fewest
  // idle units and padded lines win among them, which is the least risk.
  double empty_slots{1.1};
  // The energy of moving a byte, in FLOP of a 16-bit matrix instruction.
  double l2_byte_flop{27}, lds_byte_flop{5.5};
  // The tall loop, in cycles. These are an H100's.
  double tall_panel_byte{0.0025}, tall_loaded_byte{0.0107}, tall_stored_element{0.105};
  double tall_filled_bytes{25};     // of a panel, in one
  double tall_split_sectors{0.31};  // share more for each band of D after the first
  // On Hopper, in place of launch_us and bandwidth.
  double tall_launch_us_hopper{0}, tall_bandwidth_hopper{0};
};

inline constexpr Costs kFittedCosts;

/// These are fitted to how an H100 ranks the portable loops' tiles. Its shares are of the
/// target's figures, which for compute_80 are an A100's.
inline constexpr Costs kNvidiaCosts = [] {
  Costs c;
  c.launch_us = 3.33;
  c.bytes_us = 0.44;
  c.scales_us = 0.571;
  c.integers_us = 2.9;
  c.stream_kilobytes_in_flight = 59.9;
  c.stream_unshared_memory = 0.328;
  c.barrier = 152;
  c.converted_element = 0.0625;
  c.scaled_sum_cdna3 = 0.0244;
  c.factor = 4.93;
  c.spread_scaling = 0.82;
  c.pass = 210;
  c.stored_element = 0.0472;
  c.exposed_lds_write = 0.0254;
  c.plain_exposed_lds = 0.0497;
  c.plain_stalls = 0.0252;
  c.matrix_time = 0.727;
  c.exposed_lds = 0.0755;
  c.pipelined_stalls = 0.621;
  c.lone_wave = 0.0289;
  c.half_lines = 0.0562;
  c.lds_kilobytes = 227;
  c.unshared_memory = 0.213;
  c.idle_bandwidth = 0.231;
  c.partial_bytes = 1.02;
  c.kilobytes_in_flight = 28;
  c.bandwidth = 2.12;
  c.clock = 1;
  c.l2_bytes = 2850;
  c.second_kernel_us = 1.19;
  c.empty_slots = 0.402;
  c.l2_byte_flop = 85;
  c.lds_byte_flop = 2.67;
  c.tall_panel_byte = 0.0025;
  c.tall_loaded_byte = 0.0107;
  c.tall_stored_element = 0.105;
  c.tall_filled_bytes = 25;
  c.tall_split_sectors = 0.31;
  c.tall_launch_us_hopper = 1.53;
  c.tall_bandwidth_hopper = 0.906;
  return c;
}();

/// The same for f64 on the target sm_90.
inline constexpr Costs kDoubleCosts = [] {
  Costs c;
  c.launch_us = 2.3;
  c.barrier = 8.78;
  c.pass = 5.71;
  c.stored_element = 0.686;
  c.exposed_lds_write = 0.0254;
  c.plain_exposed_lds = 0.0497;
  c.plain_stalls = 0.0328;
  c.matrix_time = 0.911;
  c.exposed_lds = 0.00131;
  c.pipelined_stalls = 0.0455;
  c.exposed_latency = 0.506;
  c.half_lines = 0.02;
  c.lone_wave = 0.122;
  c.unshared_memory = 0.0173;
  c.idle_bandwidth = 0.109;
  c.partial_bytes = 0.797;
  c.kilobytes_in_flight = 60;
  c.bandwidth = 2;
  c.clock = 0.982;
  c.l2_bytes = 34.4;
  c.second_kernel_us = 2.07;
  c.empty_slots = 0.0134;
  c.l2_byte_flop = 405;
  c.lds_byte_flop = 0.945;
  return c;
}();

constexpr double real(std::int64_t value) { return static_cast<double>(value); }

const Costs& costs_of(const GemmKernel& kernel);

/// What any kernel meets on a card.
struct CardCosts {
  CardCosts(const GemmKernel& kernel, int compute_units);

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

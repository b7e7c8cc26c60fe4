// The constants of the cost model of Hopper's loop.
#pragma once

namespace ck_jit::codegen::hopper {

/// In nanoseconds. They are fitted together, to rank the candidates of several hundred problems as
/// an H100 does, so no single one is a measurement. benchmarks/fit_costs.py fits them again.
struct Costs {
  // One step of one block.
  double tensor_line = 0.139;  // for each line of Y in an instruction
  double instruction = 0.943;  // at least, when it waits for the one before
  double shared_read_kb = 0.146;
  double shared_power_kb = 0.92;  // even a hidden read takes power, and so clock
  double shared_write_kb = 0.333;
  double step = 3.47;
  double lone_step = 1.42;  // more, with no other warpgroup to fill the gaps
  double link_kb = 3.66;
  double box = 12.4;
  double ring_trip = 205;
  double ring_trip_to_memory = 14.1;
  double shared_miss_trip = 390;
  double multicast_trip = 315;
  double multicast_step = 0.193;
  double stages_held = 1.84;
  double one_team = 0.0135;        // share lost from tile to tile with no other team to fill in
  double crowded = 0.000291;       // share lost where the next grid's blocks may double up
  double padded_line = 3.18;       // that the copy engine fills up with zeros
  double straddling_line = 0.443;  // that lies in two cache lines
  double contended_kb = 0.461;     // that all blocks ask for at once
  double edge_tile = 0.0318;  // share more for loading, where a tile lies past the end of m or n
  // The loaders of an implicit GEMM.
  double gather_trip = 250;
  double gathered_line = 0.5;
  double gathered_load = 0.2;   // more, for each load that makes up 16 bytes of it
  double gather_spills = 1.25;  // times those
  double patch_line = 1.75;  // no two blocks ask for the same patches at once, so L2 sees them all
  // Several blocks on one multiprocessor.
  double shared_step = 0.997;  // times their steps, one after the other
  double shared_epilogue = 0.0684;
  double shared_start = 132;
  double shared_tile = 9.66;
  // The forms that multiply in other ways.
  double shifted_instruction = 7.84;
  double panel = 56.4;
  double panel_sum = 0.579;
  double line_scale_sum = 1.72;
  double staged_scale = 0.666;
  double weight_batch = 131;
  double lone_weight_batch = 124;
  double weight_factors = 0.175;
  double warp_panel = 129;
  double warp_panel_line = 5.74;
  double warp_rows_line = 2.65;
  double warp_step = 61.5;
  double lone_warp = 0.023;
  double fma = 0.568;
  double fma_wide_rows = 0.0526;  // share lost where 64 lines of Y are read across k
  double fma_read = 1.84;
  double fma_row_read = 0.0985;  // times that, for X along k
  double fma_swapped = 1.04;     // times a step
  double fma_lone = 0.905;       // likewise, with one warpgroup
  // One tile's epilogue, for each element of a thread unless a tile's.
  double tile = 77.3;
  double direct_tile = 120;       // more, where the copy engine does not store it
  double straddling_store = 0.9;  // for each row of a chunk that lies in two cache lines
  double idle_element = 1.46;     // times that of one inside D, for one past the end of n
  double staged_element = 4.37;
  double narrow_chunk = 2.7;
  double copied_element = 25.3;
  double direct_element = 18.1;
  double partial_element = 6.04;
  double arithmetic_element = 0.478;
  double function_element = 10.7;
  double matrix_element = 1.03;
  double scaled_element = 0.371;
  double deferred = 0.419;  // share of a deferred epilogue that the tensor cores wait for
  double crowded_registers = 1.65;
  double drain_kb = 0.154;
  double first_stage = 0.201;  // times a step's loading
  double gather = 188;
  double gather_kb = 62.3;
  double tail_kb = 28.8;     // of an owner's sums
  double tail_gain = 0.968;  // share of the steps that it is spared
  // The whole grid.
  double l2_mb = 8.62;
  double straddling_l2 = 0.454;  // the lines more that L2 serves for one that straddles
  double merged_loads = 0.581;   // of neighbouring clusters, for each that L2 sees
  double power_mb = 2.97;        // moving data takes power, and so clock, from the tensor cores
  double memory_mb = 319;
  double written_mb = 286;
  double short_burst = 0.0279;  // share lost by reading memory 128 bytes of a line at a time
  double many_lines = 0.0184;
  double few_blocks = 0.0337;
  double written_by_line = 0.0297;  // share lost by writing 128 bytes of a row at a time
  double memory_rereads = 0.328;
  double group_rereads = 0.3;  // of B, by a group's blocks that have drifted apart
  double launch = 1440;
  double stage_setup = 2.93;
  double short_rows = 114;  // where the instruction has more rows than the tile
  double cluster = 19.1;
  double late_cluster = 21.2;
  double large_cluster = 1.26;
  double late_start = 185;  // where a block cannot start beside the previous grid's
  double second_kernel = 1500;
  double partial_mb = 629;
  double repack = 2680;
  double repack_mb = 474;
  // Exponents: the higher, the better the costs hide each other.
  double memory_overlap = 2.38, step_overlap = 3.67, grid_overlap = 0.539;
};

inline constexpr Costs kCosts;

}  // namespace ck_jit::codegen::hopper

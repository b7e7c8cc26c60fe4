// The constants of the cost model of Hopper's loop.
#pragma once

namespace ck_jit::codegen::hopper {

/// In nanoseconds. They are fitted together, to rank the candidates of several hundred problems as
/// an H100 does, so no single one is a measurement. benchmarks/fit_costs.py fits them again.
struct Costs {
  // One step of one block.
  double tensor_line = 0.207;  // for each line of Y in an instruction
  double instruction = 0.943;  // at least, when it waits for the one before
  double shared_read_kb = 0.146;
  double shared_power_kb = 0.307;  // even a hidden read takes power, and so clock
  double shared_write_kb = 0.333;
  double step = 3.74;
  double lone_step = 5.59;        // more, with no other warpgroup to fill the gaps
  double largest_tiles = 0.0205;  // share more, with three warpgroups or over 128 sums
  double paired_step = 0.0641;    // and in a cluster of two
  double link_kb = 4.29;
  double box = 4.31;
  double ring_trip = 183;
  double ring_trip_to_memory = 13.5;
  double shared_miss_trip = 2210;
  double multicast_trip = 114;
  double multicast_step = 0.18;
  double stages_held = 0.39;
  double one_team = 0.0107;        // share lost from tile to tile with no other team to fill in
  double crowded = 0.000315;       // share lost where the next grid's blocks may double up
  double padded_line = 0.813;      // that the copy engine fills up with zeros
  double straddling_line = 0.328;  // that lies in two cache lines
  double split_sectors = 1.14;     // lines more for each, where rows start within sectors
  double contended_kb = 0.231;     // that all blocks ask for at once
  double edge_tile = 0.0184;  // share more for loading, where a tile lies past the end of m or n
  // The loaders of an implicit GEMM.
  double gather_trip = 137;
  double gathered_line = 0.839;
  double gathered_load = 0.465;  // more, for each load that makes up 16 bytes of it
  double gather_spills = 1.5;    // times those
  double patch_line = 1.89;  // no two blocks ask for the same patches at once, so L2 sees them all
  // Several blocks on one multiprocessor.
  double shared_step = 1.06;  // times their steps, one after the other
  double shared_epilogue = 0.304;
  double shared_start = 237;  // once, and for each that a multiprocessor gets
  double shared_tile = 2.74;
  // The forms that multiply in other ways.
  double shifted_instruction = 7.81;
  double panel = 35.4;
  double panel_sum = 0.168;
  double line_scale_sum = 0.646;
  double staged_scale = 0.576;
  double weight_batch = 119;
  double lone_weight_batch = 84;
  double weight_factors = 0.175;
  double warp_panel = 92.1;
  double warp_panel_line = 5.6;
  double warp_rows_line = 1.55;
  double warp_step = 71;
  double lone_warp = 0.0493;
  double fma = 0.603;
  double fma_wide_rows = 0.0163;  // share lost where 64 lines of Y are read across k
  double fma_read = 1.91;
  double fma_row_read = 0.099;  // times that, for X along k
  double fma_swapped = 1.01;    // times a step
  double fma_lone = 0.913;      // likewise, with one warpgroup
  // One tile's epilogue, for each element of a thread unless a tile's.
  double tile = 159;
  double direct_tile = 279;       // more, where the copy engine does not store it
  double straddling_store = 1.9;  // for each row of a chunk that lies in two cache lines
  double idle_element = 1.95;     // times that of one inside D, for one past the end of n
  double staged_element = 5.17;
  double small_element = 11.5;  // stored from where it lies
  double narrow_chunk = 4.33;
  double copied_element = 19.9;
  double direct_element = 58.2;
  double run_element = 20.1;  // stored directly, but in vectors
  double partial_element = 24;
  double arithmetic_element = 0.501;
  double function_element = 22.7;
  double matrix_element = 1.07;
  double scaled_element = 0.392;
  double deferred = 0.354;  // share of a deferred epilogue that the tensor cores wait for
  double crowded_registers = 2.79;
  double drain_kb = 0.264;
  double first_stage = 0.289;    // times a step's loading
  double last_stage = 0.614;     // times its multiplying
  double last_epilogue = 0.504;  // times one that the next tile waits for
  double gather = 74.7;
  double gather_kb = 91.8;
  double tail_kb = 34;      // of an owner's sums
  double tail_gain = 1.07;  // times the steps that it is spared
  // The whole grid.
  double l2_mb = 48;
  double straddling_l2 = 0.891;  // the lines more that L2 serves for one that straddles
  double merged_loads = 1.08;    // of neighbouring clusters, for each that L2 sees
  double power_mb = 12.7;        // moving data takes power, and so clock, from the tensor cores
  double power_step = 0.198;     // and so does each useful step
  double memory_mb = 295;
  double written_mb = 242;
  double short_burst = 0.0199;  // share lost by reading memory 128 bytes of a line at a time
  double many_lines = 0.0167;
  double few_blocks = 0.052;
  double written_by_line = 0.033;    // share lost by writing 128 bytes of a row at a time
  double straddling_memory = 0.281;  // share lost if all lines straddle
  double memory_rereads = 0.264;
  double group_rereads = 0.145;  // of B, by a group's blocks that have drifted apart
  double launch = 855;
  double stage_setup = 27.9;
  double stage_kb = 11;     // of the first stage, which nothing hides
  double short_rows = 145;  // where the instruction has more rows than the tile
  double cluster = 15.7;
  double late_cluster = 13.6;
  double large_cluster = 1.19;
  double late_start = 158;  // where a block cannot start beside the previous grid's
  double second_kernel = 1150;
  double partial_mb = 385;
  double repack = 2690;
  double repack_mb = 466;
  // Exponents: the higher, the better the costs hide each other.
  double memory_overlap = 2.29, step_overlap = 3.39, grid_overlap = 2.43;
};

inline constexpr Costs kCosts;

}  // namespace ck_jit::codegen::hopper

// The constants of the cost model of Hopper's loop.
#pragma once

namespace ck_jit::codegen::hopper {

/// In nanoseconds. They are fitted together, to rank the candidates of several hundred problems as
/// an H100 does, so no single one is a measurement. benchmarks/fit_costs.py fits them again.
struct Costs {
  // One step of one block.
  double tensor_line = 0.213;  // for each line of Y in an instruction
  double instruction = 0.943;  // at least, when it waits for the one before
  double shared_read_kb = 0.146;
  double shared_power_kb = 0.346;  // even a hidden read takes power, and so clock
  double shared_write_kb = 0.333;
  double step = 3.18;
  double trimmed_step = 2.49;     // more, for the branch to its height
  double lone_step = 5.49;        // more, with no other warpgroup to fill the gaps
  double largest_tiles = 0.0194;  // share more, with three warpgroups or over 128 sums
  double paired_step = 0.052;     // and in a cluster of two
  double link_kb = 4.07;
  double box = 9.29;
  double ring_trip = 141;
  double ring_trip_to_memory = 13.5;
  double shared_miss_trip = 2400;
  double multicast_trip = 105;
  double multicast_step = 0.18;
  double stages_held = 0.445;
  double one_team = 0.0164;        // share lost from tile to tile with no other team to fill in
  double crowded = 0.000322;       // share lost where the next grid's blocks may double up
  double padded_line = 0.764;      // that the copy engine fills up with zeros
  double straddling_line = 0.425;  // that lies in two cache lines
  double split_sectors = 0.845;    // lines more for each, where rows start within sectors
  double shifted_line = 0.868;     // such lines for each of a shifting B
  double contended_kb = 0.225;     // that all blocks ask for at once
  double edge_tile = 0.0166;  // share more for loading, where a tile lies past the end of m or n
  // The loaders of an implicit GEMM.
  double gather_trip = 134;
  double gathered_line = 0.856;
  double gathered_load = 0.466;  // more, for each load that makes up 16 bytes of it
  double gather_spills = 1.5;    // times those
  double patch_line = 1.94;  // no two blocks ask for the same patches at once, so L2 sees them all
  // Several blocks on one multiprocessor.
  double shared_step = 1.06;  // times their steps, one after the other
  double shared_epilogue = 0.316;
  double shared_start = 229;  // once, and for each that a multiprocessor gets
  double shared_tile = 2.62;
  // The forms that multiply in other ways.
  double shifted_instruction = 4.31;
  double panel = 38.5;
  double panel_sum = 0.162;
  double line_scale_sum = 0.647;
  double staged_scale = 0.634;
  double weight_batch = 119;
  double lone_weight_batch = 84;
  double weight_factors = 0.175;
  double warp_panel = 96;
  double warp_panel_line = 5.86;
  double warp_rows_line = 1.56;
  double warp_step = 64.5;
  double lone_warp = 0.05;
  double fma = 0.632;
  double fma_wide_rows = 0.0182;  // share lost where 64 lines of Y are read across k
  double fma_read = 1.93;
  double fma_row_read = 0.0964;  // times that, for X along k
  double fma_swapped = 1.01;     // times a step
  double fma_lone = 0.922;       // likewise, with one warpgroup
  // One tile's epilogue, for each element of a thread unless a tile's.
  double tile = 138;
  double direct_tile = 237;        // more, where the copy engine does not store it
  double straddling_store = 2.14;  // for each row of a chunk that lies in two cache lines
  double idle_element = 1.55;      // times that of one inside D, for one past the end of n
  double staged_element = 6.33;
  double transposed_element = 12.3;
  double small_element = 7.91;  // stored from where it lies
  double narrow_chunk = 4.12;
  double copied_element = 17.5;
  double direct_element = 67.9;
  double run_element = 24.1;  // stored directly, but in vectors
  double partial_element = 24.9;
  double arithmetic_element = 0.502;
  double function_element = 24.1;
  double matrix_element = 1.07;
  double scaled_element = 0.394;
  double deferred = 0.426;       // share of a deferred epilogue that the tensor cores wait for
  double transposed = 0.741;     // and of a transposed one
  double deferred_chunk = 0.54;  // less, if all of its chunks were deferred
  double crowded_registers = 1.86;
  double drain_kb = 0.279;
  double first_stage = 0.228;    // times a step's loading
  double last_stage = 0.268;     // times its multiplying
  double last_epilogue = 0.505;  // times one that the next tile waits for
  double gather = 160;
  double gather_kb = 94.1;
  double tail_kb = 35.6;    // of an owner's sums
  double tail_gain = 1.05;  // times the steps that it is spared
  // The whole grid.
  double l2_mb = 69.8;
  double straddling_l2 = 0.906;  // the lines more that L2 serves for one that straddles
  double shifted_l2 = 2.04;      // and yet more for one of a shifting B
  double merged_loads = 0.854;   // of neighbouring clusters, for each that L2 sees
  double power_mb = 11.8;        // moving data takes power, and so clock, from the tensor cores
  double power_step = 0.165;     // and so does each useful step
  double memory_mb = 297;
  double written_mb = 255;
  double short_burst = 0.0164;  // share lost by reading memory 128 bytes of a line at a time
  double many_lines = 0.016;
  double few_blocks = 0.0473;
  double written_by_line = 0.0315;   // share lost by writing 128 bytes of a row at a time
  double straddling_memory = 0.267;  // share lost if all lines straddle
  double memory_rereads = 0.304;
  double group_rereads = 0.121;  // of B, by a group's blocks that have drifted apart
  double launch = 936;
  double stage_setup = 23.4;
  double stage_kb = 11.3;   // of the first stage, which nothing hides
  double short_rows = 138;  // where the instruction has more rows than the tile
  double cluster = 22.6;
  double late_cluster = 22.9;
  double large_cluster = 1.17;
  double late_start = 145;  // where a block cannot start beside the previous grid's
  double second_kernel = 1250;
  double partial_mb = 409;
  double repack = 2270;
  double repack_a = 2950;  // where B is loaded meanwhile
  double repack_mb = 791;
  double repack_cached_mb = 343;
  double repack_room = 23.1;  // the megabytes of copies of which half stay in L2
  // Exponents: the higher, the better the costs hide each other.
  double memory_overlap = 2.43, step_overlap = 3.48, grid_overlap = 3.88;
};

inline constexpr Costs kCosts;

}  // namespace ck_jit::codegen::hopper

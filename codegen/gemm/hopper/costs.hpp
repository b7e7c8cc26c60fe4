// The constants of the cost model of Hopper's loop.
#pragma once

namespace ck_jit::codegen::hopper {

/// In nanoseconds. They are fitted together, to rank the candidates of several hundred problems as
/// an H100 does, so no single one is a measurement. benchmarks/fit_costs.py fits them again.
struct Costs {
  // One step of one block.
  double tensor_line = 0.208;  // for each line of Y in an instruction
  double instruction = 0.943;  // at least, when it waits for the one before
  double shared_read_kb = 0.146;
  double shared_power_kb = 0.464;  // even a hidden read takes power, and so clock
  double shared_write_kb = 0.333;
  double step = 2.88;
  double trimmed_step = 2.57;     // more, for the branch to its height
  double lone_step = 5.82;        // more, with no other warpgroup to fill the gaps
  double largest_tiles = 0.0185;  // share more, with three warpgroups or over 128 sums
  double paired_step = 0.0453;    // and in a cluster of two
  double paired_panels = 0.0139;  // instead, where the loop goes by panels
  double link_kb = 3.8;
  double box = 11;
  double ring_trip = 124;
  double ring_trip_to_memory = 13.5;
  double shared_miss_trip = 2180;
  double multicast_trip = 88.7;
  double multicast_step = 0.18;
  double stages_held = 0.448;
  double one_team = 0.0304;        // share lost from tile to tile with no other team to fill in
  double crowded = 0.000331;       // share lost where the next grid's blocks may double up
  double padded_line = 0.875;      // that the copy engine fills up with zeros
  double straddling_line = 0.406;  // that lies in two cache lines
  double split_sectors = 0.833;    // lines more for each, where rows start within sectors
  double shifted_line = 0.564;     // such lines for each of a shifting B
  double contended_kb = 0.216;     // that all blocks ask for at once
  double edge_tile = 0.0149;  // share more for loading, where a tile lies past the end of m or n
  // The loaders of an implicit GEMM.
  double gather_trip = 128;
  double gathered_line = 0.869;
  double gathered_load = 0.463;  // more, for each load that makes up 16 bytes of it
  double gather_spills = 1.49;   // times those
  double patch_line = 1.87;  // no two blocks ask for the same patches at once, so L2 sees them all
  // Several blocks on one multiprocessor.
  double shared_step = 1.1;  // times their steps, one after the other
  double shared_epilogue = 0.297;
  double shared_start = 202;  // once, and for each that a multiprocessor gets
  double shared_tile = 2.54;
  // The forms that multiply in other ways.
  double shifted_instruction = 14;
  double panel = 46.4;
  double panel_sum = 0.636;
  double line_scale_sum = 2.17;
  double staged_scale = 0.553;
  double weight_batch = 119;
  double lone_weight_batch = 84;
  double weight_factors = 0.175;
  double warp_panel = 97;
  double warp_panel_line = 6.16;
  double warp_rows_line = 1.55;
  double warp_step = 57.6;
  double lone_warp = 0.0498;
  double fma = 0.566;
  double fma_wide_rows = 0.0605;  // share lost where 64 lines of Y are read across k
  double fma_read = 1.29;
  double fma_row_read = 0.601;  // times that, for X along k
  double fma_swapped = 0.97;    // times a step
  double fma_both_rows = 1.02;  // likewise, with both operands along k
  double fma_lone = 0.899;      // likewise, with one warpgroup
  // One tile's epilogue, for each element of a thread unless a tile's.
  double tile = 154;
  double transposed_tile = 564;
  double direct_tile = 189;        // more, where the copy engine does not store it
  double straddling_store = 1.99;  // for each row of a chunk that lies in two cache lines
  double idle_element = 1.47;      // times that of one inside D, for one past the end of n
  double staged_element = 6.65;
  double transposed_element = 12.7;
  double small_element = 5.81;  // stored from where it lies
  double narrow_chunk = 3.7;
  double copied_element = 17.3;
  double direct_element = 80.8;
  double run_element = 25.4;  // stored directly, but in vectors
  double partial_element = 26.5;
  double arithmetic_element = 0.503;
  double function_element = 25.3;
  double matrix_element = 1.07;
  double scaled_element = 0.395;
  double deferred = 0.377;       // share of a deferred epilogue that the tensor cores wait for
  double transposed = 0.549;     // and of a transposed one
  double deferred_chunk = 0.54;  // less, if all of its chunks were deferred
  double crowded_registers = 1.53;
  double drain_kb = 0.304;
  double first_stage = 0.158;    // times a step's loading
  double last_stage = 0.164;     // times its multiplying
  double last_epilogue = 0.463;  // times one that the next tile waits for
  double gather = 312;
  double gather_kb = 98.1;
  double tail_kb = 35.6;    // of an owner's sums
  double tail_gain = 1.06;  // times the steps that it is spared
  // The whole grid.
  double l2_mb = 71.3;
  double straddling_l2 = 0.911;  // the lines more that L2 serves for one that straddles
  double shifted_l2 = 2.34;      // and yet more for one of a shifting B
  double merged_loads = 0.825;   // of neighbouring clusters, for each that L2 sees
  double power_mb = 11.9;        // moving data takes power, and so clock, from the tensor cores
  double power_step = 0.158;     // and so does each useful step
  double memory_mb = 303;
  double written_mb = 266;
  double short_burst = 0.0149;  // share lost by reading memory 128 bytes of a line at a time
  double many_lines = 0.0146;
  double few_blocks = 0.0454;
  double written_by_line = 0.0284;   // share lost by writing 128 bytes of a row at a time
  double straddling_memory = 0.252;  // share lost if all lines straddle
  double short_ring = 0.307;  // by a ring of half the size, as A takes the room of a streamed B
  double memory_rereads = 0.29;
  double group_rereads = 0.108;  // of B, by a group's blocks that have drifted apart
  double launch = 993;
  double stage_setup = 21.5;
  double stage_kb = 9.39;   // of the first stage, which nothing hides
  double short_rows = 125;  // where the instruction has more rows than the tile
  double cluster = 29.2;
  double late_cluster = 36.2;
  double large_cluster = 1.13;
  double late_start = 125;  // where a block cannot start beside the previous grid's
  double second_kernel = 1280;
  double partial_mb = 409;
  double repack = 2140;
  double repack_a = 2680;  // where B is loaded meanwhile
  double repack_mb = 1010;
  double repack_cached_mb = 406;
  double repack_room = 26.3;  // the megabytes of copies of which half stay in L2
  // Exponents: the higher, the better the costs hide each other.
  double memory_overlap = 2.5, step_overlap = 3.12, grid_overlap = 4.49;
};

inline constexpr Costs kCosts;

}  // namespace ck_jit::codegen::hopper

// The argument block of every GEMM kernel. Host and device compile this same text.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device {

constexpr int kMaxOperands = 8;

// Split-K: the columns that a row of partial sums is padded to, and how the adding kernel is cut.
constexpr u32 kPartialPadding = 8, kPartialRun = 4, kPartialThreads = 64;

// A slot is a row of tiles in the grid. So many hold the tiles of any groups that share these rows.
// That ascends with the groups, so bisection finds a slot's group with no prefix sum.
constexpr u32 slots_before(u32 rows, u32 groups, u32 tile_rows) {
  return smaller(rows / tile_rows + groups, rows);
}

// Strides count elements, and 0 broadcasts.
struct MatrixRef {
  u64 address;
  i64 ld, stride, outer_stride;
};

// The factor for channel block c and k block j is element c * channel_step + j * k_step.
struct ScaleRef {
  u64 address;
  i64 channel_step, k_step, stride, outer_stride, group_stride;
};

struct OperandRef {
  MatrixRef matrix;
  i64 group_stride;
  double value;  // of a scalar whose address is 0
};

struct GemmParams {
  MatrixRef a, b, c, d;
  u32 m, n, k;  // k is 0 if alpha is, so that A and B stay unread
  u32 declared_k;
  u32 batch, outer_batch;
  u32 pointer_arrays;
  u32 chiplets;  // of the card that is there
  double alpha, beta;

  // Set by the main loop's launcher.
  u32 first_tile, first_member;  // where this grid starts, if the product takes several
  u32 splits;                    // slices of k; more than 1 sends partial sums to the workspace
  u32 k_per_split;
  u32 whole_tiles, split_tiles;  // the tiled loop slices only its last tiles
  u64 workspace;

  u64 group_offsets;
  i64 b_group_stride;
  ScaleRef a_scale, b_scale;
  u64 b_zero;
  OperandRef operands[kMaxOperands];
  u64 row_sources;  // where rows are gathered, the row of A in memory for each of the m
};

}  // namespace ck_jit::device

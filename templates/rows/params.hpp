// The argument of every row kernel. Host and device compile this same text.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device::rows {

constexpr int kMaxOperands = 8;
// The values of Config::kGroup that are no group's size.
constexpr u32 kNotQuantized = 0, kWholeRow = 1;
// A slot of the mailbox holds one total.
constexpr u32 kSlotBytes = 32;
// The shapes of the kernels that clear the mailbox and that add the gradients' parts.
constexpr u32 kClearThreads = 256, kFinishColumns = 16, kFinishThreads = 512;

// How many runs of `run` channels the `own` neighbouring channels of a thread may lie in.
constexpr u32 most_runs_met(u32 own, u32 run) {
  return ceil_div(own, run) + (own % run == 0 || run % own == 0 ? 0 : 1);
}

struct RowsRef {
  u64 address;
  i64 ld;  // in elements
};

struct OperandRef {
  RowsRef rows;
  double value;  // of a scalar whose address is 0
};

// How long rows are cut into slices, each of which has a workgroup.
struct Split {
  u32 slices, slice_length;
  u32 patience;  // the polls after which a workgroup stops waiting for the others
  u32 slots;
  u64 mailbox;
};

// Sums down the columns, for the gradients of weight and bias. With one part they go straight to
// the gradients, and otherwise to `address`, as [parts][2][columns].
struct ColumnSums {
  u64 address;
  u32 parts;  // 0: they are not wanted of this launch
};

struct Params {
  RowsRef x, y, residual, sum, dy, dx;  // the backward pass of a softmax finds its y in `x`
  u64 weight, bias, mean, rstd, scale, dweight, dbias;
  double eps;
  u32 m, n;
  u32 zero;  // for Chunk::keep_packed()
  OperandRef operands[kMaxOperands];

  // Set by the kernel's launcher.
  Split split;
  ColumnSums columns;
  u32 blocks;  // of a kernel whose workgroups each take many rows
};

}  // namespace ck_jit::device::rows

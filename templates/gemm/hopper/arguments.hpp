// The arguments of Hopper's kernels. Host and device compile this same text.
#pragma once

#include "templates/arch/tensor_map.hpp"
#include "templates/gemm/params.hpp"

namespace ck_jit::device::hopper {

struct Loading {
  u32 member_mask, outer_member_mask;  // 0 where the members share the operand
  u32 is_streamed;                     // no later wave reads it again
  u32 has_edge;
};

// The last wave, where its patches have helpers. Those are the first clusters, and the owners the
// last.
struct Tails {
  u32 first_patch;  // or else all patches
  u32 helpers, steps;
  u64 address;
};

// How a grid keeps memory at work between two grids.
struct DependentLaunch {
  u32 prefetches, apart;  // steps of B that a block fetches to L2 early, and their distance
  u32 admits_after;       // steps that the middle block loads before the next grid may start
};

constexpr u32 kTailFlagBytes = 128;

// Params is GemmParams, or an implicit GEMM's extension of it.
template <class Params>
struct ArgumentsWith {
  TensorMap a, b, d;
  TensorMap edges[2];  // A and B again, with a box of just the lines that their last one has
  u32 first_row, first_column;  // of D, where the maps of A and B start
  u32 rows;                     // of a tile
  // A patch is the tiles that one cluster computes side by side.
  u32 patches_m, patches_n;
  u32 patches;  // of all batch members and splits
  u32 band;     // rows of patches that the grid runs down before it moves across
  u32 steps;    // of the main loop, for each tile
  Tails tails;
  DependentLaunch dependent;
  u32 d_is_mapped, takes_vectors;
  u32 b_stays;         // all tiles have the same B, so the first one's stages keep it
  u32 b_is_ready;      // the previous grid only repacks A
  Loading loading[2];  // of A and B
  Params gemm;         // last, so that the producer's first load waits for one line of constants
};

// Copies the lines of a misaligned operand to a pitch that the copy engine takes.
struct RepackJob {
  u64 from, to;
  u64 from_pitch, from_stride, from_outer_stride;  // in bytes
  u32 line_bytes, to_pitch;
  u32 lines, batch, outer_batch;
};

struct RepackArguments {
  RepackJob jobs[2];
};

constexpr u32 kFewSlices = 8;

constexpr int kRepackThreads = 256;
constexpr int kRepackPieceBytes = 2048;  // of one line, for one warp

}  // namespace ck_jit::device::hopper

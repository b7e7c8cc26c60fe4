// What the forms of the consumers' main loop share; a kernel has one of plain.hpp,
// by_panels.hpp, dequantising.hpp, by_warps.hpp, shifting.hpp and scalar.hpp.
//
// X is the matrix instruction's first operand and Y its second: A and B, or B and A where they are
// swapped.
//
// A warpgroup multiplies blocks of 64 lines of X by all lines of Y. Sum 4 j + 2 h + i of a block
// belongs to its line 16 warp + 8 h + lane / 4, and to Y's line 8 j + 2 (lane % 4) + i.
#pragma once

#include "templates/gemm/hopper/schedule.hpp"

namespace ck_jit::device::hopper {

constexpr int kBlockSums = Y::kLines / 2;
constexpr int kTeamWarps = C::kWarpgroups * 4;
constexpr int kInstructionK = 256 / Y::kElementBits;
constexpr int kBatchK = C::kBatchK, kBatchDepth = kBatchK / kInstructionK;  // of C::mma()

using Sums = Sum[C::kBlocks][kBlockSums];

/// A warp's part in one tile.
struct Task {
  const GemmParams& p;
  u32 warp;  // within its team
  u32 first_step, steps;
  bool b_stays;
  u32 trim;  // the eights of rows that the launch took off the tile
};

CK_DEVICE void clear(Sums& sums) {
#pragma unroll
  for (int i = 0; i < C::kBlocks * kBlockSums; ++i) sums[i / kBlockSums][i % kBlockSums] = 0;
}

// The up half of a gated product lies in the later blocks of X, or in the later lines of Y.
constexpr int kOutputBlocks = C::kSwapped ? C::kBlocks / C::kHalves : C::kBlocks;
constexpr int kOutputSums = C::kSwapped ? kBlockSums : kBlockSums / C::kHalves;

CK_DEVICE Sum sum_of(const Sums& sums, int half, int block, int i) {
  return C::kSwapped ? sums[half * kOutputBlocks + block][i] : sums[block][half * kOutputSums + i];
}

/// The first of the 16 lines of X that a warp of the team has in a block. The blocks of the
/// warpgroups interleave, so that a swapped gate and its up meet in one thread.
CK_DEVICE u32 warp_line(u32 warp, u32 block) { return (block * kTeamWarps + warp) * 16; }

struct Lines {
  u32 x, y;
};

/// Where sum `i` of a thread's block lies in the tile.
CK_DEVICE Lines lines_of(u32 warp, u32 lane, int block, int i) {
  return {warp_line(warp, block) + i / 2 % 2 * 8 + lane / 4, i / 4 * 8 + lane % 4 * 2 + i % 2};
}

/// The descriptor of the lines from `line` on, at element `k` of the stage.
template <class Side>
CK_DEVICE u64 descriptor(u32 stage_over_16, u32 line, u32 k) {
  const u32 panel = k / Side::kPanelK * Side::kLines * 128;
  const u32 within = k % Side::kPanelK * (Side::kAlongK ? Side::kElementBits / 8 : 128);
  return matrix_descriptor(stage_over_16 + line * (128 / 16) +
                           (Side::kOffset + panel + within) / 16);
}

/// Within a cluster, the high bits of an address name the block.
CK_DEVICE u32 stage_over_16(const Ring& ring) { return ring.operands() % (1 << 18) / 16; }

}  // namespace ck_jit::device::hopper

// The main loop for 4-bit weights and few rows of A, where converting takes all the time. With
// mma.sync both operands come from registers, so k may run in any order that they agree on: each
// of four lanes takes 64 neighbouring weights of a panel's 256, and converts every bit it reads.
#pragma once

#include "templates/gemm/hopper/weights.hpp"

namespace ck_jit::device::hopper {

// Two sets of sums, so that one product need not wait for the one before.
using PairedSums = Sums[2];

CK_DEVICE void warp_mma(Sum* sums, const u32 (&upper)[2], const u32 (&lower)[2], const u32* y) {
  if (kBf16) CK_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f", y, upper, lower, sums, (sums + 2));
  if (!kBf16) CK_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f", y, upper, lower, sums, (sums + 2));
}

/// Where a lane reads its first weights, and the rows of A that go with them. The four lanes of a
/// line take their parts in different orders, which keeps them off each other's banks. Like the
/// swizzle, that is an exclusive or of the address.
struct Places {
  u32 weights, rows;

  CK_DEVICE explicit Places(u32 warp) {
    const u32 line = lane_index() / 4, quarter = lane_index() % 4;
    weights = B::kOffset + swizzled<128>(warp_line(warp, 0) + line, quarter * 32 + quarter * 8);
    rows = A::kOffset + quarter * A::kLines * 128 + swizzled<128>(line, quarter * 32);
    pin(weights), pin(rows);  // or the compiler works them out again in every step
  }
};

template <bool kUnusual>
CK_DEVICE void multiply_stage(PairedSums& sums, u32 stage, const Factors& factors, Places first) {
#pragma unroll
  for (int part = 0; part < C::kTileK / 64; ++part) {
    const int panel = part / 4;
    Words<2> weights[kOwnLines];
#pragma unroll
    for (int i = 0; i < kOwnLines; ++i) {
      const u32 lines_on = panel * B::kLines + warp_line(0, i / 2) + i % 2 * 8;
      weights[i] = shared_at<Words<2>>(((stage + first.weights) ^ part % 4 * 8) + lines_on * 128);
    }
#pragma unroll
    for (int word = 0; word < 2; ++word) {
      Words<4> rows[A::kLines / 8];
#pragma unroll
      for (int j = 0; j < A::kLines / 8; ++j) {
        rows[j] = shared_at<Words<4>>(((stage + first.rows) ^ (part % 4 * 32 + word * 16)) +
                                      (panel * 4 * A::kLines + j * 8) * 128);
      }
#pragma unroll
      for (int product = 0; product < C::kBlocks * 2; ++product) {
        const int block = product / 2, half = product % 2;
        u32 pairs[2][2];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const int own_line = block * 2 + i / 2;
          pairs[i / 2][i % 2] =
              factors.apply<kUnusual>(convert_nibbles(weights[own_line][word], half * 2 + i % 2),
                                      own_line, part * 64 / kGroupK);
        }
#pragma unroll
        for (int j = 0; j < A::kLines / 8; ++j)
          warp_mma(&sums[half][block][j * 4], pairs[0], pairs[1], &rows[j][half * 2]);
      }
    }
  }
}

template <class Issued>
CK_DEVICE void multiply(Sums& sums, Ring& ring, FactorReader& reader, const Task& task,
                        Issued issued) {
  PairedSums paired = {};
  const Places places(task.warp);
#pragma unroll 1
  for (u32 step = 0; step < task.steps; ++step, ring.advance()) {
    const Factors factors(reader);
    reader.fetch(step + 1);
    await(ring.full(), ring.lap);
    if (factors.is_unusual) {
      multiply_stage<true>(paired, ring.operands(), factors, places);
    } else {
      multiply_stage<false>(paired, ring.operands(), factors, places);
    }
    __syncwarp();
    ring.release();
  }
  issued(true);
#pragma unroll
  for (int i = 0; i < C::kBlocks * kBlockSums; ++i) {
    const int block = i / kBlockSums, at = i % kBlockSums;
    sums[block][at] = paired[0][block][at] + paired[1][block][at];
  }
}

}  // namespace ck_jit::device::hopper

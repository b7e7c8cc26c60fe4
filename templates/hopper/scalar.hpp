// The main loop of true f32, which no matrix instruction multiplies. Its sums lie as the
// instruction's would, so the rest of the kernel is the same.
#pragma once

#include "templates/hopper/multiply.hpp"

namespace ck_jit::device::hopper {

constexpr int kQuad = 4;  // elements of k that are read and multiplied together

/// Where a line starts in a stage whose lines, not k, are contiguous. Such boxes are not swizzled.
template <class Side>
CK_DEVICE u32 across_boxes(u32 line) {
  return line / Side::kBoxLines * Side::kBoxLines * 128 + line % Side::kBoxLines * 4;
}

/// Reads a quad of kLines neighbouring lines. Their number comes as the thread's `own` part and a
/// multiple of 8 that the compiler knows, and so adds for free.
template <class Side, int kLines>
CK_DEVICE void read_quads(float (&quads)[kLines][kQuad], u32 stage, u32 own, u32 known, u32 k) {
  const u32 panel = stage + Side::kOffset + k / Side::kPanelK * Side::kLines * 128;
  const u32 within = k % Side::kPanelK;
#pragma unroll
  for (int i = 0; i < (Side::kAlongK ? kLines : kQuad); ++i) {
    if constexpr (Side::kAlongK) {
      const auto quad =
          shared_at<Vector<float, kQuad>>(panel + swizzled<128>(own + i, within * 4) + known * 128);
#pragma unroll
      for (int j = 0; j < kQuad; ++j) quads[i][j] = quad[j];
    } else {
      const auto lines = shared_at<Vector<float, kLines>>(panel + across_boxes<Side>(own) +
                                                          (within + i) * Side::kBoxLines * 4 +
                                                          across_boxes<Side>(known));
#pragma unroll
      for (int j = 0; j < kLines; ++j) quads[j][i] = lines[j];
    }
  }
}

template <class Issued>
CK_DEVICE void multiply(Sums& sums, Ring& ring, const GemmParams& /*p*/, const Work& /*work*/,
                        u32 warp, u32 steps, Issued issued) {
  clear(sums);
#pragma unroll 1
  for (u32 step = 0; step < steps; ++step, ring.advance()) {
    await(ring.full(), ring.lap);
    // Past some 512 instructions the loop falls out of the innermost instruction cache.
#pragma unroll(larger(512 / (kBlocks * kBlockSums * kQuad), 1))
    for (u32 k = 0; k < kTileK; k += kQuad) {
      float x[kBlocks * 2][1][kQuad];
#pragma unroll
      for (int i = 0; i < kBlocks * 2; ++i) {
        read_quads<X>(x[i], ring.operands(), warp_line(warp, 0) + lane_id() / 4,
                      warp_line(0, i / 2) + i % 2 * 8, k);
      }
#pragma unroll
      for (int j = 0; j < Y::kLines / 8; ++j) {
        float y[2][kQuad];
        read_quads<Y>(y, ring.operands(), lane_id() % 4 * 2, j * 8, k);
#pragma unroll
        for (int term = 0; term < kQuad * 2 * kBlocks * 2; ++term) {
          const int i = term % (kBlocks * 2), column = term / (kBlocks * 2) % 2,
                    at = term / (kBlocks * 4);
          Sum& sum = sums[i / 2][j * 4 + i % 2 * 2 + column];
          sum = multiply_add(x[i][0][at], y[column][at], sum);
        }
      }
    }
    __syncwarp();
    ring.release();
  }
  issued();
}

}  // namespace ck_jit::device::hopper

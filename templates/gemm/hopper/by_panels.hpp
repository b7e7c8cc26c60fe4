// The main loop that adds each panel's products to the sums in f32, times their scale factors. The
// matrix instruction keeps fp8's sums in fewer bits, so those come here even with no factors.
#pragma once

#include "templates/gemm/hopper/factor_reader.hpp"

namespace ck_jit::device::hopper {

template <class Issued>
CK_DEVICE void multiply(Sums& sums, Ring& ring, FactorReader& /*reader*/, const Task& task,
                        Issued issued) {
  clear(sums);
  C::PanelSum products[1][kBlockSums] = {};
#pragma unroll 1
  for (u32 step = 0; step < task.steps; ++step, ring.advance()) {
    const u32 stage = stage_over_16(ring);
    await(ring.full(), ring.lap);
#pragma unroll
    for (int part = 0; part < C::kTileK / Y::kPanelK * C::kBlocks; ++part) {
      const int panel = part / C::kBlocks, block = part % C::kBlocks;
      pin(products);
      u64 x[1][kBatchDepth], y[kBatchDepth];
#pragma unroll
      for (int i = 0; i < kBatchDepth; ++i) {
        const int k = panel * Y::kPanelK + i * kInstructionK;
        x[0][i] = descriptor<X>(stage, warp_line(task.warp / 4 * 4, block), k);
        y[i] = descriptor<Y>(stage, 0, k);
      }
      C::mma(products, x, y, false, 0);

      const u32 x_scales = ring.scales() + X::kScaleOffset + panel * X::kScales * 4;
      const u32 y_scales = ring.scales() + Y::kScaleOffset + panel * Y::kScales * 4;
      float factors[2];
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        const u32 line =
            min(warp_line(task.warp, block) + h * 8 + lane_index() / 4, X::kScales - 1U);
        factors[h] = (X::kScales > 0 ? shared_at<float>(x_scales + line * 4) : 1) *
                     (Y::kScales == 1 ? shared_at<float>(y_scales) : 1);
      }
      await_products<0>();
      pin(products);

      const bool last = part + 1 == C::kTileK / Y::kPanelK * C::kBlocks;
      if (last && Y::kScales <= 1) ring.release();
#pragma unroll
      for (int i = 0; i < kBlockSums; ++i) {
        float factor = factors[i / 2 % 2];
        if (Y::kScales > 1) {
          const float2 pair = shared_at<float2>(y_scales + (i / 4 * 8 + lane_index() % 4 * 2) * 4);
          factor *= i % 2 == 0 ? pair.x : pair.y;
        }
        sums[block][i] += products[0][i] * factor;
      }
      if (last && Y::kScales > 1) {
        __syncwarp();
        ring.release();
      }
    }
  }
  issued(true);
}

}  // namespace ck_jit::device::hopper

// Where the main loop scales weights, the consumers read the factors from memory themselves.
#pragma once

#include "templates/hopper/multiply.hpp"

namespace ck_jit::device::hopper {

constexpr int kOwnLines = kBlocks * 2;
// The stretch of k within which a thread's weights of one line share their factors.
constexpr int kGroupK = kByWarps                            ? 256
                        : kBScale.scaling >= Scaling::group ? smaller<int>(kBScale.size, kTileK)
                                                            : kTileK;
constexpr int kStageGroups = kTileK / kGroupK;

/// Reads the scales and zero points of this thread's lines, one stage ahead of their use.
class FactorReader {
 public:
  using Factor = Run<kBScale.type, 1>;

  CK_DEVICE FactorReader(const GemmParams& p, const Work& work, u32 warp)
      : p_(p), first_k_(work.first_step * kTileK + (kByWarps ? lane_id() % 4 * 64 : 0)) {
    if (!kScalesWeights) return;
#pragma unroll
    for (int line = 0; line < kOwnLines; ++line) {
      const u32 channel =
          channel_inside<B>(p, work, warp_line(warp, line / 2) + line % 2 * 8 + lane_id() / 4);
      scales_[line] = work.product(p).scale_at<true>(p.b_scale.address, channel, 0);
      zeros_[line] = work.product(p).scale_at<true>(p.b_zero, channel, 0);
      // Or else the compiler works them out anew in every step.
      pin(scales_[line]);
      if (kBScale.zero_points) pin(zeros_[line]);
    }
  }

  CK_DEVICE void start() {
    if (!kScalesWeights) return;
    fetch(0);
    asm volatile("" ::: "memory");  // or else the compiler starts the loads only at their use
  }

  CK_DEVICE void fetch(u32 step) {
    if (!kScalesWeights) return;
#pragma unroll
    for (int group = 0; group < kStageGroups; ++group) {
      const u32 k = min(first_k_ + step * kTileK + group * kGroupK, p_.k - 1);
      const i64 along =
          kBScale.scaling >= Scaling::group ? k / kBScale.size * p_.b_scale.k_step : 0;
#pragma unroll
      for (int line = 0; line < kOwnLines; ++line) {
        scale[line][group] = Factor::load_whole(advance<kBScale.type>(scales_[line], along));
        if (kBScale.zero_points)
          zero[line][group] = Factor::load_whole(advance<kBScale.type>(zeros_[line], along));
      }
    }
  }

  Factor scale[kOwnLines][kStageGroups], zero[kOwnLines][kStageGroups];

 private:
  const GemmParams& p_;
  u32 first_k_;
  Global scales_[kOwnLines], zeros_[kOwnLines];
};

}  // namespace ck_jit::device::hopper

// Loads the f32 factors that vary along k: for each panel, one a line or one for the whole tile.
#pragma once

#include "templates/gemm/hopper/schedule.hpp"

namespace ck_jit::device::hopper {

/// Finds a tile's addresses once. A producer shares its scheduler with consumers that add and
/// scale, so a long chain of arithmetic in each step would hold the ring up.
template <class Side>
class ScaleLoader {
 public:
  CK_DEVICE ScaleLoader(const GemmParams& p, const Work& work) : p_(p) {
#pragma unroll
    for (int i = 0; i < kTurns; ++i) {
      const u32 channel = channel_inside<Side>(p, work, i * 32 + lane_index());
      starts_[i] = work.operands(p).scale_at<Side::kIsB>(scales().address, channel, 0);
      pin(starts_[i]);
    }
  }

  CK_DEVICE void load(const Ring& ring, u32 step) const {
    if constexpr (kTurns > 0) {
#pragma unroll
      for (int panel = 0; panel < C::kTileK / Side::kPanelK; ++panel) {
        const u32 k = min(step * C::kTileK + panel * Side::kPanelK, p_.k - 1);
        const i64 along_k = k / (Side::kIsB ? C::kBScale : C::kAScale).size * scales().k_step;
#pragma unroll
        for (int i = 0; i < kTurns; ++i) {
          const u32 line = i * 32 + lane_index();
          if (line >= u32{Side::kScales}) continue;
          load_word(ring.scales() + Side::kScaleOffset + (panel * Side::kScales + line) * 4,
                    starts_[i] + along_k * 4);
        }
      }
    }
  }

 private:
  static constexpr int kTurns = ceil_div(Side::kScales, 32);

  CK_DEVICE const ScaleRef& scales() const { return Side::kIsB ? p_.b_scale : p_.a_scale; }

  const GemmParams& p_;
  Global starts_[kTurns > 0 ? kTurns : 1];
};

}  // namespace ck_jit::device::hopper

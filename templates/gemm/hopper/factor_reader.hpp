// Where the main loop scales weights, the consumers read the factors from memory themselves.
#pragma once

#include "templates/gemm/hopper/multiply.hpp"

namespace ck_jit::device::hopper {

constexpr int kOwnLines = C::kBlocks * 2;
constexpr int kScaleK = C::kBScale.scaling >= Scaling::group ? C::kBScale.size : C::kTileK;
// The stretch of the main loop's k within which a thread's weights of one line share their factors.
constexpr int kGroupK = C::kByWarps ? 4 * smaller(kScaleK, 64) : smaller(kScaleK, C::kTileK);
constexpr int kStageGroups = C::kTileK / kGroupK;

constexpr bool kScalesWeights = C::kHasWeightFactors && C::kBScale.scaling >= Scaling::group;
// A scaled weight may lie outside f16's range. So each line's scales are divided by a power of two
// that puts its largest weight near the top of that range, and its sums are multiplied by it.
constexpr bool kNormalises = kScalesWeights && C::kA.type == Type::f16;
// No weight, less its zero point, reaches 2 to this power.
constexpr u32 kWeightExponent = C::kB.type == Type::u4 ? 5 : C::kB.type == Type::f8e5m2 ? 16 : 9;

/// Reads the scales and zero points of this thread's lines, one stage ahead of their use.
class FactorReader {
 public:
  using Factor = Packed<C::kBScale.type, 1>;

  CK_DEVICE FactorReader(const GemmParams& p, const Work& work, u32 first_step, u32 warp)
      : p_(p), first_k_(first_step * C::kTileK + (C::kByWarps ? lane_index() % 4 * 64 : 0)) {
    if (!C::kHasWeightFactors) return;
#pragma unroll
    for (int line = 0; line < kOwnLines; ++line) {
      const u32 channel =
          channel_inside<B>(p, work, warp_line(warp, line / 2) + line % 2 * 8 + lane_index() / 4);
      scales_[line] = work.operands(p).b_scale(channel, 0);
      zeros_[line] = work.operands(p).b_zero(channel, 0);
      // Pinned, or the compiler works the addresses out again in every step.
      pin(scales_[line]);
      if (C::kBScale.zero_points) pin(zeros_[line]);
    }
  }

  CK_DEVICE void start(u32 steps) {
    if (!C::kHasWeightFactors) return;
    fetch(0);
    if (kNormalises) find_units(steps);
    asm volatile("" ::: "memory");  // or else the compiler starts the loads only at their use
  }

  CK_DEVICE void restore(Sums& sums) const {
#pragma unroll
    for (int i = 0; i < (kNormalises ? C::kBlocks * kBlockSums : 0); ++i) {
      const int block = i / kBlockSums, at = i % kBlockSums;
      sums[block][at] *=
          bit_cast<Sum>((254U << 23) - bit_cast<u32>(per_unit[block * 2 + at / 2 % 2]));
    }
  }

  CK_DEVICE void fetch(u32 step) {
    if (!C::kHasWeightFactors) return;
#pragma unroll
    for (int group = 0; group < kStageGroups; ++group) {
      const u32 k = min(first_k_ + step * C::kTileK + start_of(group), p_.k - 1);
      const auto k_step = static_cast<u32>(p_.b_scale.k_step);
      const u32 along = C::kBScale.scaling >= Scaling::group ? k / C::kBScale.size * k_step : 0;
#pragma unroll
      for (int line = 0; line < kOwnLines; ++line) {
        scale[line][group] = Factor::load_whole(advance<C::kBScale.type>(scales_[line], along));
        if (C::kBScale.zero_points)
          zero[line][group] = Factor::load_whole(advance<C::kBScale.type>(zeros_[line], along));
      }
    }
  }

  Factor scale[kOwnLines][kStageGroups], zero[kOwnLines][kStageGroups];
  float per_unit[kOwnLines];

 private:
  // by_warps.hpp has the order in which a lane takes its 64 weights of a panel.
  static CK_DEVICE u32 start_of(int group) {
    const u32 k = group * kGroupK;
    if (!C::kByWarps || kGroupK == 256) return k;
    return k / 256 * 256 + (k / 64 % 4 ^ lane_index() % 4) * 16;
  }

  // Four lanes share each line, and so the search for its largest scale.
  CK_DEVICE void find_units(u32 steps) {
    const u32 begin = first_k_ / C::kTileK * C::kTileK;
    const u32 last = (min(begin + steps * C::kTileK, p_.k) - 1) / C::kBScale.size;
    float largest[kOwnLines] = {};
    // A slice past the end of k reads the last scale too, and must not overflow with it.
    for (u32 first = min(begin / C::kBScale.size, last); first <= last; first += 32) {
#pragma unroll
      for (int i = 0; i < 8 * kOwnLines; ++i) {
        const i64 along = min(first + i % 8 * 4 + lane_index() % 4, last) * p_.b_scale.k_step;
        const Factor x = Factor::load_whole(advance<C::kBScale.type>(scales_[i / 8], along));
        largest[i / 8] = fmaxf(largest[i / 8], fabsf(x.get(0)));
      }
    }
#pragma unroll
    for (int line = 0; line < kOwnLines; ++line) {
      u32 exponent = bit_cast<u32>(largest[line]) >> 23;
      exponent = max(exponent, __shfl_xor_sync(~0U, exponent, 1));
      exponent = max(exponent, __shfl_xor_sync(~0U, exponent, 2));
      exponent = min(max(exponent, 20U), 240U);  // the unit and its inverse stay normal
      per_unit[line] = bit_cast<float>((254 + 14 - kWeightExponent - exponent) << 23);
    }
  }

  const GemmParams& p_;
  u32 first_k_;
  Global scales_[kOwnLines], zeros_[kOwnLines];
};

}  // namespace ck_jit::device::hopper

// gfx90a's 16-bit MFMAs take subnormal operands for 0. Times 2^10, every f16 under 64 is normal and
// exact, so operands are lifted by that, and the sums lowered at the end. A step in which the wave
// meets a larger f16, or a subnormal bf16, is multiplied by the f32 instruction instead.
#pragma once

#include "templates/gemm/tiled/wave_tile.hpp"

namespace ck_jit::device {

constexpr float kLift = kGuardsSubnormals && kLdsTypeA == Type::f16 ? 1024 : 1;
// Other quantised weights are normal as 16-bit floats, and often over 64.
constexpr bool kGuardsB = kBits<kB.type> == 16 ||
                          (kLift != 1 && (kB.type == Type::f8e5m2 || kB.type == Type::f8e5m2fnuz));
constexpr float kLiftB = kGuardsB ? kLift : 1;

// Watches the fragments of one step.
#ifndef CK_GUARDS_SUBNORMALS
struct SubnormalGuard {
  CK_DEVICE void lift(Fragments&, int) {}
  CK_DEVICE void settle(WaveTile&, Fragments&, const u8*, Lane, u32) {}
};
#else
class SubnormalGuard {
 public:
  CK_DEVICE void lift(Fragments& fragments, int which) {
    if (Fragments::is_b(which) && !kGuardsB) return;
    auto words = bit_cast<Words<4> >(fragments[which]);
#pragma unroll
    for (int i = 0; i < 4; ++i) words[i] = lifted(words[i]);
    fragments[which] = bit_cast<Fragments::Slices>(words);
  }

  // Called once all are lifted, while LDS still holds the step. If the 16-bit instruction would be
  // wrong, this multiplies in its place and leaves it zeros.
  CK_DEVICE void settle(WaveTile& tile, Fragments& fragments, const u8* lds, Lane lane, u32 step) {
    const bool unfit = kLift != 1 ? (seen_ & 0x7fff7fff) != 0
                                  : smaller(seen_ >> 16, seen_ & 0xffff) < kLeastNormalBf16;
    seen_ = kNothingSeen;
    if (__builtin_expect(__builtin_amdgcn_ballot_w64(unfit) != 0, 0)) {
      multiply_in_f32(tile, lds, lane, step);
      fragments = {};
    }
  }

 private:
  static constexpr u32 kNothingSeen = kLift != 1 ? 0 : ~0U;
  static constexpr u32 kLeastNormalBf16 = 0x80 * 2 - 1;  // as lifted() counts

  CK_DEVICE u32 lifted(u32 word) {
    if constexpr (kLift != 1) {
      using Pair = Vector<_Float16, 2>;
      const Pair pair = bit_cast<Pair>(word) * static_cast<_Float16>(kLift);
      // Times 0, an overflow leaves a NaN.
      seen_ = bit_cast<u32>(pair * Pair{} + bit_cast<Pair>(seen_));
      return bit_cast<u32>(pair);
    } else {
      // Doubling drops the sign, and subtracting 1 turns 0 into the largest code.
      using Pair = Vector<u16, 2>;
      const Pair codes = bit_cast<Pair>(word) * u16{2} - u16{1};
      seen_ = bit_cast<u32>(__builtin_elementwise_min(codes, bit_cast<Pair>(seen_)));
      return word;
    }
  }

  static CK_DEVICE void multiply_in_f32(WaveTile& tile, const u8* lds, Lane lane, u32 step) {
#pragma unroll 1
    for (u32 byte = 0; byte < kFragmentBytes; byte += 2) {
      float x[Fragments::kReads];
#pragma unroll
      for (int i = 0; i < Fragments::kReads; ++i) {
        const u8* element = lds + Fragments::offset(lane, step, i, 0) + byte;
        const Packed<kLdsTypeA, 1> run = {{*reinterpret_cast<const u16*>(element)}};
        x[i] = run.get(0) * (Fragments::is_b(i) ? kLiftB : kLift);
      }
#pragma unroll
      for (int i = 0; i < kFragmentsM * kFragmentsN; ++i) {
        auto& sums = tile.sums[i / kFragmentsN][i % kFragmentsN];
        sums = __builtin_amdgcn_mfma_f32_16x16x4f32(
            x[i % kFragmentsN], x[kFragmentsN + i / kFragmentsN], sums, 0, 0, 0);
      }
    }
  }

  u32 seen_ = kNothingSeen;
};
#endif

}  // namespace ck_jit::device

// gfx90a's 16-bit MFMAs take subnormal operands for 0. Times 2^10, every f16 under 64 is normal and
// exact, so operands are lifted by that, and the sums lowered at the end. A step in which the wave
// meets a larger f16, or a subnormal bf16, is multiplied by the f32 instruction instead.
#pragma once

#include "templates/gemm/tiled/tiling.hpp"

namespace ck_jit::device {

template <class C>
class SubnormalGuard<C, true> {
  using Mma = typename C::Mma;
  using Tile = typename Tiling<C>::Tile;
  using Lane = typename Tile::Lane;
  static constexpr float kLift = Mma::kTypeA == Type::f16 ? 1024 : 1;
  // Other quantised weights are normal as 16-bit floats, and often over 64.
  static constexpr bool kGuardsB =
      kBits<C::kB.type> == 16 ||
      (kLift != 1 && (C::kB.type == Type::f8e5m2 || C::kB.type == Type::f8e5m2fnuz));
  static constexpr float kLiftB = kGuardsB ? kLift : 1;

 public:
  static constexpr float kSumsLift = kLift * kLiftB;

  CK_DEVICE void lift(Step<C>& operands, int which) {
    if (Step<C>::is_b(which) && !kGuardsB) return;
    auto words = bit_cast<Words<4>>(operands[which]);
#pragma unroll
    for (int i = 0; i < 4; ++i) words[i] = lifted(words[i]);
    operands[which] = bit_cast<typename Mma::Fragment>(words);
  }

  // Called once all are lifted, while LDS still holds the step. If the 16-bit instruction would be
  // wrong, this multiplies in its place and leaves it zeros.
  CK_DEVICE void settle(Tile& tile, Step<C>& operands, u8* lds, Lane lane, u32 step) {
    const bool unfit = kLift != 1 ? (seen_ & 0x7fff7fff) != 0
                                  : smaller(seen_ >> 16, seen_ & 0xffff) < kLeastNormalBf16;
    seen_ = kNothingSeen;
    if (__builtin_expect(wave_any(unfit), 0)) {
      multiply_in_f32(tile, lds, lane, step);
      operands = {};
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

  static CK_DEVICE void multiply_in_f32(Tile& tile, u8* lds, Lane lane, u32 step) {
#pragma unroll 1
    for (u32 byte = 0; byte < Mma::kFragmentBytes; byte += 2) {
      // Otherwise LLVM 22 keeps a second set for this loop, and copies them on the usual path too.
      if constexpr (C::kSumsInAccumulators) tile.move_to_accumulators();
      float x[Step<C>::kReads];
#pragma unroll
      for (int i = 0; i < Step<C>::kReads; ++i) {
        const u8* element = Step<C>::address(lds, lane, step, i, 0) + byte;
        const Packed<Mma::kTypeA, 1> run = {{*reinterpret_cast<const u16*>(element)}};
        x[i] = run.get(0) * (Step<C>::is_b(i) ? kLiftB : kLift);
      }
#pragma unroll
      for (int i = 0; i < Tile::kFragmentsM * Tile::kFragmentsN; ++i) {
        auto& sums = tile.sums[i / Tile::kFragmentsN][i % Tile::kFragmentsN];
        sums = __builtin_amdgcn_mfma_f32_16x16x4f32(
            x[i % Tile::kFragmentsN], x[Tile::kFragmentsN + i / Tile::kFragmentsN], sums, 0, 0, 0);
      }
    }
  }

  u32 seen_ = kNothingSeen;
};

}  // namespace ck_jit::device

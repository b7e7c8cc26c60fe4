// A or B on its way from memory straight into a wave's operand registers.
#pragma once

#include "templates/gemm/tiled/side.hpp"
#include "templates/tile/factors.hpp"
#include "templates/tile/register_tile.hpp"

namespace ck_jit::device {

// A wave's turn is kTileK deep, and made of passes. In a pass, a lane takes a run of kRun
// neighbours along k from one line of each fragment. The registers hold a whole turn.
template <class C>
struct Turn {
  static constexpr u32 kPassDepth = C::kRun * C::Mma::kLaneGroups;
  static constexpr int kPasses = C::kTileK / kPassDepth, kSteps = kPassDepth / C::Mma::kStepDepth;
  // Over a stretch, no scale or zero point changes.
  static constexpr int kStretches = C::kTileK / C::kScaleDepth;
  static constexpr int kStretchPasses = kPasses / kStretches;
  static constexpr bool kMayBePartial = C::kK == kDynamic || C::kK % C::kTileK != 0;

  static constexpr bool starts_stretch(int pass) { return pass % kStretchPasses == 0; }
  static constexpr bool ends_stretch(int pass) { return starts_stretch(pass + 1); }
};

// All of a lane's sums in a fragment share the line that it loads of the near operand. So the near
// one is that which has a scale for each line: B if kSwapped.
template <class C, bool IsB>
class OperandStream {
  using Mma = typename C::Mma;
  using S = Side<C, IsB>;
  using T = Turn<C>;
  using Run = Packed<S::kType, C::kRun>;
  static constexpr bool kNear = IsB == C::kSwapped;
  static constexpr ScaleKind kScale = IsB ? C::kBScale : C::kAScale;
  static constexpr bool kScales = kScale.scales_sums();
  // A folded scale belongs to the lane's own run.
  using Folded = Microscales<kScale.type, kScale.folded ? ceil_div(C::kRun, kScale.size) : 1>;

  static constexpr u32 kLines = kNear ? Mma::kRows : Mma::kColumns;  // of a fragment
  static constexpr int kFragments = (IsB ? C::kTileN : C::kTileM) / kLines;
  // Far columns lie within one block of scales, unless a gated B's up half is elsewhere.
  static constexpr bool kInOneBlock = IsB && !kNear && kScale.scaling == Scaling::block;
  static constexpr bool kHalvesAlign = C::kN % kLines == 0 && S::kHalfLines % kLines == 0;
  static constexpr int kSumsToFactor =
      kNear || (kInOneBlock && (!C::kGated || kHalvesAlign)) ? Mma::kLaneSums : 1;
  static constexpr int kFactors =
      kInOneBlock && !C::kGated ? 1 : kFragments * Mma::kLaneSums / kSumsToFactor;

 public:
  using Operands = Fragments<Mma, kFragments>;

  CK_DEVICE OperandStream(const GemmOperands<C>& gemm, S side, const u8* tables)
      : gemm_(gemm), tables_(tables) {
    const u32 lane = thread_index() % Mma::kWaveLanes;
    const i64 ld = IsB ? gemm.p.b.ld : gemm.p.a.ld;
    const auto ld_bytes = static_cast<u32>(ld * kBits<S::kType> / 8);
    base_ = advance<S::kType>(IsB ? gemm.b() : gemm.a(), side.base_line() * ld);
#pragma unroll
    for (int i = 0; i < kFragments; ++i) {
      const u32 within = kNear ? Mma::row(lane) : Mma::column_read(lane);
      const u32 line =
          S::stored(gemm, hide_range(side.channel(i * kLines + within))) - side.base_line();
      offsets_[i] = line * ld_bytes + own_depth() * kBits<S::kType> / 8;
      if constexpr (kScale.folded)
        folded_offsets_[i] = scale_offset(side.first + line, own_depth());
    }
#pragma unroll
    for (int i = 0; i < (kScales || kScale.zero_points ? kFactors : 0); ++i) {
      const int fragment = i * kSumsToFactor / Mma::kLaneSums;
      const u32 within = kNear               ? Mma::row(lane)
                         : kSumsToFactor > 1 ? 0
                                             : Mma::column_summed(lane, i % Mma::kLaneSums);
      const u32 channel = side.channel(fragment * kLines + within);
      factor_offsets_[i] = scale_offset(channel, 0);
    }
  }

  // Starts loading a pass of the turn at k, with the zero points of the stretch that it starts and
  // the scales of the one that it ends. In a `Partial` turn, a run that would cross the end of k
  // moves back to end there.
  template <bool Partial>
  CK_DEVICE void load(int pass, u32 k) {
    const int stretch = pass / T::kStretchPasses;
    const u32 at = smaller(k + stretch * C::kScaleDepth, Partial ? gemm_.k() - 1 : ~0U);
    if (kScale.zero_points && T::starts_stretch(pass))
      load_factors(gemm_.b_zero(0, at), zeros_[stretch]);
    if (kScales && T::ends_stretch(pass))
      load_factors(gemm_.template scale<IsB>(0, at), scales_[stretch]);

    const u32 back = Partial ? moved_back_in(pass, k) : 0;
    if constexpr (kScale.folded) load_folded<Partial>(pass, k + pass * T::kPassDepth, back);
    const Global start = advance<S::kType>(base_, i64{k} - back) + pass * kPassBytes;
#pragma unroll
    for (int i = 0; i < kFragments; ++i) {
      // Hidden from the optimiser, the offset stays 32 bits wide beside a scalar base.
      CK_IN_REGISTER(offsets_[i]);
      CK_TRACE(operand_read, start + offsets_[i], Run::kBytes);
      runs_[pass][i] = Run::load_whole(start + offsets_[i]);
    }
  }

  // Zeroes what the runs of a partial turn repeat.
  CK_DEVICE void erase_repeats(u32 k) {
    constexpr bool kWholeRuns = C::kK % C::kRun == 0;
#pragma unroll
    for (int n = 0; n < T::kPasses * Run::kWords; ++n) {
      const int pass = n / Run::kWords, word = n % Run::kWords;
      const i32 back = static_cast<i32>(moved_back_in(pass, k));
      const i32 bits = kWholeRuns ? back * 32 : hide_range(back * kBits<S::kType> - 32 * word);
      const u32 kept = bits >= 32 ? 0 : kWholeRuns ? ~0U : ~0U << larger(bits, 0);
#pragma unroll
      for (int i = 0; i < kFragments; ++i) runs_[pass][i].words[word] &= kept;
    }
  }

  // A pass in the instruction's type.
  CK_DEVICE void convert_pass(int pass, Operands (&steps)[T::kSteps]) {
    constexpr Type kTo = kNear ? Mma::kTypeA : Mma::kTypeB;
#pragma unroll
    for (int i = 0; i < kFragments; ++i) {
      // Or the compiler would start converting a later pass early, and wait for its loads.
      Run run = runs_[pass][i];
#pragma unroll
      for (int n = 0; n < (kTo != S::kType ? Run::kWords : 0); ++n) {
        u32 word = run.words[n];
        CK_USED_FROM_HERE(word);
        run.words[n] = word;
      }
      Packed<kTo, C::kRun> wide;
      if constexpr (kScale.zero_points) {
        static_assert(kNear);
        if (T::starts_stretch(pass)) {
          auto zero = zeros_[pass / T::kStretchPasses][i];
          zero.use_from_here();
          zero_[i] = zero.get();
        }
        wide = convert<kTo, kScale.type>(run, zero_[i]);
      } else if constexpr (kScale.folded) {
        Folded scales = folded_[pass][i];
#pragma unroll
        for (auto& part : scales.parts) part.use_from_here();
        wide = scales.template apply<kTo>(run, [&](Factor<kScale.type> scale) CK_INLINE {
          if constexpr (!C::kHasTables) return Fp4Table<kTo>::of(scale.get());
          return bit_cast<Fp4Table<kTo>>(
              read_lds<Words<4>>(tables_ + scale.bits * sizeof(Fp4Table<kTo>)));
        });
      } else {
        wide = convert<kTo>(run);
      }
      const auto cut = bit_cast<Fragments<Mma, T::kSteps>>(wide);
#pragma unroll
      for (int step = 0; step < T::kSteps; ++step) steps[step].fragments[i] = cut.fragments[step];
    }
  }

  // The scale of one of the lane's sums in a fragment.
  CK_DEVICE float scale(int stretch, int fragment, int sum) const {
    const int i = (fragment * Mma::kLaneSums + sum) / kSumsToFactor % kFactors;
    return kScales ? scales_[stretch][i].get() : 1;
  }

 private:
  static constexpr int kPassBytes = T::kPassDepth * kBits<S::kType> / 8;

  static CK_DEVICE u32 own_depth() {
    return Mma::group(thread_index() % Mma::kWaveLanes) % Mma::kLaneGroups * C::kRun;
  }

  CK_DEVICE u32 scale_offset(u32 channel, u32 k) const {
    return gemm_.template scale_at<IsB>(0, channel, k) - gemm_.template scale_at<IsB>(0, 0, 0);
  }

  // Each part has the scale of its last element: one that was moved back may start a group early.
  template <bool Partial>
  CK_DEVICE void load_folded(int pass, u32 k, u32 back) {
    constexpr u32 kPart = C::kRun / Folded::kParts;
#pragma unroll
    for (u32 part = 0; part < Folded::kParts; ++part) {
      const u32 last = k + own_depth() + (part + 1) * kPart - 1 - back;
      const Global first = Partial
                               ? gemm_.template scale<IsB>(0, last) - scale_offset(0, own_depth())
                               : gemm_.template scale<IsB>(0, k + part * kPart);
#pragma unroll
      for (int i = 0; i < kFragments; ++i) {
        CK_IN_REGISTER(folded_offsets_[i]);
        folded_[pass][i].parts[part].load(first + folded_offsets_[i]);
      }
    }
  }

  CK_DEVICE void load_factors(Global first, Factor<kScale.type> (&factors)[kFactors]) {
#pragma unroll
    for (int i = 0; i < kFactors; ++i) {
      CK_IN_REGISTER(factor_offsets_[i]);
      factors[i].load(first + factor_offsets_[i]);
    }
  }

  CK_DEVICE u32 moved_back_in(int pass, u32 k) const {
    return moved_back(k + pass * T::kPassDepth + own_depth(), C::kRun, gemm_.k());
  }

  const GemmOperands<C>& gemm_;
  const u8* tables_;
  Global base_;
  u32 offsets_[kFragments], factor_offsets_[kFactors], folded_offsets_[kFragments];
  Folded folded_[T::kPasses][kFragments];
  Run runs_[T::kPasses][kFragments];
  Factor<kScale.type> scales_[T::kStretches][kFactors], zeros_[T::kStretches][kFactors];
  float zero_[kFragments];  // of the stretch that is being multiplied
};

}  // namespace ck_jit::device

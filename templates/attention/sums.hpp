// A pass's results: for each own token, the sum over all tiles of the other side's heads or values,
// each times its weight.
#pragma once

#include "templates/attention/lanes.hpp"
#include "templates/attention/tokens.hpp"

namespace ck_jit::device::attention {

#ifdef CK_HAS_PACK_BF16
template <class C>
constexpr bool kTruncates = false;
#else
// Rounding a tie away from zero takes one instruction, and to even five.
template <class C>
constexpr bool kTruncates = C::Mma::kTypeA == Type::bf16;
#endif

// Scores as the first operand of the next product.
template <class C>
using Weights = ChainedOperand<typename Scores<C>::Tile, typename Scores<C>::Tile, kTruncates<C>>;

template <class C>
CK_DEVICE Weights<C> rounded(Scores<C> weights) {
  if constexpr (kTruncates<C>) {
    weights.map([](float x, At) CK_INLINE { return bit_cast<float>(bit_cast<u32>(x) + 0x8000); });
  }
  return Weights<C>(weights);
}

// In panels of columns, each of which the waves that share rows divide among them.
template <class C, int Which>
class WeightedSums {
  using Mma = typename C::Mma;

 public:
  static constexpr u32 kWidth = width_of<C>(Which);
  static constexpr u32 kPanelWidth = Which == kHeads ? C::kHeadPanel : C::kValuePanel;
  static constexpr u32 kWaveWidth = kPanelWidth / C::kWavesN;
  static constexpr int kPanels = ceil_div(kWidth, kPanelWidth);
  using Panel = RegisterTile<Mma, C::kWaveRows, kWaveWidth, C::kWavesN>;

  Panel panels[kPanels];

  static CK_DEVICE u32 first_column() { return Scores<C>::lane().wave_n * kWaveWidth; }

  CK_DEVICE void scale(const ByRow<C>& factors) {
#pragma unroll
    for (Panel& panel : panels) {
      panel.map([&](float x, At at) CK_INLINE { return x * factors[at.slot]; });
    }
  }

  // One of the lane's rows, times the factor. A factor of 0 gives zeros, whatever the sums are. The
  // whole wave calls it.
  template <Type T>
  CK_DEVICE void write_row(int slot, bool exists, float factor, Global row,
                           i64 column_stride) const {
    constexpr u32 kRun =
        run_length<C>(kWidth, Mma::kLanes == Lanes::interleaved ? 1 : Mma::kLaneSums);
    constexpr bool kWidens = Mma::kPairsRows && kBits<T> == 16 && run_length<C>(kWidth, 8) == 8;
    constexpr int kWidened = kWidens ? Panel::kFragmentsN / 4 * 4 : 0;
    const u32 lane = thread_index() % Mma::kWaveLanes;
    const auto run = [&](int panel, int fragment, int sum) CK_INLINE {
      float values[kRun];
#pragma unroll
      for (u32 i = 0; i < kRun; ++i)
        values[i] = panels[panel].sums[slot][fragment][sum + i] * factor;
      auto packed = Packed<T, kRun>::of(values);
#pragma unroll
      for (int i = 0; i < packed.kWords; ++i) packed.words[i] = factor == 0 ? 0 : packed.words[i];
      return packed;
    };
    const auto write = [&](int panel, u32 in_wave, auto packed) CK_INLINE {
      const u32 column = panel * kPanelWidth + first_column() + in_wave;
      if ((panel + 1) * kPanelWidth <= kWidth || column < kWidth) {
        packed.store_whole(row + column * (C::kGeneric ? column_stride : i64{kBits<T> / 8}));
      }
    };

    if constexpr (kWidened > 0) {
#pragma unroll
      for (int n = 0; n < kPanels * kWidened; n += 4) {
        const int panel = n / kWidened, first = n % kWidened;
        Packed<T, 8> wide;
#pragma unroll
        for (int i = 0; i < 4; ++i) wide.words[i] = run(panel, first + i, 0).words[0];
        transpose_among_four(wide.words);
        if (exists) write(panel, (first + lane % 4) * Mma::kColumns, wide);
      }
    }
    if (!exists) return;
#pragma unroll
    for (int n = 0; n < kPanels * Panel::kFragmentsN * Mma::kLaneSums; n += kRun) {
      const int sum = n % Mma::kLaneSums, fragment = n / Mma::kLaneSums % Panel::kFragmentsN;
      const int panel = n / Mma::kLaneSums / Panel::kFragmentsN;
      if (fragment < kWidened) continue;
      write(panel, fragment * Mma::kColumns + Mma::column_summed(lane, sum),
            run(panel, fragment, sum));
    }
  }
};

// A pass uses those that it is_summed().
template <class C>
struct Sums {
  WeightedSums<C, kHeads> heads;
  WeightedSums<C, kValues> values;

  template <int Which>
  CK_DEVICE WeightedSums<C, Which>& part() {
    if constexpr (Which == kHeads) {
      return heads;
    } else {
      return values;
    }
  }
};

}  // namespace ck_jit::device::attention

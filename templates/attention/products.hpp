// The two kinds of product in attention. Each takes the other side's tile from LDS in panels of
// columns, so that a head of any size fits.
#pragma once

#include "templates/attention/fragments.hpp"
#include "templates/attention/lanes.hpp"
#include "templates/attention/views.hpp"

namespace ck_jit::device::attention {

template <bool Condition, class IfTrue, class IfFalse>
struct Choose {
  using Type = IfTrue;
};
template <class IfTrue, class IfFalse>
struct Choose<false, IfTrue, IfFalse> {
  using Type = IfFalse;
};

// Each own token times each of a tile's, along heads of Width elements. The own ones stay in
// registers if C::kHolds, and else come through LDS with each panel.
template <class C, u32 Width>
class DotProducts {
  using Mma = typename C::Mma;
  using Tile = typename Scores<C>::Tile;
  static constexpr u32 kDepth = C::kDepth, kSteps = ceil_div(Width, Mma::kStepDepth);
  static constexpr u32 kPanelSteps = kDepth / Mma::kStepDepth;

  using OtherView =
      HeadView<C, C::kKvType, Width, kDepth, OtherTokens<C>, AsStored, C::kSplitCache>;
  using OwnView = HeadView<C, C::kType, Width, kDepth, OwnTokens<C>, AsStored, false,
                           Width % Mma::kStepDepth != 0>;
  using OtherLds = LdsTile<Mma::kTypeB, C::kTokens, kDepth>;
  using OwnLds = LdsTile<Mma::kTypeA, C::kRows, kDepth, 0, C::kHolds ? 0 : OtherLds::kEnd>;
  using OwnReader = FragmentReader<typename Scores<C>::Placed, OwnLds, false>;
  static_assert(OtherLds::kEnd <= C::kBufferBytes &&
                OwnLds::kEnd <= (C::kHolds ? C::kLdsBytes : C::kBufferBytes));

 public:
  static constexpr int kPanels = ceil_div(Width, kDepth);

  CK_DEVICE DotProducts(const Params& p, const Block<C>& block, const TensorRef& own,
                        const TensorRef& other)
      : own_({own, block}, 0, {}), other_({p, other, block.sequence}, p.k_chunk, {}) {}

  // Needs all of LDS.
  CK_DEVICE void start([[maybe_unused]] u8* lds) {
    if constexpr (C::kHolds) {
      own_.aim(lds);
      own_.load_global(0);
      for_each_index<0, kPanels>([&](auto index) CK_INLINE {
        constexpr u32 kPanel = decltype(index)::value;
        own_.store_lds();
        if (kPanel + 1 < kPanels) own_.load_global((kPanel + 1) * kDepth);
        sync_block();
        const OwnReader read(lds);
#pragma unroll
        for (u32 step = 0; step < steps_of(kPanel); ++step) {
          held_[kPanel * kPanelSteps + step] = read(step);
        }
        sync_block();
      });
    }
  }

  CK_DEVICE void load(const attention::Tile<C>& tile, u32 panel) {
    other_.view().tokens.tile = tile;
    other_.load_global(panel * kDepth);
    if (!C::kHolds) own_.load_global(panel * kDepth);
  }

  CK_DEVICE void store(u8* buffer) {
    other_.aim(buffer), other_.store_lds();
    if (!C::kHolds) own_.aim(buffer), own_.store_lds();
  }

  template <u32 Panel>
  CK_DEVICE void multiply(u8* buffer, Scores<C>& scores) const {
    // Without matrix instructions a step is long, and a loop of them compiles much faster.
    constexpr u32 kUnrolled = Mma::kLanes == Lanes::alone && !C::kHolds ? 1 : kPanelSteps;
    [[maybe_unused]] const OwnReader own(buffer);
    const FragmentReader<Tile, OtherLds, true> other(buffer);
#pragma unroll kUnrolled
    for (u32 step = 0; step < steps_of(Panel); ++step) {
      if constexpr (C::kHolds) {
        scores.mma(held_[Panel * kPanelSteps + step], other(step));
      } else {
        scores.mma(own(step), other(step));
      }
      finish_step<Tile>(scores);
    }
  }

 private:
  static constexpr u32 steps_of(u32 panel) {
    return smaller(kPanelSteps, kSteps - panel * kPanelSteps);
  }

  Stager<OwnView, OwnLds, C::kThreads> own_;
  Stager<OtherView, OtherLds, C::kThreads> other_;
  typename Tile::A held_[C::kHolds ? kSteps : 1];
};

// For each own token, the sum over all tiles of the other side's heads, each times its weight.
template <class C, u32 Width, u32 PanelWidth>
class WeightedSums {
  using Mma = typename C::Mma;
  using Tile = RegisterTile<Mma, C::kWaveRows, PanelWidth / C::kWavesN, C::kWavesN>;

#ifdef CK_HAS_PACK_BF16
  static constexpr bool kTruncates = false;
#else
  // Rounding a tie away from zero takes one instruction, and to even five.
  static constexpr bool kTruncates = Mma::kTypeA == Type::bf16;
#endif
  using Weights = ChainedOperand<Tile, typename Scores<C>::Tile, kTruncates>;
  using HeldOrder = decltype(Weights::order);

  static constexpr bool kHasTokenRuns = C::kSplitCache && !C::kGeneric;
  static constexpr u32 kBytes = kBits<Mma::kTypeB> / 8;
  using Placing =
      Transposed<Mma::kLaneGroups, HeldOrder::kRunBytes / kBytes, Mma::Order::kRunBytes / kBytes>;
  using View = typename Choose<
      kHasTokenRuns, TokenRunView<C>,
      HeadView<C, C::kKvType, Width, PanelWidth, OtherTokens<C>, Placing, false>>::Type;
  using Order = typename Choose<kHasTokenRuns, HeldOrder, typename Mma::Order>::Type;
  using Lds = LdsTileFor<View, Mma::kTypeB, PanelWidth, C::kTokens>;
  static_assert(Lds::kEnd <= C::kBufferBytes);

 public:
  static constexpr int kPanels = ceil_div(Width, PanelWidth);

  CK_DEVICE WeightedSums(const Params& p, const Block<C>& block, const TensorRef& other)
      : other_({p, other, block.sequence}, 0, {}) {}

  CK_DEVICE void start(u8* /*lds*/) {}

  CK_DEVICE void load(const attention::Tile<C>& tile, u32 panel) {
    other_.view().tokens.tile = tile;
    other_.load_global(panel * PanelWidth);
  }

  CK_DEVICE void store(u8* buffer) { other_.aim(buffer), other_.store_lds(); }

  static CK_DEVICE Weights rounded(Scores<C> weights) {
    if constexpr (kTruncates) {
      weights.map([](float x, At) CK_INLINE { return bit_cast<float>(bit_cast<u32>(x) + 0x8000); });
    }
    return Weights(weights);
  }

  template <u32 Panel>
  CK_DEVICE void multiply(u8* buffer, const Weights& weights) {
    const FragmentReader<Tile, Lds, true, Order> other(buffer);
#pragma unroll
    for (u32 step = 0; step < Weights::kSteps; ++step) {
      panels_[Panel].mma(weights[step], other(step));
      finish_step(panels_[Panel]);
    }
  }

  CK_DEVICE void scale(const ByRow<C>& factors) {
#pragma unroll
    for (Tile& panel : panels_) {
      panel.map([&](float x, At at) CK_INLINE { return x * factors[at.slot]; });
    }
  }

  // One of the lane's rows, times the factor. A factor of 0 gives zeros, whatever the sums are.
  template <Type T>
  CK_DEVICE void write_row(int slot, float factor, Global row, i64 column_stride) const {
    constexpr u32 kRun =
        run_length<C>(Width, Mma::kLanes == Lanes::interleaved ? 1 : Mma::kLaneSums);
    const typename Tile::Lane lane;
#pragma unroll
    for (int n = 0; n < kPanels * Tile::kFragmentsN * Mma::kLaneSums; n += kRun) {
      const int sum = n % Mma::kLaneSums, fragment = n / Mma::kLaneSums % Tile::kFragmentsN;
      const int panel = n / Mma::kLaneSums / Tile::kFragmentsN;
      float values[kRun];
#pragma unroll
      for (u32 i = 0; i < kRun; ++i) {
        values[i] = factor == 0 ? 0 : panels_[panel].sums[slot][fragment][sum + i] * factor;
      }
      const u32 column = panel * PanelWidth + lane.first_column() + fragment * Mma::kColumns +
                         Mma::column_summed(lane.index, sum);
      if ((panel + 1) * PanelWidth <= Width || column < Width) {
        Packed<T, kRun>::of(values).store_whole(
            row + column * (C::kGeneric ? column_stride : i64{kBits<T> / 8}));
      }
    }
  }

 private:
  Stager<View, Lds, C::kThreads> other_;
  Tile panels_[kPanels];
};

}  // namespace ck_jit::device::attention

// The two kinds of product in attention. Each takes the other side's tile from LDS in panels of
// columns, so that a head of any size fits.
#pragma once

#include "templates/attention/staged/fragments.hpp"
#include "templates/attention/staged/views.hpp"
#include "templates/attention/sums.hpp"

namespace ck_jit::device::attention {

// Each own token times each of a tile's, along one part. The own ones stay in
// registers if C::kHolds, and else come through LDS with each panel.
template <class C, int Which>
class DotProducts {
  static constexpr u32 kWidth = width_of<C>(Which);
  using Mma = typename C::Mma;
  using Tile = typename Scores<C>::Tile;
  static constexpr u32 kDepth = C::kDepth, kSteps = ceil_div(kWidth, Mma::kStepDepth);
  static constexpr u32 kPanelSteps = kDepth / Mma::kStepDepth;

 public:
  static constexpr int kPanels = ceil_div(kWidth, kDepth);
  using OtherLds = LdsTile<Mma::kTypeB, C::kTokens, kDepth>;

 private:
  using OtherView =
      HeadView<C, C::kKvType, kWidth, kDepth, OtherTokens<C>, AsStored, C::kSplitCache>;
  using OwnView = HeadView<C, C::kType, kWidth, kDepth, OwnTokens<C>, AsStored, false,
                           kWidth % Mma::kStepDepth != 0>;
  using OwnLds = LdsTile<Mma::kTypeA, C::kRows, kDepth, 0, C::kHolds ? 0 : OtherLds::kEnd>;
  using OwnReader = FragmentReader<typename Scores<C>::Placed, OwnLds, false>;
  static_assert(OtherLds::kEnd <= C::kBufferBytes &&
                OwnLds::kEnd <= (C::kHolds ? C::kLdsBytes : C::kBufferBytes));

 public:
  CK_DEVICE DotProducts(const Params& p, const Block<C>& block)
      : own_({tensor_of(p, C::kOwnsKeys, Which), block}, 0, {}),
        other_({p, tensor_of(p, !C::kOwnsKeys, Which), block.sequence}, p.k_chunk, {}) {}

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
    if (!C::kKeepsKeys) other_.load_global(panel * kDepth);
    if (!C::kHolds) own_.load_global(panel * kDepth);
  }

  CK_DEVICE void store(u8* buffer) {
    if (!C::kKeepsKeys) other_.aim(buffer), other_.store_lds();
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

// Adds a tile's part, times its weights, to the sums.
template <class C, int Which>
class SumProducts {
  using Mma = typename C::Mma;
  using Results = WeightedSums<C, Which>;
  using Tile = typename Results::Panel;
  using HeldOrder = decltype(Weights<C>::order);
  static constexpr u32 kWidth = Results::kWidth, kPanelWidth = Results::kPanelWidth;

  static constexpr bool kHasTokenRuns = C::kSplitCache && !C::kGeneric;
  static constexpr u32 kBytes = kBits<Mma::kTypeB> / 8;

 public:
  using Placing =
      Transposed<Mma::kLaneGroups, HeldOrder::kRunBytes / kBytes, Mma::Order::kRunBytes / kBytes>;
  using View = Choose<kHasTokenRuns, TokenRunView<C>,
                      HeadView<C, C::kKvType, kWidth, kPanelWidth, OtherTokens<C>, Placing, false>>;
  using Order = Choose<kHasTokenRuns, HeldOrder, typename Mma::Order>;
  using Lds = LdsTileFor<View, Mma::kTypeB, kPanelWidth, C::kTokens>;
  static_assert(Lds::kEnd <= C::kBufferBytes);

  static constexpr int kPanels = Results::kPanels;

  CK_DEVICE SumProducts(const Params& p, const Block<C>& block)
      : other_({p, tensor_of(p, !C::kOwnsKeys, Which), block.sequence}, 0, {}) {}

  CK_DEVICE void start(u8* /*lds*/) {}

  CK_DEVICE void load(const attention::Tile<C>& tile, u32 panel) {
    other_.view().tokens.tile = tile;
    other_.load_global(panel * kPanelWidth);
  }

  CK_DEVICE void store(u8* buffer) { other_.aim(buffer), other_.store_lds(); }

  template <u32 Panel>
  CK_DEVICE void multiply(u8* buffer, const Weights<C>& weights, Results& sums) const {
    const FragmentReader<Tile, Lds, true, Order> other(buffer);
#pragma unroll
    for (u32 step = 0; step < Weights<C>::kSteps; ++step) {
      sums.panels[Panel].mma(weights[step], other(step));
      finish_step(sums.panels[Panel]);
    }
  }

 private:
  Stager<View, Lds, C::kThreads> other_;
};

}  // namespace ck_jit::device::attention

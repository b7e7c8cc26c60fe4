// The forward pass: a workgroup's queries meet their keys tile by tile, under a running softmax.
#pragma once

#include "templates/attention/pipeline.hpp"
#include "templates/attention/products.hpp"
#include "templates/attention/scorer.hpp"

namespace ck_jit::device::attention {

template <class C>
class RunningSoftmax {
  using S = Scores<C>;
  // In powers of two: how far a score may pass its row's top before the sums are scaled anew, and
  // the weight of that top, which keeps small weights normal in f16.
  static constexpr float kSlack = 4, kLift = C::Mma::kTypeA == Type::f16 ? 11 : 0;

 public:
  struct Result {
    float factor, lse;
  };

  // The scores are still to be multiplied by `scale`.
  CK_DEVICE explicit RunningSoftmax(float scale) : scale_(scale) {
    S::each_slot([&](int slot) CK_INLINE { top_[slot] = -infinity(), total_[slot] = 0; });
  }

  // Turns scores into weights, and scales the sums of earlier ones to fit.
  template <class Sums>
  CK_DEVICE void weigh(S& s, Sums& sums) {
    const float to_power = scale_ * kLog2e;
    const ByRow<C> tile_top = row_reduce<Max, typename S::Tile>(s);
    const auto rises = [&](int slot)
                           CK_INLINE { return (tile_top[slot] - top_[slot]) * to_power > kSlack; };
    bool any_rises = false;
    S::each_slot([&](int slot) CK_INLINE { any_rises |= rises(slot); });
    if (wave_any(any_rises)) {
      ByRow<C> fade;
      S::each_slot([&](int slot) CK_INLINE {
        fade[slot] = rises(slot) ? flushed_exp2((top_[slot] - tile_top[slot]) * to_power) : 1;
        top_[slot] = rises(slot) ? tile_top[slot] : top_[slot];
        total_[slot] *= fade[slot];
      });
      sums.scale(fade);
    }
    // The top is taken off first, as a mask of the lowest float would overflow in the product.
    S::each([&](Cell at) CK_INLINE {
      const float top = top_[at.slot] == -infinity() ? 0 : top_[at.slot];
      const float weight = flushed_exp2(multiply_add(s[at] - top, to_power, kLift));
      total_[at.slot] += weight;
      s.set(at, weight);
    });
  }

  // The whole wave calls it. A sink of -inf is none.
  CK_DEVICE Result finish(int slot, float sink) const {
    constexpr float kUnit = 1.0F / (1 << static_cast<int>(kLift));
    const float top = top_[slot] * scale_;
    const float ratio = sink == -infinity() ? 0 : math::exp(-math::abs(top - sink));
    const float share = (top >= sink ? 1 : ratio) * kUnit;
    const float total =
        S::template across_row<Add>(total_[slot]) * share + (top >= sink ? ratio : 1);
    if (total == 0) return {0, -infinity()};
    return {share / total, multiply_add(fast_log2(total), kLn2, max_number(top, sink))};
  }

 private:
  float scale_;
  ByRow<C> top_, total_;  // each lane has its own part of the total
};

template <class C>
CK_DEVICE void forward(const Params& p) {
  using S = Scores<C>;
  using Keys = DotProducts<C, C::kHeadDim>;
  using Values = WeightedSums<C, C::kValueDim, C::kValuePanel>;
  CK_LDS(lds, C::kLdsBytes);
  const Block<C> block(p);
  if (block.rows == 0) return;

  const Scorer<C> scorer(p, block);
  RunningSoftmax<C> softmax(scorer.kScales ? 1 : scorer.scale);
  Keys keys(p, block, p.q, p.k);
  Values values(p, block, p.v);
  if (Walk<C> walk(p, block); !walk.is_empty()) {
    Pipeline<C, Keys, Values> pipeline(lds, walk, keys, values);
    for (; pipeline.tile().exists; pipeline.advance()) {
      const Tile<C>& tile = pipeline.tile();
      const Hidden<C> hidden = scorer.hidden(tile);
      const bool active = hidden.leaves_any();
      S s;
      pipeline.template run<0>(active, s);
      if (active) {
        scorer.apply(tile, hidden, s);
        softmax.weigh(s, values);
        S::each([&](Cell at) CK_INLINE { s.set(at, scorer.is_dropped(tile, at) ? 0 : s[at]); });
      }
      pipeline.template run<1>(active, Values::rounded(s));
    }
  }

  float factor = C::kDropout ? p.kept_scale : 1;
  if (C::kKvType != C::kType) factor *= read_scale(p.v_scale, block.kv_head);
  S::each_slot([&](int slot) CK_INLINE {
    const Token token = block.token(S::row(slot));
    const bool has_sink = p.sinks != 0 && block.split == 0;
    const auto result = softmax.finish(
        slot, has_sink ? load_constant<float>(p.sinks + 4 * u64{token.head}) : -infinity());
    if (S::row(slot) >= block.rows) return;
    if (C::kSplits && p.splits > 1) {
      const Global row = block.address(p.parts[0], token) + block.split * p.part_stride;
      values.template write_row<Type::f32>(slot, result.factor * factor, row, 4);
      const Global lse = block.address(p.part_lses[0], token) + block.split * p.part_lse_stride;
      if (S::leads_row()) store(lse, result.lse);
    } else {
      values.template write_row<C::kType>(slot, result.factor * factor, block.address(p.out, token),
                                          p.out.column);
      if (S::leads_row() && p.lse.address != 0) store(block.address(p.lse, token), result.lse);
    }
  });
}

}  // namespace ck_jit::device::attention

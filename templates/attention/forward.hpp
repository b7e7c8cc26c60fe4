// The forward pass: a workgroup's queries meet their keys tile by tile, under a running softmax.
// A feed brings the tiles and multiplies them; feed.hpp describes one.
#pragma once

#include "templates/attention/scorer.hpp"
#include "templates/attention/sums.hpp"

namespace ck_jit::device::attention {

template <class C>
class RunningSoftmax {
  using S = Scores<C>;
  // In powers of two: how far a score may pass its row's top before the sums are scaled anew, and
  // the weight of that top, which keeps small weights normal in f16.
  static constexpr float kSlack = 4, kLift = C::Mma::kTypeA == Type::f16 ? 11 : 0;
  // Up to here a top is taken off by the scale's own multiply-add, and no digits are lost.
  static constexpr float kNear = 256;

 public:
  struct Result {
    float factor, lse;
  };

  // What the sums of earlier weights must be multiplied by.
  struct Fade {
    bool is_needed = false;
    ByRow<C> factors;
  };

  // The scores are still to be multiplied by `scale`.
  CK_DEVICE explicit RunningSoftmax(float scale) : scale_(scale) {
    S::each_slot([&](int slot) CK_INLINE { top_[slot] = -infinity(), total_[slot] = 0; });
  }

  // Turns scores into weights.
  CK_DEVICE Fade weigh(S& s) {
    // In two chains, each of which hides the other's latency.
    ByRow<C> highest = top_, of_odd = top_;
    S::each([&](Cell at) CK_INLINE {
      float& chain = (at.fragment % 2 == 0 ? highest : of_odd)[at.slot];
      chain = max_number(chain, s[at]);
    });
    bool any_rises = false;
    S::each_slot([&](int slot) CK_INLINE {
      highest[slot] = max_number(highest[slot], of_odd[slot]);
      any_rises |= rises(slot, highest[slot]);
    });
    Fade fade = {wave_any(any_rises), highest};
    if (CK_RARELY(fade.is_needed)) {
      bool any_far = false;
      S::each_slot([&](int slot) CK_INLINE {
        fade.factors[slot] = raise(slot, S::template across_row<Max>(highest[slot]));
        any_far |= far_top(slot) != 0;
      });
      has_far_top_ = wave_any(any_far);
    }
    ByRow<C> rest = top_;
    if (CK_RARELY(has_far_top_)) {
      keep_branch();
      S::each([&](Cell at) CK_INLINE { s.set(at, s[at] - far_top(at.slot)); });
      S::each_slot([&](int slot) CK_INLINE { rest[slot] -= far_top(slot); });
    }
    S::each([&](Cell at) CK_INLINE {
      // A row that has seen no key needs some finite offset.
      const float offset = -max_number(multiply_add(rest[at.slot], to_power(), -kLift), -2 * kNear);
      s.set(at, flushed_exp2(multiply_add(s[at], to_power(), offset)));
      total_[at.slot] += s[at];
    });
    return fade;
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
  CK_DEVICE float to_power() const { return scale_ * kLog2e; }
  CK_DEVICE bool rises(int slot, float top) const {
    return (top - top_[slot]) * to_power() > kSlack;
  }

  // A top such as a mask of the lowest float, which would overflow in the product, or else 0.
  CK_DEVICE float far_top(int slot) const {
    const float top = top_[slot];
    return top != -infinity() && math::abs(top * to_power()) > kNear ? top : 0;
  }

  CK_DEVICE float raise(int slot, float top) {
    const float fade = rises(slot, top) ? flushed_exp2((top_[slot] - top) * to_power()) : 1;
    top_[slot] = rises(slot, top) ? top : top_[slot];
    total_[slot] *= fade;
    return fade;
  }

  float scale_;
  ByRow<C> top_, total_;  // each lane has its own part of the total
  bool has_far_top_ = false;
};

template <template <class> class Feed, class C>
CK_DEVICE void forward(Feed<C>& feed) {
  using S = Scores<C>;
  const Params& p = feed.p;
  const Block<C>& block = feed.block();
  const Scorer<C> scorer(p, block);
  RunningSoftmax<C> softmax(scorer.kScales ? 1 : scorer.scale);
  Sums<C> sums;
  feed.for_each_tile(sums, [&](const Tile<C>& tile, auto& products) CK_INLINE {
    const Hidden<C> hidden = scorer.hidden(tile);
    const bool active = C::kByWarpgroups || hidden.leaves_any();
    S s;
    typename RunningSoftmax<C>::Fade fade;
    products.dots(active, s, s);
    if (active) {
      scorer.apply(tile, hidden, s);
      fade = softmax.weigh(s);
      S::each([&](Cell at) CK_INLINE { s.set(at, scorer.is_dropped(tile, at) ? 0 : s[at]); });
    }
    products.await_sums();
    if (CK_RARELY(fade.is_needed)) sums.values.scale(fade.factors);
    const Weights<C> weights = rounded(s);
    products.sum(active, weights, weights);
  });

  float factor = C::kDropout ? p.kept_scale : 1;
  if (C::kKvType != C::kType) factor *= read_scale(p.v_scale, block.kv_head);
  S::each_slot([&](int slot) CK_INLINE {
    const Token token = block.token(S::row(slot));
    const bool has_sink = p.sinks != 0 && block.split == 0;
    const auto result = softmax.finish(
        slot, has_sink ? load_constant<float>(p.sinks + 4 * u64{token.head}) : -infinity());
    const bool exists = S::row(slot) < block.rows, leads = exists && S::leads_row();
    if (C::kSplits && p.splits > 1) {
      const Global row = block.address(p.parts[0], token) + block.split * p.part_stride;
      sums.values.template write_row<Type::f32>(slot, exists, result.factor * factor, row, 4);
      const Global lse = block.address(p.part_lses[0], token) + block.split * p.part_lse_stride;
      if (leads) store(lse, result.lse);
    } else {
      sums.values.template write_row<C::kType>(slot, exists, result.factor * factor,
                                               block.address(p.out, token), p.out.column);
      if (leads && p.lse.address != 0) store(block.address(p.lse, token), result.lse);
    }
  });
}

}  // namespace ck_jit::device::attention

// The backward pass. One kernel owns queries and a second owns keys, and both compute the weights
// again. That takes seven products for five, but no sum is shared, so the bits always repeat.
#pragma once

#include "templates/attention/scorer.hpp"
#include "templates/attention/sums.hpp"
#include "templates/attention/terms.hpp"

namespace ck_jit::device::attention {

// Keeps each row's weights within f16's normal numbers, by a power of two that only ever falls.
template <class C>
class RowScales {
  using S = Scores<C>;
  static constexpr bool kNeeded = C::Mma::kTypeA == Type::f16;

 public:
  CK_DEVICE RowScales() {
    S::each_slot([&](int slot) CK_INLINE { top_[slot] = 0x1p-100F; });
  }

  template <int Which>
  CK_DEVICE Weights<C> fit(S weights, WeightedSums<C, Which>& sums) {
    if constexpr (kNeeded) {
      ByRow<C> top = top_, fade;
      S::each([&](Cell at) CK_INLINE {
        top[at.slot] = max_number(top[at.slot], max_number(weights[at], -weights[at]));
      });
      bool any_rises = false;
      S::each_slot([&](int slot) CK_INLINE {
        const u32 bits = bit_cast<u32>(S::template across_row<Max>(top[slot]));
        const float power = bit_cast<float>(bits & 0x7f800000);
        any_rises |= power != top_[slot];
        top[slot] = fast_reciprocal(power);
        fade[slot] = top_[slot] * top[slot], top_[slot] = power;
      });
      if (CK_RARELY(wave_any(any_rises))) sums.scale(fade);
      S::each([&](Cell at) CK_INLINE { weights.set(at, weights[at] * (top[at.slot] * 0x1p14F)); });
    }
    return rounded(weights);
  }

  CK_DEVICE float undo(int slot) const { return kNeeded ? top_[slot] * 0x1p-14F : 1; }

 private:
  ByRow<C> top_;
};

// Turns the products q . k into weights, less dropout, and dout . v into the gradients of the
// scaled products. Calls see(cell, weight, the operand's gradient) for each.
template <class C, class Terms, class See>
CK_DEVICE void differentiate(const Params& p, const Scorer<C>& scorer, const Tile<C>& tile,
                             const Hidden<C>& hidden, Scores<C>& s, Scores<C>& ds, Terms terms_of,
                             See see) {
  constexpr bool kHasExpression = C::kHasScore || C::kHasMask;
  if (!C::kHasScore) scorer.apply(tile, hidden, s);
  Scores<C>::each([&](Cell at) CK_INLINE {
    const QueryTerms terms = terms_of(at);
    const float score = C::kHasScore ? scorer.score(tile, hidden, at, s[at]) : s[at];
    const float weight = flushed_exp2((score - terms.lse) * kLog2e) * terms.factor;
    const float kept = !C::kDropout ? 1 : scorer.is_dropped(tile, at) ? 0 : p.kept_scale;
    const float of_score = weight * multiply_add(ds[at], kept, -terms.delta);
    // Where a score is hidden, its slope need not be a number.
    const auto times = [&](float slope) CK_INLINE {
      return kHasExpression && weight == 0 ? 0 : of_score * slope;
    };
    const Leaves<float> leaves = scorer.leaves(tile, at, s[at]);
    see(at, weight, times(C::operand_slope(leaves)));
    ds.set(at, times(C::slope(leaves)));
    s.set(at, weight * kept);
  });
}

// The whole wave calls it.
template <class C>
CK_DEVICE float delta_of(const Params& p, const Block<C>& block, Token token) {
  constexpr u32 kRun = run_length<C>(C::kValueDim, 128 / kBits<C::kType>);
  const Global out = block.address(p.out, token), dout = block.address(p.dout, token);
  float sum = 0;
#pragma unroll 4
  for (u32 column = Scores<C>::rank() * kRun; column < C::kValueDim;
       column += C::Mma::kRowLanes * kRun) {
    const auto x = Packed<C::kType, kRun>::load_whole(out + column * p.out.column);
    const auto y = Packed<C::kType, kRun>::load_whole(dout + column * p.dout.column);
#pragma unroll
    for (u32 i = 0; i < kRun; ++i) sum = multiply_add(x.get(i), y.get(i), sum);
  }
  sum = Scores<C>::template across_row<Add>(sum);
  return p.dlse.address == 0 ? sum : sum - load<float>(block.address(p.dlse, token));
}

// Writes dq, and each query's delta and factor.
template <template <class> class Feed, class C>
CK_DEVICE void query_gradients(Feed<C>& feed) {
  using S = Scores<C>;
  const Params& p = feed.p;
  const Block<C>& block = feed.block();
  ByRow<C> lse, delta, total = {};
  S::each_slot([&](int slot) CK_INLINE {
    const Token token = block.token(S::row(slot));
    lse[slot] = usable_lse(load<float>(block.address(p.lse, token)));
    delta[slot] = delta_of(p, block, token);
  });

  const Scorer<C> scorer(p, block);
  RowScales<C> scales;
  Sums<C> sums;
  feed.for_each_tile(sums, [&](const Tile<C>& tile, auto& products) CK_INLINE {
    const Hidden<C> hidden = scorer.hidden(tile);
    const bool active = C::kByWarpgroups || hidden.leaves_any();
    S s, ds;
    products.dots(active, s, ds);
    differentiate(
        p, scorer, tile, hidden, s, ds,
        [&](Cell at) CK_INLINE { return QueryTerms{lse[at.slot], delta[at.slot], 1, 0}; },
        [&](Cell at, float weight, float /*of_operand*/) CK_INLINE { total[at.slot] += weight; });
    products.await_sums();
    const Weights<C> weights = scales.fit(ds, sums.heads);
    products.sum(active, weights, weights);
  });

  S::each_slot([&](int slot) CK_INLINE {
    // Beside a mask of -1e9, say, the log-sum-exp has no digits left for the count of keys.
    const float sum = S::template across_row<Add>(total[slot]);
    const float factor = math::abs(lse[slot]) > 0x1p16F && sum > 0 ? 1 / sum : 1;
    const Token token = block.token(S::row(slot));
    const bool exists = S::row(slot) < block.rows;
    sums.heads.template write_row<C::kType>(slot, exists, p.scale * factor * scales.undo(slot),
                                            block.address(p.dq, token), p.dq.column);
    if (!exists || !S::leads_row()) return;
    store(block.address(p.delta, token), delta[slot]);
    store(block.address(p.delta, token) + p.delta.column, factor);
  });
}

// Writes dk, dv, and the gradient of an operand.
template <template <class> class Feed, class C>
CK_DEVICE void key_gradients(Feed<C>& feed) {
  using S = Scores<C>;
  const Params& p = feed.p;
  const Block<C>& block = feed.block();
  const Sequence<C>& sequence = block.sequence;
  const Scorer<C> scorer(p, block);
  RowScales<C> dv_scales, dk_scales;
  Sums<C> sums;
  feed.for_each_tile(sums, [&](const Tile<C>& tile, auto& products) CK_INLINE {
    const Hidden<C> hidden = scorer.hidden(tile);
    const bool active = C::kByWarpgroups || hidden.leaves_any();
    S s, ds;
    products.dots(active, s, ds);
    const auto terms_of = [&](Cell at) CK_INLINE {
      return bit_cast<QueryTerms>(
          read_lds<Words<4>>(products.terms() + at.column * sizeof(QueryTerms)));
    };
    const auto write_gradient = [&](Cell at, float /*weight*/, float value) CK_INLINE {
      if (!C::kHasGradient || at.column > tile.high || S::row(at.slot) >= block.rows) return;
      const auto [head, query, key] = scorer.pair(tile, at);
      store(address_in(p.gradient, sequence.index, head, sequence.q_first + query) +
                (sequence.kv_first + key) * p.gradient.column,
            key < sequence.kv_len ? value : 0);
    };
    differentiate(p, scorer, tile, hidden, s, ds, terms_of, write_gradient);
    products.await_sums();
    products.sum(active, dk_scales.fit(ds, sums.heads), dv_scales.fit(s, sums.values));
  });

  S::each_slot([&](int slot) CK_INLINE {
    const Token token = block.token(S::row(slot));
    const bool exists = S::row(slot) < block.rows, unused = token.index >= sequence.kv_len;
    sums.values.template write_row<C::kType>(slot, exists, unused ? 0 : dv_scales.undo(slot),
                                             block.address(p.dv, token), p.dv.column);
    sums.heads.template write_row<C::kType>(slot, exists,
                                            unused ? 0 : p.scale * dk_scales.undo(slot),
                                            block.address(p.dk, token), p.dk.column);
  });
}

// A workgroup for each head.
template <class C>
CK_DEVICE void sink_gradients(const Params& p) {
  CK_LDS(lds, kPlainThreads);
  const u32 head = block_index();
  if (head >= p.kv_heads * p.group) return;
  const float sink = load_constant<float>(p.sinks + 4 * u64{head});
  float sum = 0;
  for (u32 index = 0; index < p.batch; ++index) {
    const Sequence<C> sequence(p, index);
    for (u32 query = thread_index(); query < sequence.q_len; query += kPlainThreads) {
      const QueryTerms terms = read_terms(p, sequence, head, query);
      sum -= math::exp(sink - usable_lse(terms.lse)) * terms.delta;
    }
  }
  sum = block_reduce<Add, kPlainThreads>(sum, lds);
  if (thread_index() == 0) store(reinterpret_cast<Global>(p.dsinks) + 4 * u64{head}, sum);
}

}  // namespace ck_jit::device::attention

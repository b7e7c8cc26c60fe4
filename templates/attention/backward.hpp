// The backward pass. One kernel owns queries and a second owns keys, and both compute the weights
// again. That takes seven products for five, but no sum is shared, so the bits always repeat.
#pragma once

#include "templates/attention/pipeline.hpp"
#include "templates/attention/products.hpp"
#include "templates/attention/scorer.hpp"

namespace ck_jit::device::attention {

// What all of a query's scores share.
struct QueryTerms {
  float lse;
  float delta;   // dout . out, less the gradient of lse
  float factor;  // of the weights
  float unused;
};

// A row with no keys has no weights.
CK_DEVICE float usable_lse(float lse) { return lse == -infinity() ? infinity() : lse; }

// Keeps each row's weights within f16's normal numbers, by a power of two that only ever falls.
template <class C>
class RowScales {
  using S = Scores<C>;
  static constexpr bool kNeeded = C::Mma::kTypeA == Type::f16;

 public:
  CK_DEVICE RowScales() {
    S::each_slot([&](int slot) CK_INLINE { top_[slot] = 0x1p-100F; });
  }

  template <class Sums>
  CK_DEVICE auto fit(S weights, Sums& sums) {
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
      if (wave_any(any_rises)) sums.scale(fade);
      S::each([&](Cell at) CK_INLINE { weights.set(at, weights[at] * (top[at.slot] * 0x1p14F)); });
    }
    return Sums::rounded(weights);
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
template <class C>
CK_DEVICE void query_gradients(const Params& p) {
  using S = Scores<C>;
  using Keys = DotProducts<C, C::kHeadDim>;
  using Values = DotProducts<C, C::kValueDim>;
  using Sums = WeightedSums<C, C::kHeadDim, C::kHeadPanel>;
  CK_LDS(lds, C::kLdsBytes);
  const Block<C> block(p);
  if (block.rows == 0) return;

  ByRow<C> lse, delta, total = {};
  S::each_slot([&](int slot) CK_INLINE {
    const Token token = block.token(S::row(slot));
    lse[slot] = usable_lse(load<float>(block.address(p.lse, token)));
    delta[slot] = delta_of(p, block, token);
  });

  const Scorer<C> scorer(p, block);
  Keys keys(p, block, p.q, p.k);
  Values values(p, block, p.dout, p.v);
  Sums dq(p, block, p.k);
  RowScales<C> scales;
  if (Walk<C> walk(p, block); !walk.is_empty()) {
    Pipeline<C, Keys, Values, Sums> pipeline(lds, walk, keys, values, dq);
    for (; pipeline.tile().exists; pipeline.advance()) {
      const Hidden<C> hidden = scorer.hidden(pipeline.tile());
      const bool active = hidden.leaves_any();
      S s, ds;
      pipeline.template run<0>(active, s);
      pipeline.template run<1>(active, ds);
      differentiate(
          p, scorer, pipeline.tile(), hidden, s, ds,
          [&](Cell at) CK_INLINE { return QueryTerms{lse[at.slot], delta[at.slot], 1, 0}; },
          [&](Cell at, float weight, float /*of_operand*/) CK_INLINE { total[at.slot] += weight; });
      pipeline.template run<2>(active, scales.fit(ds, dq));
    }
  }

  S::each_slot([&](int slot) CK_INLINE {
    // Beside a mask of -1e9, say, the log-sum-exp has no digits left for the count of keys.
    const float sum = S::template across_row<Add>(total[slot]);
    const float factor = math::abs(lse[slot]) > 0x1p16F && sum > 0 ? 1 / sum : 1;
    const Token token = block.token(S::row(slot));
    if (S::row(slot) >= block.rows) return;
    dq.template write_row<C::kType>(slot, p.scale * factor * scales.undo(slot),
                                    block.address(p.dq, token), p.dq.column);
    if (!S::leads_row()) return;
    store(block.address(p.delta, token), delta[slot]);
    store(block.address(p.delta, token) + p.delta.column, factor);
  });
}

template <class C>
CK_DEVICE QueryTerms read_terms(const Params& p, const Sequence<C>& sequence, u32 head, u32 query) {
  const Global delta = address_in(p.delta, sequence.index, head, sequence.q_first + query);
  return {load<float>(address_in(p.lse, sequence.index, head, sequence.q_first + query)),
          load<float>(delta), load<float>(delta + p.delta.column), 0};
}

// Writes dk, dv, and the gradient of an operand.
template <class C>
CK_DEVICE void key_gradients(const Params& p) {
  using S = Scores<C>;
  using Queries = DotProducts<C, C::kHeadDim>;
  using Results = DotProducts<C, C::kValueDim>;
  using ValueSums = WeightedSums<C, C::kValueDim, C::kValuePanel>;
  using KeySums = WeightedSums<C, C::kHeadDim, C::kHeadPanel>;
  CK_LDS(lds, C::kLdsBytes);
  u8* const shared_terms = lds + 2 * C::kBufferBytes;
  const Block<C> block(p);
  if (block.rows == 0) return;
  const Sequence<C>& sequence = block.sequence;

  const Scorer<C> scorer(p, block);
  Queries queries(p, block, p.k, p.q);
  Results results(p, block, p.v, p.dout);
  ValueSums dv(p, block, p.dout);
  KeySums dk(p, block, p.q);
  RowScales<C> dv_scales, dk_scales;
  if (Walk<C> walk(p, block); !walk.is_empty()) {
    Pipeline<C, Queries, Results, ValueSums, KeySums> pipeline(lds, walk, queries, results, dv, dk);
    for (; pipeline.tile().exists; pipeline.advance()) {
      const Tile<C>& tile = pipeline.tile();
      const Hidden<C> hidden = scorer.hidden(tile);
      const bool active = hidden.leaves_any();
      const u32 own = thread_index() % C::kTokens;
      QueryTerms terms = read_terms(p, sequence, tile.head, tile.first + tile.readable(own));
      S s, ds;
      pipeline.template run<0>(active, s);
      terms.lse = usable_lse(terms.lse);
      if (thread_index() < C::kTokens) {
        write_lds(shared_terms + own * sizeof terms, bit_cast<Words<4>>(terms));
      }
      pipeline.template run<1>(active, ds);

      const auto terms_of = [&](Cell at) CK_INLINE {
        return bit_cast<QueryTerms>(read_lds<Words<4>>(shared_terms + at.column * sizeof terms));
      };
      const auto write_gradient = [&](Cell at, float /*weight*/, float value) CK_INLINE {
        if (!C::kHasGradient || at.column > tile.high || S::row(at.slot) >= block.rows) return;
        const auto [head, query, key] = scorer.pair(tile, at);
        store(address_in(p.gradient, sequence.index, head, sequence.q_first + query) +
                  (sequence.kv_first + key) * p.gradient.column,
              key < sequence.kv_len ? value : 0);
      };
      differentiate(p, scorer, tile, hidden, s, ds, terms_of, write_gradient);
      const auto of_keys = dk_scales.fit(ds, dk);
      pipeline.template run<2>(active, dv_scales.fit(s, dv));
      pipeline.template run<3>(active, of_keys);
    }
  }

  S::each_slot([&](int slot) CK_INLINE {
    if (S::row(slot) >= block.rows) return;
    const Token token = block.token(S::row(slot));
    const bool unused = token.index >= sequence.kv_len;
    dv.template write_row<C::kType>(slot, unused ? 0 : dv_scales.undo(slot),
                                    block.address(p.dv, token), p.dv.column);
    dk.template write_row<C::kType>(slot, unused ? 0 : p.scale * dk_scales.undo(slot),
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

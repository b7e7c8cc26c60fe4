// Routing: a wave scores one token's experts, and chooses the best.
#pragma once

#include "templates/moe/params.hpp"
#include "templates/tile/activations.hpp"
#include "templates/tile/grid.hpp"
#include "templates/tile/packed.hpp"
#include "templates/tile/reduce.hpp"

namespace ck_jit::device::moe {

template <class C>
class Router {
  // A lane has every kWaveSize'th expert.
  static constexpr u32 kEach = ceil_div(C::kExperts, kWaveSize);
  static constexpr u32 kOut = 0;  // the key of an expert that cannot be chosen, or was
  static constexpr u32 kUnchosen = ~0U;

 public:
  static CK_DEVICE void run(const RouteParams& p) {
    if (block_index() >= p.tokens) return;
    Router self(p);
    if constexpr (C::kGroups > 1) self.drop_groups();
    self.choose();
    self.write();
  }

 private:
  CK_DEVICE explicit Router(const RouteParams& p) : p_(p) {
    const Global row = advance<C::kType>(reinterpret_cast<Global>(p.logits), block_index() * p.ld);
    float top = -infinity(), total = 0;
    each([&](u32 i) CK_INLINE {
      const float logit = Packed<C::kType, 1>::load_whole(advance<C::kType>(row, inside(i))).get(0);
      choices_[i] = exists(i) ? tamed(logit) : -infinity();
      top = max_number(top, choices_[i]);
    });
    top = wave_reduce<Max>(top);
    each([&](u32 i) CK_INLINE {
      const float logit = choices_[i];
      scores_[i] = logit == -infinity() ? 0
                   : C::kSigmoid        ? math::sigmoid(logit)
                                        : math::exp(logit - top);
      total += scores_[i];
    });
    if constexpr (!C::kSigmoid) total = wave_reduce<Add>(total);
    each([&](u32 i) CK_INLINE {
      if (!C::kSigmoid && total > 0) scores_[i] /= total;
      // With no bias the logits decide, as scores may round to a tie.
      if (C::kHasChoiceBias && choices_[i] != -infinity()) {
        choices_[i] = tamed(scores_[i] +
                            load<float>(reinterpret_cast<Global>(p.choice_bias) + 4 * inside(i)));
      }
      keys_[i] = exists(i) ? key_of(choices_[i]) : kOut, ranks_[i] = kUnchosen;
    });
  }

  template <class Body>
  static CK_DEVICE void each(Body&& body) {
#pragma unroll
    for (u32 i = 0; i < kEach; ++i) body(i);
  }

  static CK_DEVICE u32 expert(u32 i) { return i * kWaveSize + thread_index(); }
  static CK_DEVICE bool exists(u32 i) { return expert(i) < C::kExperts; }
  static CK_DEVICE u32 inside(u32 i) { return smaller(expert(i), C::kExperts - 1); }

  // NaN becomes -inf, +inf the largest float, and -0 zero.
  static CK_DEVICE float tamed(float x) {
    return x == infinity() ? 0x1.fffffep127F : max_number(x, -infinity()) + 0.0F;
  }

  // In the same order as the floats.
  static CK_DEVICE u32 key_of(float x) { return bit_cast<u32>(x) ^ (x < 0 ? ~0U : 0x80000000); }

  // A group counts as its best expert, or with a bias as its best two together.
  CK_DEVICE void drop_groups() {
    constexpr u32 kSize = C::kExperts / C::kGroups;
    CK_LDS(lds, route_lds_bytes(C::kExperts, C::kGroups));
    float* const of_experts = reinterpret_cast<float*>(lds);
    float* const of_groups = of_experts + C::kExperts;
    each([&](u32 i) CK_INLINE {
      if (exists(i)) of_experts[expert(i)] = choices_[i];
    });
    sync_block();
    for (u32 group = thread_index(); group < C::kGroups; group += kWaveSize) {
      float best = -infinity(), second = -infinity();
      for (u32 i = 0; i < kSize; ++i) {
        const float choice = of_experts[group * kSize + i];
        second = larger(second, smaller(best, choice)), best = larger(best, choice);
      }
      of_groups[group] = C::kHasChoiceBias && kSize > 1 ? best + second : best;
    }
    sync_block();
    each([&](u32 i) CK_INLINE {
      const u32 own = inside(i) / kSize;
      u32 better = 0;
      for (u32 group = 0; group < C::kGroups; ++group) {
        better +=
            group < own ? of_groups[group] >= of_groups[own] : of_groups[group] > of_groups[own];
      }
      if (better >= C::kTopkGroups) keys_[i] = kOut;
    });
  }

  // Of equals, the lower expert comes first.
  CK_DEVICE void choose() {
#pragma unroll 1
    for (u32 rank = 0; rank < C::kTopk; ++rank) {
      u32 best = kOut, inverted = 0;
      each([&](u32 i) CK_INLINE { best = larger(best, keys_[i]); });
      best = wave_reduce<Max>(best);
      each([&](u32 i)
               CK_INLINE { inverted = larger(inverted, keys_[i] == best ? ~expert(i) : 0); });
      const u32 chosen = ~wave_reduce<Max>(inverted);
      each([&](u32 i) CK_INLINE {
        if (expert(i) == chosen) keys_[i] = kOut, ranks_[i] = rank;
      });
    }
  }

  CK_DEVICE void write() const {
    float total = 0;
    each([&](u32 i) CK_INLINE { total += ranks_[i] == kUnchosen ? 0 : scores_[i]; });
    if constexpr (C::kRenormalize) total = wave_reduce<Add>(total);
    each([&](u32 i) CK_INLINE {
      if (ranks_[i] == kUnchosen) return;
      const u64 at = 4 * (u64{block_index()} * C::kTopk + ranks_[i]);
      const float weight = C::kRenormalize && total > 0 ? scores_[i] / total : scores_[i];
      store(reinterpret_cast<Global>(p_.ids + at), expert(i));
      store(reinterpret_cast<Global>(p_.weights + at), weight * p_.scale);
    });
  }

  const RouteParams& p_;
  float scores_[kEach], choices_[kEach];
  u32 keys_[kEach], ranks_[kEach];
};

}  // namespace ck_jit::device::moe

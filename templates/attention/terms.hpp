// What all of a query's scores share in the backward pass.
#pragma once

#include "templates/attention/walk.hpp"
#include "templates/tile/lds_tile.hpp"

namespace ck_jit::device::attention {

struct QueryTerms {
  float lse;
  float delta;   // dout . out, less the gradient of lse
  float factor;  // of the weights
  float unused;
};

// A row with no keys has no weights.
CK_DEVICE float usable_lse(float lse) { return lse == -infinity() ? infinity() : lse; }

template <class C>
CK_DEVICE QueryTerms read_terms(const Params& p, const Sequence<C>& sequence, u32 head, u32 query) {
  const Global delta = address_in(p.delta, sequence.index, head, sequence.q_first + query);
  return {load<float>(address_in(p.lse, sequence.index, head, sequence.q_first + query)),
          load<float>(delta), load<float>(delta + p.delta.column), 0};
}

// Brings those of a tile of queries to a table in LDS, if the pass owns keys.
template <class C, u32 Threads = C::kThreads>
class TermsStager {
 public:
  static constexpr u32 kTableBytes = C::kOwnsKeys ? C::kTokens * sizeof(QueryTerms) : 0;

  CK_DEVICE void load(const Params& p, const Sequence<C>& sequence, const Tile<C>& tile) {
    if (!C::kOwnsKeys) return;
    terms_ = read_terms(p, sequence, tile.head, tile.first + tile.readable(thread() % C::kTokens));
  }

  CK_DEVICE void store(u8* table) {
    if (!C::kOwnsKeys || thread() >= C::kTokens) return;
    terms_.lse = usable_lse(terms_.lse);
    write_lds(table + thread() * sizeof terms_, bit_cast<Words<4>>(terms_));
  }

 private:
  static CK_DEVICE u32 thread() { return thread_index() % Threads; }

  QueryTerms terms_;
};

}  // namespace ck_jit::device::attention

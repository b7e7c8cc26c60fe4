// Sorts the pairs by expert, in one launch. Each expert's workgroup reads all the ids, and so finds
// its place with no atomics and in a fixed order.
#pragma once

#include "templates/moe/params.hpp"
#include "templates/tile/reduce.hpp"

namespace ck_jit::device::moe {

CK_DEVICE Global word_at(u64 address, u32 index) {
  return reinterpret_cast<Global>(address + 4 * u64{index});
}

// C::kExperts for an id that is out of range, or another rank's.
template <class C>
CK_DEVICE u32 expert_of(const Params& p, u32 pair) {
  u32 id = load<u32>(word_at(p.ids, pair));
  if constexpr (C::kGlobalExperts > 0) {
    const u32 mapped = load<u32>(word_at(p.expert_map, smaller(id, C::kGlobalExperts - 1)));
    id = id < C::kGlobalExperts ? mapped : C::kExperts;
  }
  return smaller(id, C::kExperts);
}

// One more workgroup takes the dropped pairs. A tile may read their rows, so they need a source
// too.
template <class C>
CK_DEVICE void sort(const Params& p) {
  constexpr u32 kInFlight = 16;
  CK_LDS(lds, kSortLdsBytes);
  const u32 expert = block_x(), pairs = p.tokens * C::kTopk;
  u32 earlier = 0, own = 0;
#pragma unroll kInFlight
  for (u32 pair = thread_index(); pair < pairs; pair += kSortThreads) {
    const u32 found = expert_of<C>(p, pair);
    earlier += found < expert, own += found == expert;
  }
  const u32 first = block_reduce<Add, kSortThreads>(earlier, lds);
  if (thread_index() == 0) store(word_at(p.offsets, expert), first);

  u32 row = first + sum_of_earlier_threads<kSortThreads>(own, lds);
  for (u32 next = thread_index(); own > 0; next += kInFlight * kSortThreads) {
    u32 found[kInFlight];
#pragma unroll
    for (u32 i = 0; i < kInFlight; ++i)
      found[i] = expert_of<C>(p, smaller(next + i * kSortThreads, pairs - 1));
#pragma unroll
    for (u32 i = 0; i < kInFlight; ++i) {
      if (found[i] != expert || own == 0) continue;
      const u32 pair = next + i * kSortThreads;
      store(word_at(p.sources, row), pair / C::kTopk);
      store(word_at(p.rows, pair), expert < C::kExperts ? row : kDropped);
      ++row, --own;
    }
  }
}

}  // namespace ck_jit::device::moe

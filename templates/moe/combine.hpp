// Adds each token's results, times their weights, in the order of its experts.
#pragma once

#include "templates/moe/params.hpp"
#include "templates/tile/grid.hpp"
#include "templates/tile/packed.hpp"

namespace ck_jit::device::moe {

template <class C>
CK_DEVICE void combine(const Params& p) {
  using Run = Packed<C::kType, kCombineRun>;
  constexpr u32 kRuns = ceil_div(C::kHidden, kCombineRun),
                kBlocks = ceil_div(kRuns, kCombineThreads);
  const u32 token = block_index() / kBlocks;
  const u32 column = (block_index() % kBlocks * kCombineThreads + thread_index()) * kCombineRun;
  if (token >= p.tokens || column >= C::kHidden) return;

  float sums[kCombineRun] = {};
#pragma unroll 8
  for (u32 i = 0; i < C::kTopk; ++i) {
    const u64 pair = 4 * (u64{token} * C::kTopk + i);
    const u32 row = load_constant<u32>(p.rows + pair);
    const float weight = load_constant<float>(p.weights + pair);
    // With no branch, all the loads are in flight together.
    const i64 start = i64{row == kDropped ? 0 : row} * kRuns * kCombineRun + column;
    const Run run = Run::load_whole(advance<C::kType>(reinterpret_cast<Global>(p.results), start));
#pragma unroll
    for (u32 j = 0; j < kCombineRun; ++j)
      sums[j] = row == kDropped ? sums[j] : multiply_add(weight, run.get(j), sums[j]);
  }
  Run::of(sums).store_some(
      advance<C::kType>(reinterpret_cast<Global>(p.out), token * p.ld_out + column),
      smaller(C::kHidden - column, kCombineRun));
}

}  // namespace ck_jit::device::moe

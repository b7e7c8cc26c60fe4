// Joins results over different keys by their log-sum-exps: a caller's two, or the splits of a
// launch.
#pragma once

#include "templates/attention/lanes.hpp"
#include "templates/attention/tokens.hpp"

namespace ck_jit::device::attention {

template <class C, bool OfSplits>
CK_DEVICE void merge(const Params& p) {
  constexpr Type kPartType = OfSplits ? Type::f32 : C::kType;
  constexpr u32 kLanes = kPlainThreads / kMergeRows, kRun = run_length<C>(C::kValueDim, 4);
  const u32 heads = p.kv_heads * p.group, count = OfSplits ? p.splits : 2;
  const u32 row = block_index() * kMergeRows + thread_index() / kLanes;
  const u32 token = row % p.q_len, head = row / p.q_len % heads, batch = row / p.q_len / heads;
  bool has_row = batch < p.batch;
  if (p.q_offsets != 0) {
    has_row = batch == 0 && token >= read_within(p.q_offsets, 0, 0, p.q_len) &&
              token < read_within(p.q_offsets, p.batch, 0, p.q_len);
  }

  const auto part = [&](const TensorRef(&parts)[2], i64 stride, u32 n) CK_INLINE {
    return OfSplits ? address_in(parts[0], batch, head, token) + n * stride
                    : address_in(parts[n], batch, head, token);
  };
  const auto lse_of = [&](u32 n) CK_INLINE {
    return load<float>(part(p.part_lses, p.part_lse_stride, n));
  };
  const auto offset = [](const TensorRef& tensor, u32 column)
                          CK_INLINE { return column * tensor.column; };

  float top = -infinity(), total = 0;
  if (has_row) {
#pragma unroll 8
    for (u32 n = 0; n < count; ++n) top = max_number(top, lse_of(n));
    if (top == -infinity()) top = 0;

    for (u32 column = thread_index() % kLanes * kRun; column < C::kValueDim;
         column += kLanes * kRun) {
      float sums[kRun] = {};
      total = 0;
#pragma unroll 8
      for (u32 n = 0; n < count; ++n) {
        const float weight = math::exp(lse_of(n) - top);
        const auto run = Packed<kPartType, kRun>::load_whole(
            part(p.parts, p.part_stride, n) + offset(p.parts[OfSplits ? 0 : n], column));
        total += weight;
        // A part that saw no key may hold anything.
#pragma unroll
        for (u32 i = 0; i < kRun; ++i) sums[i] += weight == 0 ? 0 : weight * run.get(i);
      }
#pragma unroll
      for (float& sum : sums) sum *= total == 0 ? 0 : fast_reciprocal(total);
      Packed<C::kType, kRun>::of(sums).store_whole(address_in(p.out, batch, head, token) +
                                                   offset(p.out, column));
    }
  }
  // The result may take the place of a part, which the row's other lanes still read.
  if (!OfSplits) sync_block();
  if (has_row && thread_index() % kLanes == 0 && p.lse.address != 0) {
    store(address_in(p.lse, batch, head, token), multiply_add(fast_log2(total), kLn2, top));
  }
}

}  // namespace ck_jit::device::attention

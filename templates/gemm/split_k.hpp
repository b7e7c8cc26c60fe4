// Split-K: each slice of k leaves its sums in the workspace, and a second kernel adds them in a
// fixed order. codegen/gemm/split_k.hpp is the host's side.
#pragma once

#include "templates/gemm/epilogue.hpp"

namespace ck_jit::device {

// The workspace is [member][slice][row][half][column], with the columns padded to whole runs.
CK_DEVICE Global partial_sums(const Product& product, u32 slice, u32 row, u32 half, u32 column) {
  const u64 pitch = ceil_div(product.n(), kPartialPadding) * kPartialPadding;
  const u64 matrix = static_cast<u64>(product.member) * product.p.splits + slice;
  const u64 line = (matrix * product.m() + row) * kHalves + half;
  return advance<kSumType>(reinterpret_cast<Global>(product.p.workspace),
                           static_cast<i64>(line * pitch + column));
}

template <int N>
CK_DEVICE void store_partial_sums(const Product& product, u32 slice, const Place<N>& place,
                                  const Sum (&sums)[kHalves][N]) {
#pragma unroll
  for (u32 half = 0; half < kHalves; ++half) {
    Vector<Sum, N> run;
#pragma unroll
    for (int i = 0; i < N; ++i) run[i] = sums[half][i];
    store(partial_sums(product, slice, place.row, half, place.column), run);
  }
}

// The body of the second kernel: a thread for each run. Its time is the latency of its loads, so
// it starts those of InFlight slices together.
template <u32 InFlight = 4>
CK_DEVICE void add_partial_sums(const GemmParams& p) {
  constexpr int kRun = kPartialRun;
  Product product(p, block_z());
  const u32 runs_in_row = ceil_div(product.n(), kRun);
  const u32 run = block_x() * kPartialThreads + thread_index();
  if (!product.enter_row(run / runs_in_row)) return;
  const Place<kRun> place(product, run / runs_in_row, run % runs_in_row * kRun);

  Epilogue<kRun> epilogue;
  epilogue.fetch(product, place);
  Sum sums[kHalves][kRun] = {};
  for (u32 first = 0; first < p.splits; first += InFlight) {
    Vector<Sum, kRun> parts[InFlight][kHalves];
#pragma unroll
    for (u32 i = 0; i < InFlight * kHalves; ++i) {
      const u32 slice = smaller(first + i / kHalves, p.splits - 1);
      parts[i / kHalves][i % kHalves] = load<Vector<Sum, kRun>>(
          partial_sums(product, slice, place.row, i % kHalves, place.column));
    }
#pragma unroll
    for (u32 i = 0; i < InFlight * kHalves * kRun; ++i) {
      const u32 part = i / (kHalves * kRun), half = i / kRun % kHalves;
      sums[half][i % kRun] += first + part < p.splits ? parts[part][half][i % kRun] : 0;
    }
  }
  epilogue.finish(product, place, sums);
}

}  // namespace ck_jit::device

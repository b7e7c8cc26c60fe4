// Split-K: each slice of k leaves its sums in the workspace, and a second kernel adds them in a
// fixed order. codegen/gemm/split_k.hpp is the host's side.
#pragma once

#include "templates/gemm/epilogue.hpp"

namespace ck_jit::device {

// The workspace is [member][slice][row][half][column], with the columns padded to whole runs.
template <class C>
CK_DEVICE Global partial_sums(const GemmOperands<C>& gemm, u32 slice, u32 row, u32 half,
                              u32 column) {
  const u64 pitch = ceil_div(gemm.n(), kPartialPadding) * kPartialPadding;
  const u64 matrix = static_cast<u64>(gemm.member) * gemm.p.splits + slice;
  const u64 line = (matrix * gemm.m() + row) * C::kHalves + half;
  return advance<C::kSumType>(reinterpret_cast<Global>(gemm.p.workspace),
                              static_cast<i64>(line * pitch + column));
}

template <class C, int N>
CK_DEVICE void store_partial_sums(const GemmOperands<C>& gemm, u32 slice, const Place<C, N>& place,
                                  const typename C::Sum (&sums)[C::kHalves][N]) {
#pragma unroll
  for (u32 half = 0; half < C::kHalves; ++half) {
    Vector<typename C::Sum, N> run;
#pragma unroll
    for (int i = 0; i < N; ++i) run[i] = sums[half][i];
    store(partial_sums(gemm, slice, place.row, half, place.column), run);
  }
}

// The body of the second kernel: a thread for each run. Its time is the latency of its loads, so
// it starts those of InFlight slices together.
template <class C, u32 InFlight>
CK_DEVICE void add_partial_sums(const GemmParams& p) {
  using Sum = typename C::Sum;
  constexpr int kRun = kPartialRun;
  GemmOperands<C> gemm(p, block_z());
  const u32 runs_in_row = ceil_div(gemm.n(), kRun);
  const u32 run = block_x() * kPartialThreads + thread_index();
  if (!gemm.enter_row(run / runs_in_row)) return;
  const Place<C, kRun> place(gemm, run / runs_in_row, run % runs_in_row * kRun);

  Epilogue<C, kRun> epilogue;
  epilogue.fetch(gemm, place);
  Sum sums[C::kHalves][kRun] = {};
  for (u32 first = 0; first < p.splits; first += InFlight) {
    Vector<Sum, kRun> parts[InFlight][C::kHalves];
#pragma unroll
    for (u32 i = 0; i < InFlight * C::kHalves; ++i) {
      const u32 slice = smaller(first + i / C::kHalves, p.splits - 1);
      parts[i / C::kHalves][i % C::kHalves] = load<Vector<Sum, kRun>>(
          partial_sums(gemm, slice, place.row, i % C::kHalves, place.column));
    }
#pragma unroll
    for (u32 i = 0; i < InFlight * C::kHalves * kRun; ++i) {
      const u32 part = i / (C::kHalves * kRun), half = i / kRun % C::kHalves;
      sums[half][i % kRun] += first + part < p.splits ? parts[part][half][i % kRun] : 0;
    }
  }
  epilogue.finish(gemm, place, sums);
}

}  // namespace ck_jit::device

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

// `at(half)` gives the address of the run.
template <class Sum, u32 Halves, int N, class At>
CK_DEVICE void store_slice(const Sum (&sums)[Halves][N], At at) {
#pragma unroll
  for (u32 half = 0; half < Halves; ++half) {
    Vector<Sum, N> run;
#pragma unroll
    for (int i = 0; i < N; ++i) run[i] = sums[half][i];
    store(at(half), run);
  }
}

template <class C, int N>
CK_DEVICE void store_partial_sums(const GemmOperands<C>& gemm, u32 slice, const Place<C, N>& place,
                                  const typename C::Sum (&sums)[C::kHalves][N]) {
  store_slice(sums, [&](u32 half) CK_INLINE {
    return partial_sums(gemm, slice, place.row, half, place.column);
  });
}

// Adds the slices of one run, which lie at `at(slice, half)`, and writes it to D. Its time is the
// latency of its loads, so it starts those of InFlight slices together.
template <u32 InFlight, class C, int N, class At>
CK_DEVICE void add_run(const GemmOperands<C>& gemm, const Place<C, N>& place, At at) {
  using Sum = typename C::Sum;
  const u32 splits = gemm.p.splits;
  Epilogue<C, N> epilogue;
  epilogue.fetch(gemm, place);
  Sum sums[C::kHalves][N] = {};
  for (u32 first = 0; first < splits; first += InFlight) {
    Vector<Sum, N> parts[InFlight][C::kHalves];
#pragma unroll
    for (u32 i = 0; i < InFlight * C::kHalves; ++i) {
      const u32 slice = smaller(first + i / C::kHalves, splits - 1);
      parts[i / C::kHalves][i % C::kHalves] = load<Vector<Sum, N>>(at(slice, i % C::kHalves));
    }
#pragma unroll
    for (u32 i = 0; i < InFlight * C::kHalves * N; ++i) {
      const u32 part = i / (C::kHalves * N), half = i / N % C::kHalves;
      sums[half][i % N] += first + part < splits ? parts[part][half][i % N] : 0;
    }
  }
  epilogue.finish(gemm, place, sums);
}

// The body of the second kernel: a thread for each run.
template <class C, u32 InFlight>
CK_DEVICE void add_partial_sums(const GemmParams& p) {
  constexpr int kRun = kPartialRun;
  GemmOperands<C> gemm(p, block_z());
  const u32 runs_in_row = ceil_div(gemm.n(), kRun);
  const u32 run = block_x() * kPartialThreads + thread_index();
  if (!gemm.enter_row(run / runs_in_row)) return;
  const Place<C, kRun> place(gemm, run / runs_in_row, run % runs_in_row * kRun);
  add_run<InFlight>(gemm, place, [&](u32 slice, u32 half) CK_INLINE {
    return partial_sums(gemm, slice, place.row, half, place.column);
  });
}

}  // namespace ck_jit::device

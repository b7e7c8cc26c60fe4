// The GEMM for tiny matrices, of which there may be millions. A thread takes kRows x kColumns of
// one D, straight from memory, and its neighbours take the rest of that D and then the next
// members.
#pragma once

#include "templates/gemm/epilogue.hpp"

namespace ck_jit::device {

// Lines x kDepth elements of A or B.
template <class C, bool IsB, u32 Lines>
struct TinyBlock {
  using Sum = typename C::Sum;
  static constexpr Type kType = IsB ? C::kB.type : C::kA.type;
  static constexpr bool kAlongK = IsB ? !C::kB.row_major : C::kA.row_major;
  static constexpr u32 kRun = kAlongK ? C::kDepth : Lines, kRuns = Lines * C::kDepth / kRun;
  using Run = Packed<kType, kRun>;

  Global matrix;
  i64 ld;
  u32 first, extent;  // of the lines

  // Whether every run is whole, and one load can take it.
  CK_DEVICE bool takes_vectors(u32 k) const {
    return (kRun & (kRun - 1)) == 0 && (kAlongK ? k : extent) % kRun == 0 &&
           takes_vector<Run::kBytes>(matrix) && (!kNeedsAlignment || ld % kRun == 0);
  }

  // Past an edge, the last element is read again. So no load waits behind a branch.
  template <bool Vectors>
  CK_DEVICE void load(u32 at, u32 k, Sum (&values)[Lines][C::kDepth]) const {
#pragma unroll
    for (u32 i = 0; i < kRuns; ++i) {
      const u32 major = kAlongK ? smaller(first + i, extent - 1) : smaller(at + i, k - 1);
      const u32 minor = kAlongK ? at : first;
      const Global start = advance<kType>(matrix, major * ld + minor);
      Run run;
      if constexpr (Vectors) run = Run::load_whole(start);
#pragma unroll
      for (u32 j = 0; j < kRun; ++j) {
        Sum& value = kAlongK ? values[i][j] : values[j][i];
        if constexpr (Vectors) {
          value = run.template get<Sum>(j);
        } else {
          const u32 along = smaller(j, (kAlongK ? k : extent) - 1 - minor);
          value = Packed<kType, 1>::load_whole(advance<kType>(start, along)).template get<Sum>(0);
        }
      }
    }
  }
};

template <class C, bool Vectors, class A, class B, class Sums>
CK_DEVICE void multiply_tiny(const A& a, const B& b, u32 k, Sums& sums) {
  using Sum = typename C::Sum;
#pragma unroll 1
  for (u32 at = 0; at < k; at += C::kDepth) {
    Sum x[C::kRows][C::kDepth], y[C::kColumns][C::kDepth];
    a.template load<Vectors>(at, k, x);
    b.template load<Vectors>(at, k, y);
#pragma unroll
    for (u32 n = 0; n < C::kDepth * C::kRows * C::kColumns; ++n) {
      const u32 j = n % C::kColumns, i = n / C::kColumns % C::kRows;
      const u32 depth = n / C::kColumns / C::kRows;
      const bool inside = depth == 0 || C::kK % C::kDepth == 0 || at + depth < k;
      sums[i][0][j] =
          multiply_add(inside ? x[i][depth] : 0, inside ? y[j][depth] : 0, sums[i][0][j]);
    }
  }
}

// A grid starts at p.first_tile, the number of a thread within the member p.first_member.
template <class C>
CK_DEVICE void tiny_gemm(const GemmParams& p) {
  const u32 m = C::kM == kDynamic ? p.m : C::kM, n = C::kN == kDynamic ? p.n : C::kN;
  const u32 in_row = ceil_div(n, C::kColumns), in_member = ceil_div(m, C::kRows) * in_row;
  const u32 thread = p.first_tile + block_x() * C::kThreads + thread_index();
  const u32 member = p.first_member + thread / in_member, within = thread % in_member;
  if (member >= p.batch * p.outer_batch) return;
  const GemmOperands<C> gemm(p, member);
  const u32 row = within / in_row * C::kRows, column = within % in_row * C::kColumns;

  typename C::Sum sums[C::kRows][1][C::kColumns] = {};
  if (gemm.multiplies) {
    const TinyBlock<C, false, C::kRows> a = {gemm.a(), p.a.ld, row, m};
    const TinyBlock<C, true, C::kColumns> b = {gemm.b(), p.b.ld, column, n};
    if (a.takes_vectors(gemm.k()) && b.takes_vectors(gemm.k())) {
      multiply_tiny<C, true>(a, b, gemm.k(), sums);
    } else {
      multiply_tiny<C, false>(a, b, gemm.k(), sums);
    }
  }

  Epilogue<C, C::kColumns> epilogues[C::kRows];
#pragma unroll
  for (u32 i = 0; i < C::kRows; ++i) {
    if (row + i < m) epilogues[i].fetch(gemm, {gemm, row + i, column});
  }
#pragma unroll
  for (u32 i = 0; i < C::kRows; ++i) {
    if (row + i < m)
      epilogues[i].finish(gemm, Place<C, C::kColumns>{gemm, row + i, column}, sums[i]);
  }
  save_amax(gemm);
}

}  // namespace ck_jit::device

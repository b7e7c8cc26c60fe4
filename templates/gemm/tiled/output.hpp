// Takes a tile's sums through LDS, a row of fragments at a time, so that the epilogue is compiled
// once and its stores fill whole cache lines whatever the instruction's layout.
#pragma once

#include "templates/gemm/split_k.hpp"
#include "templates/gemm/tiled/totals.hpp"

namespace ck_jit::device {

// One thread's run of neighbours in a row of D, in one pass.
template <class C>
struct OutputRun {
  using Mma = typename C::Mma;
  using Sum = typename C::Sum;
  static constexpr int kLength = kBits<C::kD.type> > 16 ? 4 : 8;
  static constexpr u32 kPassRows = Tiling<C>::kShape.pass_rows();
  static constexpr u32 kPassPitch = Tiling<C>::kShape.pass_pitch();
  static constexpr u32 kRunsInRow = C::kTileN / C::kHalves / kLength;
  static constexpr u32 kPassRuns = kPassRows * kRunsInRow;

  u32 lds_row, lds_column;
  u32 row, column;
  bool inside;

  CK_DEVICE OutputRun(const GemmOperands<C>& gemm, RowSide<C> rows, ColumnSide<C> columns,
                      u32 row_end, u32 pass, u32 run)
      : lds_row(C::kD.row_major ? run / kRunsInRow : run % kPassRows),
        lds_column((C::kD.row_major ? run % kRunsInRow : run / kPassRows) * kLength) {
    const u32 line =
        lds_row / Mma::kRows * (C::kTileM / C::kWavesM) + pass * Mma::kRows + lds_row % Mma::kRows;
    const u32 back = rows.back(line);
    row = rows.first + line - back;
    column = columns.first + lds_column;
    inside = run < kPassRuns && line % rows.kVector >= back && row < row_end && column < gemm.n();
  }

  CK_DEVICE void read(const Sum* staged, ColumnSide<C> columns,
                      Sum (&sums)[C::kHalves][kLength]) const {
#pragma unroll
    for (u32 half = 0; half < C::kHalves; ++half) {
      const Sum* line = staged + lds_row * kPassPitch + half * columns.kHalfLines;
#pragma unroll
      for (u32 i = 0; i < kLength; ++i) {
        const u32 at = lds_column + i;
        sums[half][i] =
            line[columns.kMovesBack ? smaller(at + columns.back(at), columns.kHalfLines - 1) : at];
      }
    }
  }
};

// LLVM pairs narrow stores, and then fails on a pair with one half in an accumulator register. So
// the sums go as vectors, or through ordinary registers.
template <class C, class Sum, class LaneSums>
CK_DEVICE void stage(Sum* fragment_row, u32 lane, const LaneSums& sums) {
  using Mma = typename C::Mma;
  constexpr bool kInterleaved = Mma::kLanes == Lanes::interleaved;
  constexpr float kLift = SubnormalGuard<C>::kSumsLift;
  constexpr int kWidth = kInterleaved ? 1 : smaller(Mma::kLaneSums, 4);
#pragma unroll
  for (int first = 0; first < Mma::kLaneSums; first += kWidth) {
    Vector<Sum, kWidth> run;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      Sum sum = sums[first + i];
      if constexpr (kLift != 1) sum *= 1 / kLift;
      if constexpr (kInterleaved) {
        CK_IN_REGISTER(sum);
      }
      run[i] = sum;
    }
    *reinterpret_cast<Vector<Sum, kWidth>*>(fragment_row + Mma::column_summed(lane, first)) = run;
  }
}

template <class C, class Sums>
CK_DEVICE void write_tile(const GemmOperands<C>& gemm, RowSide<C> rows, ColumnSide<C> columns,
                          const Sums& totals, u8* lds) {
  using Mma = typename C::Mma;
  using Tile = typename Tiling<C>::Tile;
  using Lane = typename Tile::Lane;
  using Sum = typename C::Sum;
  using Run = OutputRun<C>;
  constexpr u32 kThreads = Tiling<C>::kThreads;
  // Runs whose operands load together. With few waves to a SIMD, nothing else hides the wait.
  constexpr u32 kTogether = kFetches<C> ? smaller(ceil_div(Run::kPassRuns, kThreads), 2U) : 1;
  Sum* staged = static_cast<Sum*>(__builtin_assume_aligned(lds, kChunk));
  const Lane lane;
  const u32 row_end = gemm.row_end();
  Sum* own = staged + (lane.wave_m * Mma::kRows + Mma::row(lane.index)) * Run::kPassPitch +
             lane.first_column();

  const auto stage_pass = [&](u32 pass) CK_INLINE {
    sync_block();
    for_each_index<0, Tile::kFragmentsM>([&](auto i) CK_INLINE {
      if (pass != i.value) return;
#pragma unroll
      for (int j = 0; j < Tile::kFragmentsN; ++j)
        stage<C>(own + j * Mma::kColumns, lane.index, totals.sums[i.value][j]);
    });
    sync_block();
  };

#pragma unroll 1
  for (u32 pass = 0; pass < Tile::kFragmentsM; ++pass) {
    if (!kFetches<C>) stage_pass(pass);
#pragma unroll 1
    for (u32 done = 0; done < Run::kPassRuns; done += kTogether * kThreads) {
      const u32 first = done + thread_index();
      const bool partial = C::kSplits && gemm.p.splits > 1;
      Epilogue<C, Run::kLength> epilogues[kTogether];
#pragma unroll
      for (u32 i = 0; i < kTogether; ++i) {
        const Run run(gemm, rows, columns, row_end, pass, first + i * kThreads);
        if (run.inside && !partial) epilogues[i].fetch(gemm, {gemm, run.row, run.column});
      }
      // The staging and its barriers hide the wait for a pass's first operands.
      if (kFetches<C> && done == 0) stage_pass(pass);
#pragma unroll
      for (u32 i = 0; i < kTogether; ++i) {
        const Run run(gemm, rows, columns, row_end, pass, first + i * kThreads);
        if (!run.inside) continue;
        const Place<C, Run::kLength> place(gemm, run.row, run.column);
        Sum sums[C::kHalves][Run::kLength];
        run.read(staged, columns, sums);
        if (partial) {
          store_partial_sums(gemm, block_y(), place, sums);
        } else {
          epilogues[i].finish(gemm, place, sums);
        }
      }
    }
  }
}

}  // namespace ck_jit::device

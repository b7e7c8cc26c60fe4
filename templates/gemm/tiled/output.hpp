// Takes a tile's sums through LDS, a row of fragments at a time, so that the epilogue is compiled
// once and its stores fill whole cache lines whatever the instruction's layout.
#pragma once

#include "templates/gemm/tiled/subnormals.hpp"
#include "templates/gemm/tiled/totals.hpp"

namespace ck_jit::device {

constexpr int kOutputRun = kBits<kD.type> > 16 ? 4 : 8;
constexpr u32 kPassRows = kWavesM * kRows;
constexpr u32 kPassPitch = kTileN + 4;  // the padding staggers the rows over the banks
constexpr u32 kRunsInRow = kTileN / kHalves / kOutputRun;
constexpr u32 kPassRuns = kPassRows * kRunsInRow;
static_assert(kPassRows * kPassPitch * sizeof(Sum) <= kLdsBytes);

// One thread's run of one pass.
struct OutputRun {
  u32 lds_row, lds_column;
  u32 row, column;
  bool inside;

  CK_DEVICE OutputRun(const Product& product, Side<false> rows, Side<true> columns, u32 row_end,
                      u32 pass, u32 run)
      : lds_row(kD.row_major ? run / kRunsInRow : run % kPassRows),
        lds_column((kD.row_major ? run % kRunsInRow : run / kPassRows) * kOutputRun) {
    const u32 line = lds_row / kRows * (kTileM / kWavesM) + pass * kRows + lds_row % kRows;
    const u32 back = rows.back(line);
    row = rows.first + line - back;
    column = columns.first + lds_column;
    inside =
        run < kPassRuns && line % rows.kVector >= back && row < row_end && column < product.n();
  }

  CK_DEVICE void read(const Sum* staged, Side<true> columns,
                      Sum (&sums)[kHalves][kOutputRun]) const {
#pragma unroll
    for (u32 half = 0; half < kHalves; ++half) {
      const Sum* line = staged + lds_row * kPassPitch + half * columns.kHalfLines;
#pragma unroll
      for (u32 i = 0; i < kOutputRun; ++i) {
        const u32 at = lds_column + i;
        sums[half][i] =
            line[columns.kMovesBack ? smaller(at + columns.back(at), columns.kHalfLines - 1) : at];
      }
    }
  }
};

// LLVM pairs narrow stores, and then fails on a pair with one half in an accumulator register. So
// the sums go as vectors, or through ordinary registers.
template <class LaneSums>
CK_DEVICE void stage(Sum* fragment_row, Lane lane, const LaneSums& sums) {
  constexpr int kWidth = kInterleavedSums ? 1 : smaller(kLaneSums, 4);
#pragma unroll
  for (int first = 0; first < kLaneSums; first += kWidth) {
    Vector<Sum, kWidth> run;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      Sum sum = sums[first + i];
      if constexpr (kLift != 1) sum *= 1 / (kLift * kLiftB);
      if constexpr (kInterleavedSums) {
        CK_IN_REGISTER(sum);
      }
      run[i] = sum;
    }
    *reinterpret_cast<Vector<Sum, kWidth>*>(fragment_row + lane.column_summed(first)) = run;
  }
}

template <class Tile>
CK_DEVICE void write_tile(const Product& product, Side<false> rows, Side<true> columns,
                          const Tile& totals, u8* lds) {
  // Runs whose operands load together. With few waves to a SIMD, nothing else hides the wait.
  constexpr u32 kTogether = kFetches ? smaller(ceil_div(kPassRuns, kThreads), 2U) : 1;
  Sum* staged = static_cast<Sum*>(__builtin_assume_aligned(lds, kChunk));
  const Lane lane;
  const u32 row_end = product.row_end();
  Sum* own = staged + (lane.wave_m * kRows + lane.row()) * kPassPitch + lane.first_column();

  const auto stage_pass = [&](u32 pass) CK_INLINE {
    sync_block();
    for_each_index<0, kFragmentsM>([&](auto i) CK_INLINE {
      if (pass != i.value) return;
#pragma unroll
      for (int j = 0; j < kFragmentsN; ++j)
        stage(own + j * kColumns, lane, totals.sums[i.value][j]);
    });
    sync_block();
  };

#pragma unroll 1
  for (u32 pass = 0; pass < kFragmentsM; ++pass) {
    if (!kFetches) stage_pass(pass);
#pragma unroll 1
    for (u32 done = 0; done < kPassRuns; done += kTogether * kThreads) {
      const u32 first = done + thread_index();
      const bool partial = kSplits && product.p.splits > 1;
      Epilogue<kOutputRun> epilogues[kTogether];
#pragma unroll
      for (u32 i = 0; i < kTogether; ++i) {
        const OutputRun run(product, rows, columns, row_end, pass, first + i * kThreads);
        if (run.inside && !partial) epilogues[i].fetch(product, {product, run.row, run.column});
      }
      // The staging and its barriers hide the wait for a pass's first operands.
      if (kFetches && done == 0) stage_pass(pass);
#pragma unroll
      for (u32 i = 0; i < kTogether; ++i) {
        const OutputRun run(product, rows, columns, row_end, pass, first + i * kThreads);
        if (!run.inside) continue;
        const Place<kOutputRun> place(product, run.row, run.column);
        Sum sums[kHalves][kOutputRun];
        run.read(staged, columns, sums);
        if (partial) {
          store_partial_sums(product, block_y(), place, sums);
        } else {
          epilogues[i].finish(product, place, sums);
        }
      }
    }
  }
}

}  // namespace ck_jit::device

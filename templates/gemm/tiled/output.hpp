// Takes a tile's sums through LDS, a row of fragments at a time, so that the epilogue is compiled
// once and its stores fill whole cache lines whatever the instruction's layout.
//
// A wait for a load may wait for the stores before it too. So only C and an expression's matrices
// are loaded between the stores; scales and vectors come before the first.
#pragma once

#include "templates/gemm/split_k.hpp"
#include "templates/gemm/tiled/grid.hpp"
#include "templates/gemm/tiled/totals.hpp"

namespace ck_jit::device {

// A thread's runs of neighbours in a row of D. They all have the same columns, so the threads sweep
// down a pass a few rows at a time.
template <class C>
struct OutputRuns {
  using Mma = typename C::Mma;
  using Sum = typename C::Sum;
  static constexpr int kLength = kBits<C::kD.type> > 16 ? 4 : 8;
  static constexpr u32 kPassRows = Tiling<C>::kShape.pass_rows();
  static constexpr u32 kPassPitch = Tiling<C>::kShape.pass_pitch();
  static constexpr u32 kWaveRows = C::kTileM / C::kWavesM;
  static constexpr u32 kRunsInRow = C::kTileN / C::kHalves / kLength;
  static constexpr u32 kSweepRows = smaller(Tiling<C>::kThreads / kRunsInRow, kPassRows);
  static_assert(kSweepRows > 0);

  const TileOrigin<C>& origin;
  u32 row_end;
  u32 first_row = C::kD.row_major ? thread_index() / kRunsInRow : thread_index() % kSweepRows;
  u32 lds_column =
      (C::kD.row_major ? thread_index() % kRunsInRow : thread_index() / kSweepRows) * kLength;
  u32 column = origin.columns.first + lds_column;
  bool any = thread_index() < kSweepRows * kRunsInRow && column < origin.columns.extent;

  struct Run {
    u32 lds_row, row;
    bool inside;
  };

  CK_DEVICE Run at(u32 pass, u32 swept) const {
    const u32 lds_row = first_row + swept;
    const u32 line = lds_row / Mma::kRows * kWaveRows + pass * Mma::kRows + lds_row % Mma::kRows;
    const u32 back = origin.rows.back(line), row = origin.rows.first + line - back;
    return {lds_row, row,
            any && lds_row < kPassRows && line % RowSide<C>::kVector >= back && row < row_end};
  }

  CK_DEVICE void read(const Sum* staged_row, Sum (&sums)[C::kHalves][kLength]) const {
    const ColumnSide<C> columns = origin.columns;
#pragma unroll
    for (u32 half = 0; half < C::kHalves; ++half) {
      const Sum* line = staged_row + half * columns.kHalfLines;
#pragma unroll
      for (u32 i = 0; i < kLength; ++i) {
        const u32 at = lds_column + i;
        sums[half][i] =
            line[columns.kMovesBack ? smaller(at + columns.back(at), columns.kHalfLines - 1) : at];
      }
    }
  }
};

// Scales and operands by row. A thread loads those of one line of the tile, and hands them over
// in the padding at the end of that line's staged row, if they fit there.
template <class C>
struct RowInputs {
  using Runs = OutputRuns<C>;
  using Sum = typename C::Sum;
  using Inputs = Epilogue<C, Runs::kLength>;
  static constexpr u32 kThreads = Tiling<C>::kThreads, kRows = C::Mma::kRows;
  static constexpr bool kFit = Inputs::kRowWords <= Runs::kPassPitch - C::kTileN;
  static constexpr bool kStaged = kFit && Inputs::kRowWords > 0;
  static constexpr u32 kHeld = ceil_div(C::kTileM, kThreads);

  Inputs held[kHeld];

  static CK_DEVICE u32* padding(Sum* staged, u32 lds_row) {
    return reinterpret_cast<u32*>(staged + lds_row * Runs::kPassPitch + C::kTileN);
  }

  CK_DEVICE void fetch(const GemmOperands<C>& gemm, RowSide<C> rows, u32 row_end) {
#pragma unroll
    for (u32 i = 0; i < kHeld; ++i) {
      const u32 line = thread_index() + i * kThreads;
      const u32 row = smaller(rows.first + line - rows.back(line), row_end - 1);
      held[i].template fetch<kOfRow>(gemm, {gemm, row, 0});
    }
  }

  CK_DEVICE void stage(Sum* staged, u32 pass) const {
#pragma unroll
    for (u32 i = 0; i < kHeld; ++i) {
      const u32 line = thread_index() + i * kThreads;
      if (line < C::kTileM && line % Runs::kWaveRows / kRows == pass)
        held[i].put_row(padding(staged, line / Runs::kWaveRows * kRows + line % kRows));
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
CK_DEVICE void write_tile(const GemmOperands<C>& gemm, const TileOrigin<C>& origin,
                          const Job<C>& job, const Sums& totals, u8* lds) {
  using Mma = typename C::Mma;
  using Tile = typename Tiling<C>::Tile;
  using Sum = typename C::Sum;
  using Runs = OutputRuns<C>;
  using Rows = RowInputs<C>;
  using Inputs = typename Rows::Inputs;
  constexpr u32 kOfRun = Rows::kFit ? kOfElement : kOfElement | kOfRow;
  constexpr bool kRunsFetch = !Rows::kFit || (decltype(Inputs::operands)::kInputs & kOfRun) != 0;
  // Runs whose operands load together. With few waves to a SIMD, nothing else hides the wait.
  constexpr u32 kTogether = kRunsFetch && Runs::kSweepRows < Runs::kPassRows ? 2 : 1;

  Sum* staged = static_cast<Sum*>(__builtin_assume_aligned(lds, kChunk));
  const typename Tile::Lane lane;
  const Runs runs = {origin, gemm.row_end()};
  Sum* own = staged + (lane.wave_m * Mma::kRows + Mma::row(lane.index)) * Runs::kPassPitch +
             lane.first_column();
  const Global d = gemm.template matrix<C::kD.type>(gemm.p.d);

  Inputs of_columns = {};
  Rows of_rows = {};
  if (kFetches<C> && !job.is_part()) {
    if (runs.any) of_columns.template fetch<kOfColumn>(gemm, {gemm, 0, runs.column});
    if constexpr (Rows::kStaged) of_rows.fetch(gemm, origin.rows, runs.row_end);
  }
  finish_loads();

  const auto stage_pass = [&](u32 pass) CK_INLINE {
    sync_block();
    for_each_index<0, Tile::kFragmentsM>([&](auto i) CK_INLINE {
      if (pass != i.value) return;
#pragma unroll
      for (int j = 0; j < Tile::kFragmentsN; ++j)
        stage<C>(own + j * Mma::kColumns, lane.index, totals.sums[i.value][j]);
    });
    if constexpr (Rows::kStaged) of_rows.stage(staged, pass);
    sync_block();
  };

#pragma unroll 1
  for (u32 pass = 0; pass < Tile::kFragmentsM; ++pass) {
    if (!kRunsFetch) stage_pass(pass);
#pragma unroll 1
    for (u32 swept = 0; swept < Runs::kPassRows; swept += kTogether * Runs::kSweepRows) {
      Inputs inputs[kTogether];
#pragma unroll
      for (u32 i = 0; i < kTogether; ++i) {
        inputs[i] = of_columns;
        const auto run = runs.at(pass, swept + i * Runs::kSweepRows);
        if (kRunsFetch && run.inside && !job.is_part())
          inputs[i].template fetch<kOfRun>(gemm, {gemm, run.row, runs.column});
      }
      // The staging and its barriers hide the wait for a pass's first operands.
      if (kRunsFetch && swept == 0) stage_pass(pass);
#pragma unroll
      for (u32 i = 0; i < kTogether; ++i) {
        const auto run = runs.at(pass, swept + i * Runs::kSweepRows);
        if (!run.inside) continue;
        Sum sums[C::kHalves][Runs::kLength];
        runs.read(staged + run.lds_row * Runs::kPassPitch, sums);
        if (job.is_part()) {
          store_slice(sums, [&](u32 half) CK_INLINE {
            return part_sums(gemm, job.part, run.row - origin.rows.first, half, runs.lds_column);
          });
          continue;
        }
        const Place<C, Runs::kLength> place(gemm, run.row, runs.column);
        if constexpr (Rows::kStaged) inputs[i].take_row(Rows::padding(staged, run.lds_row));
        if (!kRunsFetch && Inputs::kHasC && __builtin_expect(gemm.p.beta != 0, 0)) {
          inputs[i].template fetch<kOfElement>(gemm, place);
          finish_loads();
        }
        place.template store<C::kD.type, C::kD.row_major>(d, gemm.p.d,
                                                          inputs[i].evaluate(gemm, place, sums));
      }
    }
  }
}

}  // namespace ck_jit::device

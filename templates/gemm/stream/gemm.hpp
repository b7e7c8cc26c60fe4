// The streaming GEMM, for few rows. No weight is used twice, so none passes through LDS. The waves
// of a workgroup share one small tile of D and take turns along k, with no barrier until they add
// their sums.
#pragma once

#include "templates/gemm/epilogue.hpp"
#include "templates/gemm/stream/operand.hpp"
#include "templates/gemm/stream/shape.hpp"
#include "templates/tile/reduce.hpp"

namespace ck_jit::device {

template <class C>
struct StreamingWave {
  using Mma = typename C::Mma;
  using Sum = typename C::Sum;
  using T = Turn<C>;
  using Near = OperandStream<C, C::kSwapped>;
  using Far = OperandStream<C, !C::kSwapped>;
  using Tile =
      RegisterTile<Mma, C::kSwapped ? C::kTileN : C::kTileM, C::kSwapped ? C::kTileM : C::kTileN>;
  static constexpr int kSums = Tile::kFragmentsM * Tile::kFragmentsN * Mma::kLaneSums;

  // Which sum of which fragments the lane's nth is.
  struct Nth {
    int n, sum = n % Mma::kLaneSums, far = n / Mma::kLaneSums % Tile::kFragmentsN;
    int near = n / Mma::kLaneSums / Tile::kFragmentsN;
  };

  Tile tile = {};
  Sum totals[kSums] = {};  // of the scaled stretches

  // Walks k backwards from `k`, so that only the first turn can be partial. Each pass is loaded
  // again as soon as it is multiplied, which keeps almost a whole turn in flight.
  CK_DEVICE void run(const GemmOperands<C>& gemm, Near near, Far far, u32 k) {
    constexpr u32 kLap = C::kWaves * C::kTileK;
#pragma unroll
    for (int pass = 0; pass < T::kPasses; ++pass) load<T::kMayBePartial>(near, far, pass, k);
    if (T::kMayBePartial && k + C::kTileK > gemm.k()) near.erase_repeats(k), far.erase_repeats(k);
    if constexpr (C::kK > kLap) {
#pragma unroll 1
      while (k >= kLap) {
        k -= kLap;
#pragma unroll
        for (int pass = 0; pass < T::kPasses; ++pass) {
          multiply(near, far, pass);
          load<false>(near, far, pass, k);
        }
      }
    }
#pragma unroll
    for (int pass = 0; pass < T::kPasses; ++pass) multiply(near, far, pass);
  }

  // Loads return in order, so each must keep its place for a wait to leave the later ones alone.
  template <bool Partial>
  static CK_DEVICE void load(Near& near, Far& far, int pass, u32 k) {
    far.template load<Partial>(pass, k);
    near.template load<Partial>(pass, k);
    keep_order();
  }

  CK_DEVICE void multiply(Near& near, Far& far, int pass) {
    typename Near::Operands x[T::kSteps];
    typename Far::Operands y[T::kSteps];
    near.convert_pass(pass, x);
    far.convert_pass(pass, y);
#pragma unroll
    for (int step = 0; step < T::kSteps; ++step) tile.mma(x[step], y[step]);
    if (C::kScalesAlongK && T::ends_stretch(pass)) {
      const int stretch = pass / T::kStretchPasses;
#pragma unroll
      for (int n = 0; n < kSums; ++n) {
        const Nth at = {n};
        totals[n] += near.scale(stretch, at.near, at.sum) * far.scale(stretch, at.far, at.sum) *
                     static_cast<Sum>(tile.sums[at.near][at.far][at.sum]);
      }
      tile = {};
    }
    keep_order();
  }

  CK_DEVICE void stage(Sum* staged) const {
    const u32 lane = thread_index() % Mma::kWaveLanes;
#pragma unroll
    for (int n = 0; n < kSums; ++n) {
      const Nth at = {n};
      const u32 near = at.near * Mma::kRows + Mma::row(lane);
      const u32 far = at.far * Mma::kColumns + Mma::column_summed(lane, at.sum);
      const u32 row = C::kSwapped ? far : near, column = C::kSwapped ? near : far;
      Sum sum = C::kScalesAlongK ? totals[n] : static_cast<Sum>(tile.sums[at.near][at.far][at.sum]);
      if constexpr (Mma::kLanes == Lanes::alone) sum = wave_reduce<Add, Mma::kLaneGroups>(sum);
      // LLVM pairs the stores, and fails if one half is in an accumulator register.
      CK_IN_REGISTER(sum);
      if (Mma::kLanes != Lanes::alone || Mma::group(lane) == 0)
        staged[row * stream_pitch(C::kTileN) + column] = sum;
    }
  }
};

// Adds the waves' sums in a fixed order, and ends in the epilogue.
template <class C>
CK_DEVICE void add_waves(const GemmOperands<C>& gemm, RowSide<C> rows, ColumnSide<C> columns,
                         const typename C::Sum* staged) {
  using Sum = typename C::Sum;
  constexpr u32 kLength = 4, kRunsInRow = ColumnSide<C>::kHalfLines / kLength;
  constexpr u32 kThreads = C::kWaves * C::Mma::kWaveLanes, kPitch = stream_pitch(C::kTileN);
#pragma unroll 1
  for (u32 done = 0; done < C::kTileM * kRunsInRow; done += kThreads) {
    const u32 row = (done + thread_index()) / kRunsInRow;
    const u32 column = (done + thread_index()) % kRunsInRow * kLength;
    const bool inside = row < smaller(C::kTileM, rows.extent - rows.first) &&
                        columns.first + column < columns.extent;
    const Place<C, kLength> place(gemm, rows.first + row, columns.first + column);
    Epilogue<C, kLength> epilogue;
    if (inside) epilogue.fetch(gemm, place);
    if (done == 0) sync_block();  // which hides the wait for the epilogue's operands
    if (!inside) continue;

    Sum sums[C::kHalves][kLength] = {};
#pragma unroll
    for (u32 i = 0; i < C::kWaves * C::kHalves; ++i) {
      const u32 wave = i / C::kHalves, half = i % C::kHalves;
      const auto part = *reinterpret_cast<const Vector<Sum, kLength>*>(
          staged + (wave * C::kTileM + row) * kPitch + half * columns.kHalfLines + column);
#pragma unroll
      for (u32 j = 0; j < kLength; ++j) sums[half][j] += part[j];
    }
    epilogue.finish(gemm, place, sums);
  }
}

// Working a table out takes more than a quarter of what widening its group does. A scale has only 8
// bits, so all of them are worked out once.
template <class C>
CK_DEVICE void write_tables(u8* tables) {
  constexpr Type kScale = C::kBScale.folded ? C::kBScale.type : C::kAScale.type;
  for (u32 code = thread_index(); code < kScaleCodes; code += C::kWaves * C::Mma::kWaveLanes) {
    const auto table = Fp4Table<C::Mma::kTypeA>::of(Packed<kScale, 1>{{code}}.get(0));
    write_lds(tables + code * sizeof table, bit_cast<Words<4>>(table));
  }
  sync_block();
}

// x counts tiles, and z members of the batch.
template <class C>
CK_DEVICE void streaming_gemm(const GemmParams& p) {
  constexpr u32 kSumBytes = stream_lds_bytes(C::kWaves, C::kTileM, C::kTileN);
  CK_LDS(lds, kSumBytes + (C::kHasTables ? kStreamTableBytes : 0));
  auto* staged = static_cast<typename C::Sum*>(__builtin_assume_aligned(lds, kChunk));
  GemmOperands<C> gemm(p, p.first_member + block_z());
  constexpr u32 kColumns = ColumnSide<C>::kHalfLines;
  const u32 block = p.first_tile + block_x(), blocks_in_row = ceil_div(gemm.n(), kColumns);
  u32 slot = block / blocks_in_row, column = block % blocks_in_row;
  if (const u32 slots = ceil_div(gemm.m(), C::kTileM);
      C::kGroups == 0 && slots > 1 && slots < blocks_in_row) {
    // The tiles that read the same weights run together, and on one chiplet: the hardware deals
    // workgroups to those in turn.
    const u32 first = block / (slots * p.chiplets) * p.chiplets, within = block - first * slots;
    const u32 width = smaller(p.chiplets, blocks_in_row - first);
    slot = within / width, column = first + within % width;
  }
  const u32 first_row = gemm.template enter_slot<C::kTileM>(slot);
  const RowSide<C> rows = {first_row, gemm.row_end()};
  const ColumnSide<C> columns = {column * kColumns, gemm.n()};
  if (C::kGroups > 0 && rows.first >= rows.extent) return;

  u8* const tables = lds + kSumBytes;
  if constexpr (C::kHasTables) write_tables<C>(tables);
  const u32 wave = broadcast(thread_index() / C::Mma::kWaveLanes);
  const u32 turns = ceil_div(gemm.k(), C::kTileK);
  StreamingWave<C> sums;
  if (gemm.multiplies && wave < turns) {
    const u32 k = (turns - 1 - wave) * C::kTileK;
    if constexpr (C::kSwapped) {
      sums.run(gemm, {gemm, columns, tables}, {gemm, rows, tables}, k);
    } else {
      sums.run(gemm, {gemm, rows, tables}, {gemm, columns, tables}, k);
    }
  }
  sums.stage(staged + wave * C::kTileM * stream_pitch(C::kTileN));
  add_waves(gemm, rows, columns, staged);
  save_amax(gemm);
}

}  // namespace ck_jit::device

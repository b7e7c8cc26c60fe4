// The GEMM for very many short rows. A workgroup keeps a panel of B in LDS, and its waves take
// strip after strip of rows: from memory to the matrix instruction, and from the sums to memory. No
// wave waits for another.
#pragma once

#include "templates/gemm/epilogue.hpp"
#include "templates/tile/register_tile.hpp"

namespace ck_jit::device {

template <class C>
struct TallShape {
  using Mma = typename C::Mma;
  static constexpr u32 kRun = 8;  // elements of one load or store
  // The lanes that share a row take one run of a band each.
  static constexpr u32 kBand = Mma::kRowLanes * kRun, kBands = C::kTileN / kBand;
  static constexpr u32 kSteps = C::kTileK / Mma::kStepDepth;
  static constexpr u32 kFragmentRuns = Mma::kFragmentBytes / kChunk;
  using Tile = RegisterTile<Mma, C::kTileM, kBand>;
  struct Runs {
    Words<4> runs[kFragmentRuns];
  };

  // Where along k a run of the lane's fragment starts.
  static CK_DEVICE u32 depth(u32 lane, u32 step, u32 run) {
    return step * Mma::kStepDepth +
           (Mma::group(lane) % Mma::kLaneGroups * kFragmentRuns + run) * kRun;
  }
};

// Holds the fragments as the lanes read them. Within a band, the columns are dealt to the fragments
// so that a lane's sums are neighbours in D.
template <class C>
struct Panel {
  using S = TallShape<C>;
  using Mma = typename C::Mma;
  static constexpr u32 kLanes = Mma::kColumns * Mma::kLaneGroups;  // the others repeat these
  static constexpr u32 kBandFragments = S::Tile::kFragmentsN;
  static constexpr u32 kRuns = C::kTileN * C::kTileK / S::kRun;

  u8* lds;

  CK_DEVICE void fill(const GemmOperands<C>& gemm, u32 first_column) const {
    using Run = Packed<C::kB.type, S::kRun>;
    constexpr u32 kThreads = C::kWaves * Mma::kWaveLanes;
    constexpr int kInFlight = C::kB.row_major ? 2 : 8;
    const i64 ld = gemm.p.b.ld;
    // Spare threads repeat the last run, so that no load waits behind a branch.
#pragma unroll kInFlight
    for (u32 done = 0; done < kRuns; done += kThreads) {
      const u32 i = smaller(done + thread_index(), kRuns - 1);
      const u32 lane = i % kLanes, run = i / kLanes % S::kFragmentRuns;
      const u32 fragment = i / kLanes / S::kFragmentRuns;
      const u32 k = S::depth(lane, fragment / kBandFragments % S::kSteps, run);
      const u32 band = fragment / kBandFragments / S::kSteps;
      const u32 column = first_column + band * S::kBand + dealt(lane, fragment % kBandFragments);
      const u32 n = smaller(column, C::kN - 1), from = smaller(k, C::kK - S::kRun);
      const Run elements =
          C::kB.row_major ? Run::gather(advance<C::kB.type>(gemm.b(), from * ld + n), ld, S::kRun)
                          : Run::load_whole(advance<C::kB.type>(gemm.b(), n * ld + from));
      write_lds(lds + i * kChunk, k < C::kK ? elements.words : Words<4>{});
    }
    sync_block();
  }

  CK_DEVICE typename Mma::Fragment read(u32 band, u32 step, u32 index) const {
    const u32 first = ((band * S::kSteps + step) * kBandFragments + index) * S::kFragmentRuns;
    typename S::Runs fragment;
#pragma unroll
    for (u32 run = 0; run < S::kFragmentRuns; ++run) {
      fragment.runs[run] =
          read_lds<Words<4>>(lds + ((first + run) * kLanes + lane_index() % kLanes) * kChunk);
    }
    return bit_cast<typename Mma::Fragment>(fragment);
  }

 private:
  // The band's column that a lane gives to a fragment. It undoes Mma::column_summed().
  static CK_DEVICE u32 dealt(u32 lane, u32 fragment) {
    constexpr bool kAlternates = Mma::kLanes == Lanes::interleaved;
    const u32 column = Mma::column_read(lane);
    const u32 group = kAlternates ? column % Mma::kRowLanes : column / Mma::kLaneSums;
    const u32 sum = kAlternates ? column / Mma::kRowLanes : column % Mma::kLaneSums;
    return group * S::kRun + fragment * Mma::kLaneSums + sum;
  }
};

// A wave's rows of A, whole. Past an edge, the last row or run is read again.
template <class C>
struct Strip {
  using S = TallShape<C>;
  using Mma = typename C::Mma;
  static constexpr u32 kFragments = S::Tile::kFragmentsM;
  static constexpr u32 kRowRuns = S::kSteps * S::kFragmentRuns;

  typename S::Runs fragments[S::kSteps][kFragments];

  CK_DEVICE void load(const GemmOperands<C>& gemm, u32 first_row) {
#pragma unroll
    for (u32 n = 0; n < kFragments * kRowRuns; ++n) {
      const u32 i = n / kRowRuns, step = n % kRowRuns / S::kFragmentRuns;
      const u32 run = n % S::kFragmentRuns;
      const u32 row = smaller(first_row + i * Mma::kRows + Mma::row(lane_index()), gemm.m() - 1);
      const u32 k = S::depth(lane_index(), step, run);
      const u32 from = is_whole(step) ? k : smaller(k, C::kK - S::kRun);
      const Global start = advance<C::kA.type>(gemm.a(), row * gemm.p.a.ld + from);
      CK_TRACE(operand_read, start, kChunk);
      fragments[step][i].runs[run] = device::load<Words<4>>(start);
    }
  }

  CK_DEVICE typename S::Tile::A operands(u32 step) const {
    typename S::Tile::A a;
#pragma unroll
    for (u32 i = 0; i < kFragments; ++i) {
      typename S::Runs own = fragments[step][i];
#pragma unroll
      for (u32 run = 0; run < S::kFragmentRuns; ++run) {
        if (!is_whole(step) && S::depth(lane_index(), step, run) >= C::kK) own.runs[run] = {};
      }
      a.fragments[i] = bit_cast<typename Mma::Fragment>(own);
    }
    return a;
  }

 private:
  static constexpr bool is_whole(u32 step) { return (step + 1) * Mma::kStepDepth <= C::kK; }
};

template <bool ReadsC, class C>
CK_DEVICE void multiply_strip(const GemmOperands<C>& gemm, const Strip<C>& strip, Panel<C> panel,
                              u32 first_row, u32 first_column) {
  using S = TallShape<C>;
  using Mma = typename C::Mma;
  constexpr u32 kFragments = Strip<C>::kFragments;
  typename S::Tile::A a[S::kSteps];
#pragma unroll
  for (u32 step = 0; step < S::kSteps; ++step) a[step] = strip.operands(step);

  const u32 bands = smaller(S::kBands, ceil_div(C::kN - first_column, S::kBand));
#pragma unroll 1
  for (u32 band = 0; band < bands; ++band) {
    const u32 column = first_column + band * S::kBand + Mma::group(lane_index()) * S::kRun;
    const auto place = [&](u32 i) CK_INLINE {
      return Place<C, S::kRun>(gemm, first_row + i * Mma::kRows + Mma::row(lane_index()), column);
    };
    const auto is_inside = [&](u32 i)
                               CK_INLINE { return place(i).row < gemm.m() && column < C::kN; };
    Epilogue<C, S::kRun, ReadsC> epilogues[kFragments];
#pragma unroll
    for (u32 i = 0; i < kFragments; ++i) {
      if (is_inside(i)) epilogues[i].fetch(gemm, place(i));
    }

    typename S::Tile tile;
#pragma unroll
    for (u32 n = 0; n < S::kSteps * S::Tile::kFragmentsN; ++n) {
      const u32 step = n / S::Tile::kFragmentsN, j = n % S::Tile::kFragmentsN;
      tile.mma_column(a[step], panel.read(band, step, j), j);
    }

#pragma unroll
    for (u32 i = 0; i < kFragments; ++i) {
      typename C::Sum sums[1][S::kRun];
#pragma unroll
      for (u32 j = 0; j < S::kRun; ++j)
        sums[0][j] = tile.sums[i][j / Mma::kLaneSums][j % Mma::kLaneSums];
      if (is_inside(i)) epilogues[i].finish(gemm, place(i), sums);
    }
  }
}

// x counts panels, y the p.whole_tiles workgroups that share one, and z members of the batch.
template <class C>
CK_DEVICE void tall_gemm(const GemmParams& p) {
  CK_LDS(lds, Panel<C>::kRuns * kChunk);
  const GemmOperands<C> gemm(p, p.first_member + block_z());
  const Panel<C> panel = {lds};
  const u32 column = block_x() * C::kTileN, lap = p.whole_tiles * C::kWaves * C::kTileM;
  u32 row = (block_y() * C::kWaves + broadcast(wave_index())) * C::kTileM;

  Strip<C> next;
  next.load(gemm, row);
  panel.fill(gemm, column);
  // A wait for C would be one for the next strip too, so the usual loop has none.
  const auto run = [&](auto reads_c) CK_INLINE {
#pragma unroll 1
    for (; row < gemm.m(); row += lap) {
      const Strip<C> strip = next;
      if (row + lap < gemm.m()) next.load(gemm, row + lap);
      multiply_strip<decltype(reads_c)::value>(gemm, strip, panel, row, column);
    }
  };
  p.beta != 0 ? run(Index<1>()) : run(Index<0>());
  save_amax(gemm);
}

}  // namespace ck_jit::device

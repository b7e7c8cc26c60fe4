// One wave's share of a tile: a grid of fragments, each what one instruction multiplies. B is the
// instruction's first operand, so that a lane's sums are neighbours in a row of D.
#pragma once

#include "templates/tiled/lds_tile.hpp"

namespace ck_jit::device {

constexpr int kFragmentsM = kTileM / kWavesM / kRows;
constexpr int kFragmentsN = kTileN / kWavesN / kColumns;
constexpr int kLaneSums = sizeof(Sums) / sizeof(Partial);

// A lane reads whole chunks, and feeds them to the instruction slice by slice. That takes k in
// another order than the instruction's own, but in the same for A and B.
constexpr u32 kFragmentBytes = larger<u32>(sizeof(Slice), kChunk);
constexpr int kFragmentChunks = kFragmentBytes / kChunk;
constexpr int kSlices = kFragmentBytes / sizeof(Slice);
constexpr int kSteps = kLineBytes / (kFragmentBytes * kLaneGroups);

// What a lane reads, and which sums it ends up with.
struct Lane {
  u32 index = thread_index() % kWaveSize;
  u32 wave_m = thread_index() / kWaveSize / kWavesN;
  u32 wave_n = thread_index() / kWaveSize % kWavesN;

  CK_DEVICE u32 row() const {
    return kLanesMultiplyAlone ? index / kColumns : kPairsRows ? index / 4 : index % kRows;
  }
  CK_DEVICE u32 column_read() const { return index % kColumns; }
  CK_DEVICE u32 group() const { return kPairsRows ? index % 4 : index / kRows; }
  CK_DEVICE u32 column_summed(int sum) const {
    if (kLanesMultiplyAlone) return index % kColumns;
    return kInterleavedSums ? group() + sum * (kWaveSize / kRows) : group() * kLaneSums + sum;
  }

  // The same within the tile, for the wave's first fragment.
  CK_DEVICE u32 first_row() const { return wave_m * (kTileM / kWavesM) + row(); }
  CK_DEVICE u32 first_column() const { return wave_n * (kTileN / kWavesN); }
};

#ifdef __CUDA_ARCH__
// mma.sync wants a slice of two fragments of A in alternate registers, so that is what a read
// takes.
template <class Fragments>
CK_DEVICE void read_for_mma(Fragments& to, const u8* lds, Lane lane, u32 step, bool is_b, int i) {
  const u32 chunk = step * kLaneGroups + (is_b ? lane.index / 8 : i % 2 * 2 + lane.index / 16);
  const u32 line = is_b ? lane.first_column() + lane.column_read()
                        : lane.first_row() - lane.row() + lane.index % 16;
  const Words<4> x =
      read_blocks(lds + (is_b ? Side<true>::offset(line, i * kColumns, chunk * kChunk)
                              : Side<false>::offset(line, i / 2 * 2 * kRows, chunk * kChunk)));
  if (is_b) {
    to.b[i] = {{{x[0], x[1]}, {x[2], x[3]}}};
  } else {
    to.a[i / 2 * 2].slices[i % 2] = {x[0], x[2]};
    to.a[i / 2 * 2 + 1].slices[i % 2] = {x[1], x[3]};
  }
}
#endif

// The operands of one step along k.
struct Fragments {
  static constexpr int kReads = kFragmentsM + kFragmentsN;
  struct Chunks {
    Words<4> chunks[kFragmentChunks];
  };
  struct Slices {
    Slice slices[kSlices];
  };

  Slices a[kFragmentsM], b[kFragmentsN];

  // B first, as the first products need all of it.
  CK_DEVICE void read(const u8* lds, Lane lane, u32 step, int which) {
    const u32 byte = (step * kLaneGroups + lane.group() % kLaneGroups) * kFragmentBytes;
    const bool is_b = which < kFragmentsN;
    const int i = is_b ? which : which - kFragmentsN;
#ifdef __CUDA_ARCH__
    if constexpr (kPairsRows) return read_for_mma(*this, lds, lane, step, is_b, i);
#endif
    Chunks read;
#pragma unroll
    for (int chunk = 0; chunk < kFragmentChunks; ++chunk) {
      const u32 at = byte + chunk * kChunk;
      read.chunks[chunk] = read_lds<Words<4>>(
          lds +
          (is_b ? Side<true>::offset(lane.first_column() + lane.column_read(), i * kColumns, at)
                : Side<false>::offset(lane.first_row(), i * kRows, at)));
    }
    (is_b ? b[i] : a[i]) = bit_cast<Slices>(read);
  }
};

struct WaveTile {
  static constexpr int kRowsAtOnce = kPairsRows ? 2 : 1;
  static constexpr int kPerSlice = kFragmentsM / kRowsAtOnce * kFragmentsN;
  static constexpr int kProducts = kSlices * kPerSlice;  // instructions of one step

  Sums sums[kFragmentsM][kFragmentsN] = {};

  // Left alone, LLVM 22 gives the sums the vector registers, and copies all else in and out of the
  // accumulators on each turn of the loop.
  CK_DEVICE void move_to_accumulators() {
#pragma unroll
    for (int i = 0; i < kFragmentsM * kFragmentsN; ++i) {
      CK_IN_ACCUMULATOR(sums[i / kFragmentsN][i % kFragmentsN]);
    }
  }

  // Slice by slice, so that an instruction never waits for the sums of the one before it.
  template <int First = 0, int Last = kProducts>
  CK_DEVICE void multiply(const Fragments& x) {
#pragma unroll
    for (int product = First; product < Last; ++product) {
      const int slice = product / kPerSlice;
      const int i = product % kPerSlice / kFragmentsN * kRowsAtOnce, j = product % kFragmentsN;
      const int i2 = i + kRowsAtOnce - 1;
      issue(x.a[i].slices[slice], x.a[i2].slices[slice], x.b[j].slices[slice], sums[i][j],
            sums[i2][j]);
    }
  }
};

// The totals of a product whose scales change along k. A tile never spans two groups of them.
struct ScaledTotals {
  static constexpr bool kScalesA = kAScale.scaling >= Scaling::group;
  static constexpr bool kScalesB = kBScale.scaling >= Scaling::group;
  // A fragment lies within one block of B, unless the up half starts in the middle of one.
  static constexpr int kBFactors = kBScale.scaling == Scaling::block && !kGated ? 1 : kLaneSums;

  Sum sums[kFragmentsM][kFragmentsN][kLaneSums] = {};
  Run<kAScale.type, 1> a[kFragmentsM];
  Run<kBScale.type, 1> b[kFragmentsN][kBFactors];

  CK_DEVICE void fetch(const Product& product, Side<false> rows, Side<true> columns, Lane lane,
                       u32 k) {
#pragma unroll
    for (int i = 0; i < (kScalesA ? kFragmentsM : 0); ++i) {
      const u32 row = rows.channel(lane.first_row() + i * kRows);
      a[i] = a[i].load_whole(product.scale_at<false>(product.p.a_scale.address, row, k));
    }
#pragma unroll
    for (int i = 0; i < (kScalesB ? kFragmentsN * kBFactors : 0); ++i) {
      const int j = i / kBFactors, sum = i % kBFactors;
      // A line that was moved back may repeat a column of the block before.
      const u32 line = lane.first_column() + j * kColumns + lane.column_summed(sum);
      const u32 column = kBFactors < kLaneSums ? smaller(columns.first + line, columns.extent - 1)
                                               : columns.channel(line);
      b[j][sum] =
          b[j][sum].load_whole(product.scale_at<true>(product.p.b_scale.address, column, k));
    }
  }

  CK_DEVICE void take(WaveTile& tile) {
#pragma unroll
    for (int fragment = 0; fragment < kFragmentsM * kFragmentsN; ++fragment) {
      const int i = fragment / kFragmentsN, j = fragment % kFragmentsN;
#pragma unroll
      for (int sum = 0; sum < kLaneSums; ++sum) {
        const Sum scale =
            (kScalesA ? a[i].get(0) : 1) * (kScalesB ? b[j][sum % kBFactors].get(0) : 1);
        sums[i][j][sum] += scale * static_cast<Sum>(tile.sums[i][j][sum]);
      }
      tile.sums[i][j] = Sums{};
    }
  }
};

}  // namespace ck_jit::device

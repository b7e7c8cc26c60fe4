// One wave's share of a tile: a grid of fragments, each what one instruction multiplies. B is the
// instruction's first operand, so that a lane's sums are neighbours in a row of D.
#pragma once

#include "templates/gemm/tiled/lds_tile.hpp"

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
  u32 index = thread_index() % kLanes;
  u32 wave_m = thread_index() / kLanes / kWavesN;
  u32 wave_n = thread_index() / kLanes % kWavesN;

  CK_DEVICE u32 row() const {
    return kLanesMultiplyAlone ? index / kColumns : kPairsRows ? index / 4 : index % kRows;
  }
  CK_DEVICE u32 column_read() const { return index % kColumns; }
  CK_DEVICE u32 group() const { return kPairsRows ? index % 4 : index / kRows; }
  CK_DEVICE u32 column_summed(int sum) const {
    if (kLanesMultiplyAlone) return index % kColumns;
    return kInterleavedSums ? group() + sum * (kLanes / kRows) : group() * kLaneSums + sum;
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

  // `which` counts B's fragments first, as the first products need all of them.
  static constexpr bool is_b(int which) { return which < kFragmentsN; }
  static constexpr int index(int which) { return is_b(which) ? which : which - kFragmentsN; }
  CK_DEVICE Slices& operator[](int which) { return is_b(which) ? b[which] : a[index(which)]; }

  // Where a byte of the lane's fragment lies in LDS.
  static CK_DEVICE u32 offset(Lane lane, u32 step, int which, u32 byte) {
    const u32 at = (step * kLaneGroups + lane.group() % kLaneGroups) * kFragmentBytes + byte;
    return is_b(which)
               ? Side<true>::offset(lane.first_column() + lane.column_read(), which * kColumns, at)
               : Side<false>::offset(lane.first_row(), index(which) * kRows, at);
  }

  CK_DEVICE void read(const u8* lds, Lane lane, u32 step, int which) {
#ifdef __CUDA_ARCH__
    if constexpr (kPairsRows)
      return read_for_mma(*this, lds, lane, step, is_b(which), index(which));
#endif
    Chunks read;
#pragma unroll
    for (int chunk = 0; chunk < kFragmentChunks; ++chunk) {
      read.chunks[chunk] = read_lds<Words<4>>(lds + offset(lane, step, which, chunk * kChunk));
    }
    (*this)[which] = bit_cast<Slices>(read);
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

}  // namespace ck_jit::device

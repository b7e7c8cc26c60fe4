// An Mma is a multiplying instruction with its lane layout. codegen/common/instruction.hpp writes
// one as a struct that derives from MmaLayout and has a function mma().
//
// B is the instruction's first operand. So all of a lane's sums in a fragment lie in one row.
#pragma once

#include "templates/tile/mma_shape.hpp"
#include "templates/tile/packed.hpp"

namespace ck_jit::device {

// The order in which the lanes take k: each group of lanes takes RunBytes in its turn. Any order
// gives the same product, so long as A and B have the same one.
template <u32 RunBytes>
struct KOrder {
  static constexpr u32 kRunBytes = RunBytes;
};

template <Type A, Type B, class SumType, class SliceType, Lanes Layout, int WaveSize,
          int LaneGroups>
struct MmaLayout {
  static constexpr MmaShape kShape = {Layout, WaveSize, LaneGroups, sizeof(SliceType)};
  static constexpr Type kTypeA = A, kTypeB = B;
  static constexpr Lanes kLanes = Layout;
  static constexpr u32 kWaveLanes = WaveSize, kLaneGroups = LaneGroups;
  static constexpr u32 kRows = kShape.rows(), kColumns = kShape.columns();
  static constexpr int kLaneSums = kShape.lane_sums();
  static constexpr u32 kFragmentBytes = kShape.fragment_bytes();
  static constexpr int kSlices = kFragmentBytes / sizeof(SliceType);
  static constexpr u32 kStepDepth = kShape.step_bytes() * 8 / kBits<A>;
  static constexpr bool kPairsRows = Layout == Lanes::paired_rows;
  // The lanes that share a row, and how far apart they are.
  static constexpr u32 kRowLanes = kWaveLanes / kRows;
  static constexpr u32 kRowLaneStride = Layout == Lanes::alone || kPairsRows ? 1 : kRows;

  using Sum = SumType;
  using Slice = SliceType;
  using Accumulator = Vector<Sum, kLaneSums>;
  // The order that is fastest to read from LDS. mma.sync wants A's rows in alternate registers.
  using Order = KOrder<kPairsRows        ? larger(kBits<A> / 8, 4)
                       : LaneGroups == 4 ? kChunk
                                         : kFragmentBytes>;

  // A lane's share of kRows rows of A, or of kColumns columns of B, for one step.
  struct Fragment {
    Slice slices[kSlices];
  };

  static CK_DEVICE u32 row(u32 lane) {
    return Layout == Lanes::alone ? lane / kColumns : kPairsRows ? lane / 4 : lane % kRows;
  }
  static CK_DEVICE u32 column_read(u32 lane) { return kPairsRows ? lane / 4 : lane % kColumns; }
  static CK_DEVICE u32 group(u32 lane) { return kPairsRows ? lane % 4 : lane / kRows; }
  static CK_DEVICE u32 column_summed(u32 lane, int sum) {
    if (Layout == Lanes::alone) return lane % kColumns;
    return Layout == Lanes::interleaved ? group(lane) + sum * kRowLanes
                                        : group(lane) * kLaneSums + sum;
  }

  // Where in its line a byte of the lane's fragment for a step lies.
  template <u32 RunBytes>
  static CK_DEVICE u32 byte_in_line(u32 lane, u32 step, u32 byte, KOrder<RunBytes> /*order*/) {
    if constexpr (RunBytes != kFragmentBytes) {
      const u32 own = step * kFragmentBytes + byte;
      step = own / RunBytes, byte = own % RunBytes;
    }
    // Pairs of lanes take f64 from chunks half a line apart, so four rows meet in no bank.
    if constexpr (kPairsRows && kBits<A> == 64)
      return (step / 4 * 8 + group(lane) / 2 * 4 + step % 4) * kChunk + group(lane) % 2 * 8 + byte;
    return (step * kLaneGroups + group(lane) % kLaneGroups) * RunBytes + byte;
  }
};

// With mma.sync's layout a lane has only 4 bytes of a fragment's row, which would be a poor store.
// From its word of each of four fragments, this gives it all of one's.
CK_DEVICE void transpose_among_four(Words<4>& words) {
  for_each_index<0, 4>([&](auto n) CK_INLINE {
    constexpr u32 kMask = decltype(n)::value / 2 + 1, kLow = decltype(n)::value % 2 * (3 - kMask);
    const bool is_high = (lane_index() & kMask) != 0;
    const u32 low = words[kLow], high = words[kLow + kMask];
    const u32 other = shuffle_xor<kMask>(is_high ? low : high);
    words[kLow] = is_high ? other : low, words[kLow + kMask] = is_high ? high : other;
  });
}

}  // namespace ck_jit::device

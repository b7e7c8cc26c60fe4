// What comes between two chained products: reductions over a register tile's rows, and its passing
// as the next product's A.
#pragma once

#include "templates/tile/reduce.hpp"
#include "templates/tile/register_tile.hpp"

namespace ck_jit::device {

// A value for each of a lane's rows, indexed by At::slot.
template <class Tile>
struct RowValues {
  using Sum = typename Tile::Mma::Sum;
  static constexpr int kSlots = Tile::kFragmentsM;

  Sum values[kSlots];

  CK_DEVICE Sum& operator[](int slot) { return values[slot]; }
  CK_DEVICE Sum operator[](int slot) const { return values[slot]; }
};

// Over the wave's own columns. Every lane of a row gets the result.
template <class Op, class Tile>
CK_DEVICE RowValues<Tile> row_reduce(const Tile& tile) {
  using Mma = typename Tile::Mma;
  RowValues<Tile> rows;
#pragma unroll
  for (int i = 0; i < Tile::kFragmentsM; ++i) {
    typename Mma::Sum value = tile.sums[i][0][0];
#pragma unroll
    for (int n = 1; n < Tile::kFragmentsN * Mma::kLaneSums; ++n) {
      value = Op()(value, tile.sums[i][n / Mma::kLaneSums][n % Mma::kLaneSums]);
    }
    rows[i] = wave_reduce<Op, Mma::kRowLanes, Mma::kRowLaneStride>(value);
  }
  return rows;
}

// The sums of the register tile From, rounded to be A of the register tile To. From's columns are
// To's k, and B must be read in `order`. With `Truncates`, the caller has seen to bf16's rounding.
template <class To, class From, bool Truncates = false>
class ChainedOperand {
  using Mma = typename To::Mma;
  using Layout = typename From::Mma;
  using Sum = typename Layout::Sum;
  static constexpr u32 kElementBytes = kBits<Mma::kTypeA> / 8;
  static constexpr int kElements = Mma::kFragmentBytes / kElementBytes;
  static constexpr int kLaneSums = Layout::kLaneSums;
  // Otherwise a lane needs its whole row, which it gets from the lanes that share it.
  static constexpr bool kStaysInLane = Mma::kLaneGroups > 1;
  static constexpr u32 kRun = Layout::kLanes == Lanes::interleaved ? 1 : kLaneSums;

  static_assert(Mma::kLanes == Layout::kLanes && To::kFragmentsM == From::kFragmentsM,
                "the two products must spread their rows over the lanes alike");
  static_assert(From::kFragmentsN * Layout::kColumns % Mma::kStepDepth == 0);

 public:
  static constexpr u32 kSteps = From::kFragmentsN * Layout::kColumns / Mma::kStepDepth;
  KOrder<kStaysInLane ? kRun * kElementBytes : Mma::kFragmentBytes> order;

  ChainedOperand() = default;
  CK_DEVICE explicit ChainedOperand(const From& tile) {
#pragma unroll
    for (int n = 0; n < int{kSteps} * From::kFragmentsM; ++n) {
      const int step = n / From::kFragmentsM, i = n % From::kFragmentsM;
      steps_[step].fragments[i] = fragment(tile.sums[i], step * kElements);
    }
  }

  CK_DEVICE const auto& operator[](u32 step) const { return steps_[step]; }

 private:
  using Accumulator = typename Layout::Accumulator;

  // Of the lane's elements along k, those from `first` on.
  static CK_DEVICE typename Mma::Fragment fragment(const Accumulator* row, int first) {
    constexpr int kPerChunk = kChunk / kElementBytes, kChunks = kElements / kPerChunk;
    struct {
      Words<4> chunks[kChunks];
    } result;
#pragma unroll
    for (int i = 0; i < kChunks; ++i)
      result.chunks[i] = chunk<kPerChunk>(row, first + i * kPerChunk);
    return bit_cast<typename Mma::Fragment>(result);
  }

  template <int N>
  static CK_DEVICE Words<4> chunk(const Accumulator* row, int first) {
    if constexpr (!kStaysInLane && Layout::kRowLanes == 2 && kElementBytes == 2) {
      // On RDNA 3 one half of the wave has the even columns. Packed first, they take half the
      // moves.
      const Accumulator& sums = row[first / Layout::kColumns];
      const int at = first % Layout::kColumns / 2;
      const Sum values[4] = {sums[at], sums[at + 1], sums[at + 2], sums[at + 3]};
      const Words<2> own = Packed<Mma::kTypeA, 4>::template of<Truncates>(values).words,
                     other = shuffle_xor<16>(own);
      const Words<2> even = lane_index() < 16 ? own : other, odd = lane_index() < 16 ? other : own;
      return Words<4>{
          permute_bytes<0x05040100>(odd[0], even[0]), permute_bytes<0x07060302>(odd[0], even[0]),
          permute_bytes<0x05040100>(odd[1], even[1]), permute_bytes<0x07060302>(odd[1], even[1])};
    } else {
      Sum values[N];
#pragma unroll
      for (int i = 0; i < N; ++i) values[i] = element(row, first + i);
      return Packed<Mma::kTypeA, N>::template of<Truncates>(values).words;
    }
  }

  static CK_DEVICE Sum element(const Accumulator* row, int n) {
    if constexpr (kStaysInLane) return row[n / kLaneSums][n % kLaneSums];
    constexpr u32 kSharers = Layout::kRowLanes, kStride = Layout::kRowLaneStride;
    const u32 first_sharer = lane_index() & ~((kSharers - 1) * kStride);
    return shuffle<Sum>(row[n / Layout::kColumns][n % Layout::kColumns / kSharers],
                        first_sharer + n % kSharers * kStride);
  }

  typename To::A steps_[kSteps];
};

template <class To, class From>
CK_DEVICE ChainedOperand<To, From> as_operand(const From& tile) {
  return ChainedOperand<To, From>(tile);
}

}  // namespace ck_jit::device

// Which rows of A, or columns of B, the lines of a tile hold. Either is called a channel.
#pragma once

#include "templates/gemm/operands.hpp"

namespace ck_jit::device {

// A vector that would cross an operand's edge is moved back to end there. This is how far the one
// that starts at `start` moves; the elements that it then repeats are masked or never stored.
CK_DEVICE u32 moved_back(u32 start, u32 length, u32 extent) {
  return larger(hide_range(static_cast<i32>(start + length - extent)), 0);
}

template <class C, bool IsB>
struct Side {
  static constexpr Type kType = IsB ? C::kB.type : C::kA.type;
  static constexpr bool kAlongK = IsB ? !C::kB.row_major : C::kA.row_major;
  static constexpr u32 kHalfLines = IsB ? C::kTileN / C::kHalves : C::kTileM;
  static constexpr u32 kVector = 128 / kBits<kType>;  // elements of one load

  static constexpr u32 kStaticExtent = IsB ? C::kN : C::kGroups > 0 ? kDynamic : C::kM;
  static constexpr bool kMovesBack = !kAlongK && !C::kGeneric && !C::kIsImplicit &&
                                     (kStaticExtent == kDynamic || kStaticExtent % kVector != 0);

  u32 first;   // the tile's first channel
  u32 extent;  // channels of the operand, or of each half of a gated B

  // False for a line of the tile that lies past the edge.
  CK_DEVICE bool holds(u32 line) const {
    return (kStaticExtent != kDynamic && kStaticExtent % kHalfLines == 0) ||
           line % kHalfLines < extent - first;
  }

  // How far the channel in a line of the tile, or of its half, was moved back.
  CK_DEVICE u32 back(u32 line) const {
    return kMovesBack ? moved_back(first + line / kVector * kVector, kVector, extent) : 0;
  }

  // The channel that a line holds, or the first of `length`. Lines past the edge repeat others.
  CK_DEVICE u32 channel(u32 line, u32 length = 1) const {
    const u32 half = line / kHalfLines;
    line %= kHalfLines;
    const u32 within = smaller(first + line - back(line), extent - length);
    return IsB && C::kInterleaves ? 2 * within + half : half * extent + within;
  }

  // Lines along k are addressed from this one, so that their offsets are small.
  CK_DEVICE u32 base_line() const { return !IsB && C::kGathersRows ? 0 : first; }
  // The line in memory that holds a channel.
  static CK_DEVICE u32 stored(const GemmOperands<C>& gemm, u32 channel) {
    return IsB ? channel : gemm.source_row(channel);
  }
};

template <class C>
using RowSide = Side<C, false>;
template <class C>
using ColumnSide = Side<C, true>;

}  // namespace ck_jit::device

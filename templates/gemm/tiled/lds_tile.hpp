// How a tile of A or B lies in LDS: one line of kTileK elements for each row of A or column of B,
// whatever the operand's layout, with its 16-byte chunks swizzled against bank conflicts.
#pragma once

#include "templates/gemm/split_k.hpp"

namespace ck_jit::device {

constexpr u32 kThreads = kWavesM * kWavesN * kLanes;
constexpr u32 kChunk = 16;
constexpr u32 kLineBytes = kTileK * kBits<kLdsTypeA> / 8;
constexpr u32 kLineChunks = kLineBytes / kChunk;

// Hides a value's range from the optimiser, which would otherwise pick clamped subtractions and
// 16-bit arithmetic. They gain nothing outside the loop, and AMD's simulator gets them wrong.
template <class T>
CK_DEVICE T unbounded(T value) {
  CK_IN_REGISTER(value);
  return value;
}

// A vector that would cross an operand's edge is moved back to end there. This is how far the one
// that starts at `start` moves; the elements that it then repeats are masked or never stored.
CK_DEVICE u32 moved_back(u32 start, u32 length, u32 extent) {
  return larger(unbounded(static_cast<i32>(start + length - extent)), 0);
}

// A and B differ only in these. A channel is a row of A or a column of B.
template <bool IsB>
struct Side {
  static constexpr Type kType = IsB ? kB.type : kA.type;
  static constexpr Type kLdsType = IsB ? kLdsTypeB : kLdsTypeA;
  static constexpr bool kAlongK = IsB ? !kB.row_major : kA.row_major;  // k is contiguous in memory
  static constexpr u32 kLines = IsB ? kTileN : kTileM;
  static constexpr u32 kHalfLines = IsB ? kTileN / kHalves : kTileM;
  static constexpr u32 kVector = 128 / kBits<kType>;  // elements of one load
  static constexpr u32 kStart = IsB ? kTileM * kLineBytes : 0;

  static constexpr u32 kStaticExtent = IsB ? kN : kGroups > 0 ? kDynamic : kM;
  static constexpr bool kMovesBack =
      !kAlongK && !kGeneric && (kStaticExtent == kDynamic || kStaticExtent % kVector != 0);

  u32 first;   // the tile's first channel
  u32 extent;  // channels of the operand, or of each half of a gated B

  // How far the channel in a line of the tile, or of its half, was moved back.
  CK_DEVICE u32 back(u32 line) const {
    return kMovesBack ? moved_back(first + line / kVector * kVector, kVector, extent) : 0;
  }

  // The channel that a line holds, or the first of `length`. Lines past the edge repeat others.
  CK_DEVICE u32 channel(u32 line, u32 length = 1) const {
    const u32 half = line / kHalfLines;
    line %= kHalfLines;
    return half * extent + smaller(first + line - back(line), extent - length);
  }

  static CK_DEVICE u32 swizzle(u32 line) {
    constexpr u32 kChoices = smaller(kLineChunks, kBankChunks);
    u32 pattern = line / (kBankChunks / kChoices);
    // A transposing store writes lines that lie a vector apart.
    if (!kAlongK) pattern ^= line / larger(kVector, 4U);
    return pattern % kChoices;
  }

  // Where a byte of line `line + step` lies. The step is a constant, and split off so that it
  // becomes the instruction's immediate offset.
  static CK_DEVICE u32 offset(u32 line, u32 step, u32 byte) {
    constexpr u32 kPeriod = kAlongK ? kBankChunks : kBankChunks * larger(kVector, 4U);
    return kStart + step * kLineBytes +
           (line * kLineBytes + (byte ^ swizzle(line + step % kPeriod) * kChunk));
  }
};

template <class T>
CK_DEVICE T read_lds(const u8* address) {
  CK_TRACE(lds_read, address, sizeof(T));
  return *reinterpret_cast<const T*>(address);
}

template <class T>
CK_DEVICE void write_lds(u8* address, T value) {
  CK_TRACE(lds_write, address, sizeof(T));
  *reinterpret_cast<T*>(address) = value;
}

}  // namespace ck_jit::device

// An operand's tile in LDS: a line of Depth elements along k for each row of A or column of B,
// whatever the layout in memory. The chunks of a line are swizzled against bank conflicts.
#pragma once

#include "templates/tile/mma_shape.hpp"
#include "templates/tile/packed.hpp"

namespace ck_jit::device {

template <class T>
CK_DEVICE T read_lds(const u8* CK_BESIDE_COPIES address) {
  CK_TRACE(lds_read, address, sizeof(T));
  return *reinterpret_cast<const T*>(address);
}

template <class T>
CK_DEVICE void write_lds(u8* CK_BESIDE_COPIES address, T value) {
  CK_TRACE(lds_write, address, sizeof(T));
  *reinterpret_cast<T*>(address) = value;
}

// A transposing stager writes lines that lie StoreStride apart at once; any other passes 0. The
// tile starts Start bytes after `base`.
template <Type T, u32 Lines, u32 Depth, u32 StoreStride = 0, u32 Start = 0>
struct LdsTile {
  static constexpr Type kType = T;
  static constexpr u32 kLines = Lines, kDepth = Depth;
  static constexpr u32 kLineBytes = Depth * kBits<T> / 8;
  static constexpr u32 kEnd = Start + Lines * kLineBytes;

  u8* base;

  // Where a byte of line `line + step` lies. The step is a constant, given apart so that it becomes
  // the instruction's immediate offset.
  static CK_DEVICE u32 offset(u32 line, u32 step, u32 byte) {
    return immediate(step) + lane_offset(line, step, byte);
  }

  static CK_DEVICE const u8* address(const u8* base, u32 line, u32 step, u32 byte) {
    return lds_at(base, lane_offset(line, step, byte), immediate(step));
  }

  // What the tile's nth chunk starts with.
  static CK_DEVICE u32 line_of(u32 chunk) { return chunk / (kLineBytes / kChunk); }
  static CK_DEVICE u32 depth_of(u32 chunk) {
    return (chunk % (kLineBytes / kChunk) ^ swizzle(line_of(chunk))) * (128 / kBits<T>);
  }

 private:
  static constexpr u32 kPatterns = smaller(kLineBytes / kChunk, kBankChunks);
  static_assert(kBankChunks % kPatterns == 0 && kLineBytes % (kPatterns * kChunk) == 0,
                "the swizzle would move chunks out of their line");

  // Such a stager's lines all start in the same bank, so short ones swap places with their
  // neighbours too.
  static constexpr u32 kSwapped =
      StoreStride != 0 && kLineBytes < 128 ? smaller(128 / kLineBytes, StoreStride) : 1;

  static CK_DEVICE u32 immediate(u32 step) {
    return Start + step / kSwapped * kSwapped * kLineBytes;
  }

  static CK_DEVICE u32 lane_offset(u32 line, u32 step, u32 byte) {
    constexpr u32 kPeriod = kBankChunks * larger(StoreStride, 1U);
    const u32 pattern = swizzle(line + step % kPeriod) * kChunk;
    if constexpr (kSwapped > 1) return ((line + step % kSwapped) * kLineBytes + byte) ^ pattern;
    return line * kLineBytes + (byte ^ pattern);
  }

  static CK_DEVICE u32 swizzle(u32 line) {
    // gfx950 reads lines 4 to 11 together with the others' neighbouring chunk.
    constexpr u32 kUsed = kBankChunks == 16 && kPatterns == 4 ? 2 : ~0U;
    const u32 pattern = line / (kBankChunks / kPatterns) & kUsed;
    if constexpr (StoreStride == 0) return pattern % kPatterns;
    return pattern % kPatterns ^ spread(line / StoreStride % (kPatterns * kSwapped));
  }

  // A stager's last strips write fewer than 8 lines at once, but more neighbouring chunks of each.
  // With these three bits reversed, those still cover all banks.
  static CK_DEVICE u32 spread(u32 pattern) {
    if (StoreStride < 8 || Lines % (8 * larger(StoreStride, 1U)) == 0 || kPatterns * kSwapped < 8)
      return pattern;
    return (pattern & ~5U) | (pattern & 1) << 2 | (pattern >> 2 & 1);
  }
};

// The tile of type T that a stager fills from a View.
template <class View, Type T, u32 Lines, u32 Depth, u32 Start = 0>
using LdsTileFor = LdsTile<T, Lines, Depth, View::kAlongK ? 0 : larger(View::kVector, 4U), Start>;

}  // namespace ck_jit::device

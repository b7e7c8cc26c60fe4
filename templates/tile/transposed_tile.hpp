// An operand's tile in LDS as it lies in memory where k is not contiguous, so that copies can fill
// it: blocks of neighbouring lines, each with a row of 128 bytes for every place along k. The reads
// transpose it.
#pragma once

#include "templates/tile/lds_tile.hpp"

namespace ck_jit::device {

template <Type T, u32 Lines, u32 Depth>
struct TransposedTile {
  static constexpr Type kType = T;
  static constexpr u32 kEnd = Lines * Depth * kBits<T> / 8;

  // What the tile's nth chunk starts with.
  static CK_DEVICE u32 line_of(u32 chunk) {
    return chunk / kRowChunks / Depth * kBlockLines +
           (chunk % kRowChunks ^ swizzle(depth_of(chunk))) * (kBlockLines / kRowChunks);
  }
  static CK_DEVICE u32 depth_of(u32 chunk) { return chunk / kRowChunks % Depth; }

  // Fragment i of a wave whose lines start at `first`.
  template <class Mma, bool IsB>
  static CK_DEVICE void read(const u8* lds, u32 first, u32 step, int i,
                             typename Mma::Fragment* fragments) {
    const u32 lane = lane_index(), depth = step * Mma::kStepDepth;
#ifdef __CUDA_ARCH__
    if constexpr (kBits<T> == 64) {
      const u32 k = Mma::byte_in_line(lane, 0, 0, typename Mma::Order()) / 8;
#pragma unroll
      for (u32 n = 0; n < 2; ++n) {
        const u32 k_step = Mma::byte_in_line(0, step, n * 8, typename Mma::Order()) / 8;
        fragments[i].slices[0][n] =
            read_lds<double>(address(lds, first + lane / 4, i * Mma::kRows, k, k_step));
      }
    } else if constexpr (u32 x[4]; IsB) {
      load_transposed_blocks(lds_address(address(lds, first, i * Mma::kRows, lane, depth)), x);
      fragments[i] = {{{x[0], x[1]}, {x[2], x[3]}}};
    } else {
      // As in RegisterTile, a read takes one slice of two fragments.
      load_transposed_blocks(lds_address(address(lds, first + lane / 8 % 2 * 8, i / 2 * 16,
                                                 lane / 16 * 8 + lane % 8, depth + i % 2 * 16)),
                             x);
      fragments[i / 2 * 2].slices[i % 2] = {x[0], x[2]};
      fragments[i / 2 * 2 + 1].slices[i % 2] = {x[1], x[3]};
    }
#else
    struct {
      Words<2> halves[2];
    } fragment;
#pragma unroll
    for (u32 half = 0; half < 2; ++half) {
      fragment.halves[half] =
          read_transposed(address(lds, first + lane % 4 * 4, i * Mma::kRows,
                                  lane / 16 * 8 + lane % 16 / 4, depth + half * 4));
    }
    fragments[i] = bit_cast<typename Mma::Fragment>(fragment);
#endif
  }

 private:
  static constexpr u32 kRowChunks = 8, kRowBytes = kRowChunks * kChunk;
  static constexpr u32 kBlockLines = kRowBytes * 8 / kBits<T>;
  static_assert(Lines % kBlockLines == 0);

  // Spreads the rows that LDS serves at once over the banks.
  static CK_DEVICE u32 swizzle(u32 k) {
    if (kBits<T> == 64) return k % 2 * 2 | (k / 2 & 4);
    return kBankChunks == kRowChunks ? k % 8 : (k & 2) | (k / 2 & 4);
  }

  // The steps are constants, and that along k changes no swizzle.
  static CK_DEVICE const u8* address(const u8* lds, u32 line, u32 line_step, u32 k, u32 k_step) {
    line += line_step % kBlockLines;
    const u32 byte = line % kBlockLines * (kBits<T> / 8) ^ swizzle(k) * kChunk;
    return lds_at(lds, (line / kBlockLines * Depth + k) * kRowBytes + byte,
                  (line_step / kBlockLines * Depth + k_step) * kRowBytes);
  }
};

}  // namespace ck_jit::device

// Tokens of 16-bit elements in LDS as they lie in memory, so that copies can fill it: blocks of 64
// columns, each with a swizzled line for every token. It is read along the lines for dot products,
// and across them for sums, with no bank conflict either way.
#pragma once

#include "templates/attention/tokens.hpp"
#include "templates/tile/register_tile.hpp"

namespace ck_jit::device::attention {

template <class Mma, u32 Tokens, u32 Width>
class HeadTile {
  using Fragment = typename Mma::Fragment;
  static constexpr u32 kStepBytes = Mma::kStepDepth * 2;

 public:
  static constexpr u32 kBlockWidth = 64, kLineBytes = 128, kBlocks = ceil_div(Width, kBlockWidth);
  static constexpr u32 kBlockBytes = Tokens * kLineBytes, kBytes = kBlocks * kBlockBytes;

  // Calls `copy(place, address, left)` for each of this thread's chunks. It lies at the place plus
  // the thread's own 16 bytes, and the head has `left` elements from there on, or at least 8.
  template <u32 Threads, int Unrolled, class Source, class Copy>
  static CK_DEVICE void for_each_chunk(const Source& tokens, Copy&& copy) {
    constexpr u32 kAcross = kLineBytes / kChunk, kDown = Threads / kAcross;
    const u32 thread = anew(thread_index()), own = thread % Threads / kAcross;
    const u32 column = (thread % kAcross ^ swizzle(own)) * (kBlockWidth / kAcross);
#pragma unroll Unrolled
    for (u32 first = 0; first < Tokens; first += kDown) {
      if (Tokens % kDown != 0 && first + own >= Tokens) break;
      const Line line = tokens.line(first + own);
      const Global start = line.base + (line.offset + 2 * column);
#pragma unroll
      for (u32 block = 0; block < kBlocks; ++block) {
        copy(block * kBlockBytes + first * kLineBytes, start + block * kLineBytes,
             (block + 1) * kBlockWidth <= Width ? 8
                                                : static_cast<i32>(Width % kBlockWidth - column));
      }
    }
  }

  // Where a lane's reads for one product start. Left to itself, the compiler would keep the address
  // of every read in a register.
  class Reader {
   public:
    // For dot products, as A from the token `first` on, and as B.
    static CK_DEVICE Reader of_a(const u8* tile, u32 first) {
      const u32 lane = anew(lane_index());
      return {tile, first + lane % 16, lane / 16 * kChunk};
    }
    static CK_DEVICE Reader of_b(const u8* tile) {
      const u32 lane = anew(lane_index());
      return {tile, lane % Mma::kColumns, lane / Mma::kColumns * kChunk};
    }
    // For sums of the columns from `first` on.
    static CK_DEVICE Reader across(const u8* tile, u32 first) {
      const u32 lane = anew(lane_index());
      if (Mma::kPairsRows) return {tile, lane, 2 * first};
      return {tile, lane / 4, 2 * first + lane % 4 * 8};
    }

    template <int Count>
    CK_DEVICE Fragments<Mma, Count> a(u32 step) const {
      Fragments<Mma, Count> all;
#pragma unroll
      for (u32 i = 0; i < Count; ++i) {
        if constexpr (Mma::kPairsRows) {
          // As in RegisterTile, a read takes one slice of two fragments.
          const Words<4> x = read(at(i / 2 * 16, step * kStepBytes + i % 2 * 32));
          all.fragments[i / 2 * 2].slices[i % 2] = {x[0], x[2]};
          all.fragments[i / 2 * 2 + 1].slices[i % 2] = {x[1], x[3]};
        } else {
          all.fragments[i] = b(i, step);
        }
      }
      return all;
    }

    CK_DEVICE Fragment b(u32 fragment, u32 step) const {
      return bit_cast<Fragment>(read(at(fragment * Mma::kColumns, step * kStepBytes)));
    }

    // With the tokens in the order in which a lane holds their weights.
    CK_DEVICE Fragment columns(u32 first, u32 step) const {
      const u32 token = step * Mma::kStepDepth;
#ifdef __CUDA_ARCH__
      Words<4> x;
      load_transposed_blocks(lds_address(at(token, 2 * first)), x.elements);
      return bit_cast<Fragment>(x);
#else
      const Words<2> low = read_transposed(at(token, 2 * first)),
                     high = read_transposed(at(token + 16, 2 * first));
      return bit_cast<Fragment>(Words<4>{low[0], low[1], high[0], high[1]});
#endif
    }

   private:
    CK_DEVICE Reader(const u8* tile, u32 token, u32 byte)
        : tile_(tile), offset_(token * kLineBytes + (byte ^ swizzle(token) * kChunk)) {}

    // These constants change no swizzle, and share no bit with the lane's own byte.
    CK_DEVICE const u8* at(u32 tokens, u32 bytes) const {
      return lds_at(tile_, offset_ ^ bytes % kLineBytes,
                    bytes / kLineBytes * kBlockBytes + tokens * kLineBytes);
    }

    static CK_DEVICE Words<4> read(const u8* address) {
#ifdef __CUDA_ARCH__
      Words<4> x;
      load_blocks(lds_address(address), x.elements);
      return x;
#else
      return read_lds<Words<4> >(address);
#endif
    }

    const u8* tile_;
    u32 offset_;
  };

 private:
  // NVIDIA's is that of Hopper's copy engine. gfx950's banks are two lines wide.
  static CK_DEVICE u32 swizzle(u32 token) { return token & (kBankChunks == 8 ? 7 : 6); }
};

template <class C, int Which>
using OwnTile = HeadTile<typename C::Mma, C::kRows, width_of<C>(Which)>;
template <class C, int Which>
using OtherTile = HeadTile<typename C::Mma, C::kTokens, width_of<C>(Which)>;

}  // namespace ck_jit::device::attention

// A thread's way along a row, a chunk at a time.
#pragma once

#include "templates/rows/chunk.hpp"

namespace ck_jit::device::rows {

// Where a packet starts, and whether it is a single: one element, repeated.
struct Place {
  u32 index;
  bool is_single = false;
};

// Walks the places from `begin` to `end`. A packet covers `Width` of them, and `Lanes` threads
// take neighbouring packets. Each pass starts where the last one ended and goes the other way, so
// its first chunk is still in registers and the next ones are the likeliest to be in a cache.
//
// A ragged row starts or ends between packets. The last C::kSingles packets of its first chunk
// then take the elements before its first whole packet and after its last. It is at least two
// packets long.
template <class C, u32 Lanes, u32 Width, bool OneChunk>
class Walk {
 public:
  static constexpr u32 kWhole = C::kPackets - C::kSingles;
  static constexpr u32 kStride = Lanes * Width, kChunk = kWhole * kStride;

  // A ragged row starts `skew` places after the start of a packet.
  CK_DEVICE Walk(u32 lane, u32 begin, u32 end, [[maybe_unused]] u32 skew = 0)
      : first_(begin + lane * Width), end_(end), chunks_(ceil_div(end - begin, kChunk)) {
    if constexpr (C::kSingles > 0) {
      const u32 head = (0 - skew - begin) % Width;
      first_ += head, end_ -= (skew + end) % Width;
      const u32 tail = larger(end_, begin + head);
      chunks_ = larger(ceil_div(tail - begin - head, kChunk), 1U);
      unroll<C::kSingles>([&](u32 k) CK_INLINE {
        const u32 which = lane + k * Lanes;
        const u32 index = which < head ? begin + which : tail + (which - head);
        singles_[k] = index < end ? index : kNowhere;
      });
    }
  }

  static constexpr u32 width(u32 packet) { return packet < kWhole ? C::kWidth : 1; }

  CK_DEVICE bool holds(u32 packet) const {
    if (packet >= kWhole) return chunk_ == 0 && singles_[packet - kWhole] != kNowhere;
    return start(packet) < end_;
  }

  // L2 should keep what is read again, rather than what is done with or stays in registers.
  CK_DEVICE bool is_last_use() const { return !is_first_pass_ || chunk_ + 1 == chunks_; }

  CK_DEVICE u32 start(u32 packet) const {
    return packet < kWhole ? first_ + packet * kStride : singles_[packet - kWhole];
  }

  // The whole packets that it holds.
  CK_DEVICE u32 count() const {
    return first_ < end_ ? smaller(ceil_div(end_ - first_, kStride), kWhole) : 0;
  }

  // A packet past the end repeats the last one, so that no load needs a branch.
  CK_DEVICE Place place(u32 packet) const {
    return {holds(packet) ? start(packet) : end_ - Width, packet >= kWhole};
  }

  template <Type T>
  CK_DEVICE Chunk<C, T> load(Global row) const {
    using Packet = Packed<T, C::kWidth>;
    Chunk<C, T> chunk;
    unroll<C::kPackets>([&](u32 k) CK_INLINE {
      const Global address = advance<T>(row, place(k).index);
      CK_TRACE(operand_read, address, width(k) * kBits<T> / 8);
      if constexpr (kHints<T>) {
        chunk.packets[k] = k < kWhole ? Packet{load_hinted(address, is_last_use())}
                                      : Packet::gather(address, 0, 1);
      } else {
        chunk.packets[k] = k < kWhole ? Packet::load_whole(address) : Packet::gather(address, 0, 1);
      }
    });
    return chunk;
  }

  template <Type T>
  CK_DEVICE void store(Global row, const Chunk<C, T>& chunk) const {
    for_each_packet([&](u32 k) CK_INLINE {
      const Global address = advance<T>(row, start(k));
      if constexpr (kHints<T>) {
        if (k < kWhole) return store_streaming(address, chunk.packets[k].words);
      }
      if (k < kWhole) return chunk.packets[k].store_whole(address);
      chunk.packets[k].scatter(address, 0, 1);
    });
  }

  template <class Body>
  CK_DEVICE void for_each_packet(Body&& body) const {
    unroll<C::kPackets>([&](u32 k) CK_INLINE {
      if (holds(k)) body(k);
    });
  }

  template <class Body>
  CK_DEVICE void for_each_element(Body&& body) const {
    for_each_packet([&](u32 k) CK_INLINE {
      unroll<C::kWidth>([&](u32 i) CK_INLINE {
        if (i < width(k)) body(k, i);
      });
    });
  }

  // Calls `use` on the chunk that is loaded already, and then `load` and `use` on each other one.
  template <class Load, class Use>
  CK_DEVICE void pass(Load&& load, Use&& use) {
#pragma unroll 1
    for (u32 done = 1;; ++done) {
      use();
      if (OneChunk || done == chunks_) break;
      first_ += direction_ * kChunk, chunk_ += direction_;
      load();
    }
    direction_ = -direction_, is_first_pass_ = false;
  }

 private:
  static constexpr u32 kNowhere = ~0U;
  template <Type T>
  static constexpr bool kHints = !OneChunk && C::kPasses > 1 && Packed<T, C::kWidth>::kBytes == 16;

  u32 first_, end_, chunks_, chunk_ = 0, direction_ = 1;
  bool is_first_pass_ = true;
  u32 singles_[larger(C::kSingles, 1U)] = {};
};

}  // namespace ck_jit::device::rows

// What a thread holds of a row at one time, and its way along the row. A packet is a run of
// neighbouring elements that one instruction moves. A chunk is a few packets, in flight together.
#pragma once

#include "templates/rows/params.hpp"
#include "templates/tile/packed.hpp"

namespace ck_jit::device::rows {

template <u32 N, class Body>
CK_DEVICE void unroll(Body&& body) {
#pragma unroll
  for (u32 i = 0; i < N; ++i) body(i);
}

template <Type T>
CK_DEVICE Global element(u64 address, i64 index) {
  return advance<T>(reinterpret_cast<Global>(address), index);
}

template <Type T>
CK_DEVICE Global row_of(const RowsRef& rows, u32 row) {
  return element<T>(rows.address, row * rows.ld);
}

template <Type T, class Real>
CK_DEVICE Real load_value(u64 address, i64 index) {
  return Packed<T, 1>::load_whole(element<T>(address, index)).template get<Real>(0);
}

template <Type T, class Real>
CK_DEVICE void store_value(u64 address, i64 index, Real value) {
  const Real values[1] = {value};
  Packed<T, 1>::of(values).store_whole(element<T>(address, index));
}

template <class Real>
constexpr Type kTypeOf = sizeof(Real) == 8 ? Type::f64 : Type::f32;

template <class C, Type T>
struct Chunk {
  Packed<T, C::kWidth> packets[C::kPackets];

  CK_DEVICE typename C::Real operator()(u32 packet, u32 i) const {
    return packets[packet].template get<typename C::Real>(i);
  }

  // Between passes. The compiler would else keep each element as the last pass unpacked it, in
  // several times the registers. It cannot know that `zero` is.
  CK_DEVICE void keep_packed(u32 zero) {
    if constexpr (kBits<T> < 32 && C::kWidth > 1) {
      unroll<C::kPackets>([&](u32 k) CK_INLINE {
        unroll<C::kWidth * kBits<T> / 32>([&](u32 i) CK_INLINE { packets[k].words[i] ^= zero; });
      });
    }
  }
};

// Walks the places from `begin` to `end`. A packet covers `Width` of them, and `Lanes` threads
// take neighbouring packets. Each pass starts where the last one ended and goes the other way, so
// its first chunk is still in registers and the next ones are the likeliest to be in a cache.
template <class C, u32 Lanes, u32 Width, bool OneChunk>
class Walk {
 public:
  static constexpr u32 kStride = Lanes * Width, kChunk = C::kPackets * kStride;

  CK_DEVICE Walk(u32 lane, u32 begin, u32 end)
      : first_(begin + lane * Width), end_(end), chunks_(ceil_div(end - begin, kChunk)) {}

  CK_DEVICE bool holds(u32 packet) const { return first_ + packet * kStride < end_; }
  // A packet past the end repeats the last one, so that no load needs a branch.
  CK_DEVICE u32 place(u32 packet) const {
    return holds(packet) ? first_ + packet * kStride : end_ - Width;
  }

  // `step` is the elements from one place to the next.
  template <Type T>
  CK_DEVICE Chunk<C, T> load(Global row, i64 step = 1) const {
    Chunk<C, T> chunk;
    unroll<C::kPackets>([&](u32 k) CK_INLINE {
      const Global address = advance<T>(row, place(k) * step);
      CK_TRACE(operand_read, address, (Packed<T, C::kWidth>::kBytes));
      chunk.packets[k] = Packed<T, C::kWidth>::load_whole(address);
    });
    return chunk;
  }

  template <Type T>
  CK_DEVICE void store(Global row, const Chunk<C, T>& chunk, i64 step = 1) const {
    for_each_packet([&](u32 k) CK_INLINE {
      chunk.packets[k].store_whole(advance<T>(row, (first_ + k * kStride) * step));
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
    for_each_packet([&](u32 k)
                        CK_INLINE { unroll<C::kWidth>([&](u32 i) CK_INLINE { body(k, i); }); });
  }

  // Calls `use` on the chunk that is loaded already, and then `load` and `use` on each other one.
  template <class Load, class Use>
  CK_DEVICE void pass(Load&& load, Use&& use) {
#pragma unroll 1
    for (u32 done = 1;; ++done) {
      use();
      if (OneChunk || done == chunks_) break;
      first_ += step_;
      load();
    }
    step_ = -step_;
  }

 private:
  u32 first_, end_, chunks_, step_ = kChunk;
};

}  // namespace ck_jit::device::rows

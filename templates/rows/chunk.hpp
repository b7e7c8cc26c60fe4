// What a thread holds of a row at one time. A packet is a run of neighbouring elements that one
// instruction moves. A chunk is a few packets, in flight together.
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

}  // namespace ck_jit::device::rows

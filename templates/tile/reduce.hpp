// Reductions over lanes and over a workgroup. An Op is a type whose object combines two values of
// any type made of whole words. The order is fixed, so a result repeats bit for bit; and every lane
// gets the same bits if the Op is commutative.
#pragma once

#include "templates/arch/primitives.hpp"

namespace ck_jit::device {

struct Add {
  template <class T>
  CK_DEVICE T operator()(T x, T y) const {
    return x + y;
  }
};

// Passes over NaNs.
struct Max {
  CK_DEVICE float operator()(float x, float y) const { return max_number(x, y); }
  CK_DEVICE double operator()(double x, double y) const { return max_number(x, y); }
  CK_DEVICE u32 operator()(u32 x, u32 y) const { return larger(x, y); }
  CK_DEVICE i32 operator()(i32 x, i32 y) const { return larger(x, y); }
};

// Over each aligned group of `Lanes` lanes that lie `Stride` apart. The whole wave calls it.
template <class Op, u32 Lanes = kWaveSize, u32 Stride = 1, class T>
CK_DEVICE T wave_reduce(T value) {
  static_assert((Lanes & (Lanes - 1)) == 0 && (Stride & (Stride - 1)) == 0);
  static_assert(Lanes * Stride <= kWaveSize);
  if constexpr (Lanes == 1) {
    return value;
  } else {
    value = wave_reduce<Op, Lanes / 2, Stride>(value);
    // Any lane of the other half will do, and DPP can mirror 8 or 16 lanes on every AMD GPU.
    constexpr u32 kMask = Stride == 1 && Lanes <= 16 ? Lanes - 1 : Lanes / 2 * Stride;
    return Op()(value, shuffle_xor<kMask>(value));
  }
}

// Over each aligned group of `Threads` threads: a power of two within a wave, or whole waves. The
// whole workgroup calls it. `lds` has room for a T for each wave of the workgroup, and is free
// again on return.
template <class Op, u32 Threads, class T>
CK_DEVICE T block_reduce(T value, [[maybe_unused]] u8* lds) {
  value = wave_reduce<Op, smaller(Threads, kWaveSize)>(value);
  if constexpr (Threads > kWaveSize) {
    static_assert(Threads % kWaveSize == 0);
    constexpr u32 kWaves = Threads / kWaveSize;
    T* const of_waves = reinterpret_cast<T*>(lds);
    if (lane_index() == 0) of_waves[wave_index()] = value;
    sync_block();
    const T* const of_group = of_waves + wave_index() / kWaves * kWaves;
    if constexpr (kWaves > 4 && (kWaves & (kWaves - 1)) == 0) {
      value = wave_reduce<Op, kWaves>(of_group[lane_index() % kWaves]);
    } else {
      value = of_group[0];
#pragma unroll
      for (u32 wave = 1; wave < kWaves; ++wave) value = Op()(value, of_group[wave]);
    }
    sync_block();
  }
  return value;
}

// Of the threads before this one. It is called as block_reduce() is, for the whole workgroup.
template <u32 Threads>
CK_DEVICE u32 sum_of_earlier_threads(u32 value, u8* lds) {
  u32 earlier = 0;
  for_each_index<0, kWaveSize == 64 ? 6 : 5>([&](auto bit) CK_INLINE {
    constexpr u32 kMask = 1 << decltype(bit)::value;
    const u32 other = shuffle_xor<kMask>(value);
    earlier += (lane_index() & kMask) != 0 ? other : 0, value += other;
  });
  u32* const of_waves = reinterpret_cast<u32*>(lds);
  if (lane_index() == 0) of_waves[wave_index()] = value;
  sync_block();
#pragma unroll
  for (u32 wave = 0; wave < Threads / kWaveSize; ++wave)
    earlier += wave < wave_index() ? of_waves[wave] : 0;
  sync_block();
  return earlier;
}

}  // namespace ck_jit::device

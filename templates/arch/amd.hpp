// What kernels need of an AMD GPU. nvidia.hpp has the same names.
#pragma once

#include "templates/gemm/params.hpp"

// `sim` has its own spelling of these, and of the builtins.
#ifndef CK_SIM
#define CK_DEVICE __attribute__((device, always_inline)) inline
#define CK_GLOBAL __attribute__((address_space(1)))
#define CK_CONSTANT __attribute__((address_space(4)))
#define CK_KERNEL(name, threads, waves_per_simd, Argument)                         \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(threads, threads), \
                            amdgpu_waves_per_eu(waves_per_simd))) void             \
  name(const Argument argument)
#define CK_LDS(name, bytes) __attribute__((shared, aligned(16))) u8 name[bytes]
#define CK_IN_REGISTER(value) asm("" : "+v"(value))
#define CK_IN_ACCUMULATOR(value) asm volatile("" : "+a"(value))
#define CK_TRACE(access, address, bytes)
#endif

#define CK_INLINE __attribute__((always_inline))

namespace ck_jit::device {

template <class T, int N>
using Vector = T __attribute__((ext_vector_type(N)));

template <int N>
using Words = Vector<u32, N>;

using Global = CK_GLOBAL u8*;

template <class To, class From>
CK_DEVICE To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

CK_DEVICE u32 thread_index() { return __builtin_amdgcn_workitem_id_x(); }
CK_DEVICE u32 block_x() { return __builtin_amdgcn_workgroup_id_x(); }
CK_DEVICE u32 block_y() { return __builtin_amdgcn_workgroup_id_y(); }
CK_DEVICE u32 block_z() { return __builtin_amdgcn_workgroup_id_z(); }

// Orders the workgroup's LDS accesses. A workgroup fence would wait for the prefetch too.
CK_DEVICE void sync_block() {
#ifdef CK_WAIT_FOR_LDS
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  CK_WAIT_FOR_LDS;
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#endif
}

// The compiler moves no instruction across this.
CK_DEVICE void keep_order() { __builtin_amdgcn_sched_barrier(0); }

// The hardware takes a vector at any address.
constexpr bool kNeedsAlignment = false;

template <class T>
struct __attribute__((packed, may_alias)) Unaligned {
  T value;
};

template <class T>
CK_DEVICE T load(Global address) {
  return reinterpret_cast<CK_GLOBAL Unaligned<T>*>(address)->value;
}

// For what no lane writes. Where all lanes share the address, the value stays in scalar registers.
template <class T>
CK_DEVICE T load_constant(u64 address) {
  return *reinterpret_cast<const CK_CONSTANT T*>(address);
}

template <class T>
CK_DEVICE void store(Global address, T value) {
  reinterpret_cast<CK_GLOBAL Unaligned<T>*>(address)->value = value;
}

// Byte i of the result is byte `bytes >> 8 * i & 7` of high:low.
template <u32 Bytes>
CK_DEVICE u32 permute_bytes(u32 high, u32 low) {
  return __builtin_amdgcn_perm(high, low, Bytes);
}

CK_DEVICE float f16_to_float(u32 bits) { return bit_cast<_Float16>(static_cast<u16>(bits)); }

// Not v_cvt_pkrtz_f16_f32, which rounds towards zero.
CK_DEVICE u32 pack_f16(float low, float high) {
  return bit_cast<u32>(
      Vector<_Float16, 2>{static_cast<_Float16>(low), static_cast<_Float16>(high)});
}

CK_DEVICE u32 pack_bf16(float low, float high) {
#if defined(__gfx950__)
  return bit_cast<u32>(__builtin_convertvector(Vector<float, 2>{low, high}, Vector<__bf16, 2>));
#else
  const auto rounded = [](float value) CK_INLINE {
    const u32 bits = bit_cast<u32>(value);
    return __builtin_isnan(value) ? 0x7fc00000 : bits + 0x7fff + (bits >> 16 & 1);
  };
  return permute_bytes<0x07060302>(rounded(high), rounded(low));
#endif
}

CK_DEVICE float multiply_add(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
CK_DEVICE double multiply_add(double x, double y, double z) { return __builtin_fma(x, y, z); }
CK_DEVICE float nearest_integer(float x) { return __builtin_rintf(x); }
CK_DEVICE double nearest_integer(double x) { return __builtin_rint(x); }
CK_DEVICE float fast_exp2(float x) { return __builtin_exp2f(x); }
CK_DEVICE float fast_reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }

}  // namespace ck_jit::device

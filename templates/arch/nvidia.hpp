// What kernels need of an NVIDIA GPU. amd.hpp has the same names, and describes them.
#pragma once

#include "templates/arch/integers.hpp"

#define CK_DEVICE __device__ __forceinline__
#define CK_INLINE
// The copy engine reads a tensor map where it lies among the arguments.
#if __CUDA_ARCH__ >= 900
#define CK_ARGUMENT const __grid_constant__
#else
#define CK_ARGUMENT const
#endif
#define CK_KERNEL(name, threads, waves_per_simd, Argument)           \
  extern "C" __global__ void __launch_bounds__(                      \
      threads, ((waves_per_simd) * 128 + (threads) - 1) / (threads)) \
      name(CK_ARGUMENT Argument argument)
#define CK_LDS(name, bytes) extern __shared__ __align__(16) u8 name[]
#define CK_IN_REGISTER(value)
#define CK_USED_FROM_HERE(value)
#define CK_IN_SCALAR(value)
#define CK_IN_ACCUMULATOR(value)
#define CK_BESIDE_COPIES
#define CK_TRACE(access, address, bytes)

namespace ck_jit::device {

template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Vector {
  T elements[N];

  CK_DEVICE T& operator[](int i) { return elements[i]; }
  CK_DEVICE const T& operator[](int i) const { return elements[i]; }
};

template <int N>
using Words = Vector<u32, N>;

using Global = u8*;

template <class To, class From>
CK_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  union {
    From from;
    To to;
  } both = {from};
  return both.to;
}

CK_DEVICE u32 thread_index() { return threadIdx.x; }
CK_DEVICE u32 block_x() { return blockIdx.x; }
CK_DEVICE u32 block_y() { return blockIdx.y; }
CK_DEVICE u32 block_z() { return blockIdx.z; }
CK_DEVICE void sync_block() { __syncthreads(); }
CK_DEVICE void keep_order() {}
// The assembler moves nothing across this signal to a profiler, which does no more.
CK_DEVICE void limit_lookahead() { asm volatile("pmevent 0;"); }
CK_DEVICE void keep_branch() { asm volatile(""); }
template <class T>
CK_DEVICE void move_register(T& /*value*/) {}
CK_DEVICE i64 hide_uniform(i64 value) { return value; }
CK_DEVICE void finish_loads() {}

CK_DEVICE u32 anew(u32 value) {
  asm volatile("" : "+r"(value));
  return value;
}

constexpr u32 kBankChunks = 8;
constexpr bool kNeedsAlignment = true;

template <class T>
CK_DEVICE T load(Global address) {
  __builtin_assume(__isGlobal(address));
  return *reinterpret_cast<const T*>(address);
}

// Under a predicate. Behind a branch, each load would work out its whole address anew.
template <class T>
CK_DEVICE auto load_or_zero(Global base, i32 offset, i32 shift, bool wanted) {
  Words<4> x = {};
#define CK_LOAD_IF(type_and_words)                                                             \
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global" type_and_words ", [%4]; }" \
               : "+r"(x[0]), "+r"(x[1]), "+r"(x[2]), "+r"(x[3])                                \
               : "l"(base + offset + shift), "r"(u32{wanted}))
  if constexpr (sizeof(T) == 1) CK_LOAD_IF(".u8 %0");
  if constexpr (sizeof(T) == 2) CK_LOAD_IF(".u16 %0");
  if constexpr (sizeof(T) == 4) CK_LOAD_IF(".u32 %0");
  if constexpr (sizeof(T) == 8) CK_LOAD_IF(".v2.u32 {%0, %1}");
  if constexpr (sizeof(T) == 16) CK_LOAD_IF(".v4.u32 {%0, %1, %2, %3}");
#undef CK_LOAD_IF
  if constexpr (sizeof(T) < 4) {
    return u32{x[0]};  // or the compiler widens it again, and waits for it there
  } else {
    return reinterpret_cast<const T&>(x);
  }
}

template <class T>
CK_DEVICE T load_constant(u64 address) {
  return load<T>(reinterpret_cast<Global>(address));
}

template <class T>
CK_DEVICE void store(Global address, T value) {
  __builtin_assume(__isGlobal(address));
  *reinterpret_cast<T*>(address) = value;
}

#if __CUDA_ARCH__ >= 800
CK_DEVICE u64 cache_policy(bool is_last_use) {
  u64 first, normal;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(normal));
  return is_last_use ? first : normal;
}
#endif

CK_DEVICE Words<4> load_hinted(Global address, [[maybe_unused]] bool is_last_use) {
#if __CUDA_ARCH__ >= 800
  Words<4> x;
  asm volatile("ld.global.L2::cache_hint.v4.b32 {%0, %1, %2, %3}, [%4], %5;"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
               : "l"(address), "l"(cache_policy(is_last_use)));
  return x;
#else
  return load<Words<4> >(address);
#endif
}

CK_DEVICE void store_streaming(Global address, Words<4> x) {
  asm volatile("st.global.cs.v4.b32 [%4], {%0, %1, %2, %3};"
               :
               : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "l"(address));
}

template <u32 Bytes>
CK_DEVICE u32 permute_bytes(u32 high, u32 low) {
  return __byte_perm(
      low, high, (Bytes & 7) | (Bytes >> 4 & 0x70) | (Bytes >> 8 & 0x700) | (Bytes >> 12 & 0x7000));
}

CK_DEVICE float f16_to_float(u32 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<u16>(bits)));
  return value;
}

CK_DEVICE u32 pack_f16(float low, float high) {
  u32 pair;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
  asm("{ .reg .b16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h}; }"
      : "=r"(pair)
      : "f"(low), "f"(high));
#endif
  return pair;
}

#if __CUDA_ARCH__ >= 800
#define CK_HAS_PACK_BF16
CK_DEVICE u32 pack_bf16(float low, float high) {
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
  return pair;
}
#endif

#if __CUDA_ARCH__ >= 890
#define CK_PACKS_FNUZ false
template <int Mantissa>
CK_DEVICE u32 pack_fp8(float low, float high) {
  u16 pair;
  if constexpr (Mantissa == 3) {  // NOLINT(bugprone-branch-clone): the check does not read asm
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(pair) : "f"(low), "f"(high));
  } else {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(pair) : "f"(low), "f"(high));
  }
  return pair;
}
#endif

CK_DEVICE u32 multiply_add_f16(u32 x, u32 y, u32 z) {
  asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(x) : "r"(y), "r"(z));
  return x;
}

CK_DEVICE bool is_nan(float x) { return isnan(x); }
CK_DEVICE float magnitude(float x) { return fabsf(x); }
CK_DEVICE double magnitude(double x) { return fabs(x); }
CK_DEVICE float max_number(float x, float y) { return fmaxf(x, y); }
CK_DEVICE double max_number(double x, double y) { return fmax(x, y); }
CK_DEVICE float multiply_add(float x, float y, float z) { return fmaf(x, y, z); }
CK_DEVICE double multiply_add(double x, double y, double z) { return fma(x, y, z); }
CK_DEVICE float nearest_integer(float x) { return rintf(x); }
CK_DEVICE double nearest_integer(double x) { return rint(x); }
CK_DEVICE float square_root(float x) { return sqrtf(x); }
CK_DEVICE double square_root(double x) { return sqrt(x); }

CK_DEVICE float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

CK_DEVICE float flushed_exp2(float x) { return fast_exp2(x); }
CK_DEVICE float round_down(float x) { return floorf(x); }

CK_DEVICE float fast_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

CK_DEVICE float fast_log2(float x) {
  asm("lg2.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

CK_DEVICE float fast_rsqrt(float x) {
  asm("rsqrt.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

constexpr u32 kWaveSize = 32;

CK_DEVICE u32 shuffle_word(u32 word, u32 lane) { return __shfl_sync(~0U, word, lane); }
CK_DEVICE u32 broadcast_word(u32 word, u32 lane) { return shuffle_word(word, lane); }
CK_DEVICE bool wave_any(bool condition) { return __any_sync(~0U, condition); }

template <u32 Mask>
CK_DEVICE u32 shuffle_word_xor(u32 word) {
  return __shfl_xor_sync(~0U, word, Mask);
}

template <class T>
CK_DEVICE T atomic_add(Global address, T value) {
  return atomicAdd(reinterpret_cast<T*>(address), value);
}

template <class T>
CK_DEVICE T atomic_max(Global address, T value) {
  return atomicMax(reinterpret_cast<T*>(address), value);
}

template <class T>
CK_DEVICE T atomic_load(Global address) {
  return *reinterpret_cast<const volatile T*>(address);
}

template <class T>
CK_DEVICE void atomic_store(Global address, T value) {
  *reinterpret_cast<volatile T*>(address) = value;
}

CK_DEVICE void fence_device() { __threadfence(); }

#if __CUDA_ARCH__ >= 900
// Dependent launch: a grid may start while the one before it in the stream still runs.
CK_DEVICE void await_previous_grid() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
CK_DEVICE void admit_next_grid() { asm volatile("griddepcontrol.launch_dependents;"); }
#endif

CK_DEVICE u32 lds_address(const void* pointer) {
  return static_cast<u32>(__cvta_generic_to_shared(pointer));
}

CK_DEVICE const u8* lds_at(const u8* base, u32 offset, u32 constant) {
  u32 address = lds_address(base) + offset;
  asm("" : "+r"(address));
  return static_cast<const u8*>(__cvta_shared_to_generic(address + constant));
}

#if __CUDA_ARCH__ >= 800
// An offset from which nothing is copied. Unlike a flag for each copy, it takes no registers.
constexpr u32 kNowhere = ~0U;

// The sum is made here, or the compiler would keep an address of 64 bits for each copy.
CK_DEVICE void copy_to_lds(u8* chunks, Global base, u32 offset, bool wanted) {
  asm volatile(
      "{ .reg .pred p; .reg .u64 from; setp.ne.u32 p, %3, 0; setp.ne.and.u32 p, %2, %4, p;"
      "  mad.wide.u32 from, %2, 1, %1;"
      "  @p cp.async.cg.shared.global.L2::128B [%0], [from], 16; }"
      :
      : "r"(lds_address(chunks) + thread_index() % kWaveSize * 16), "l"(base), "r"(offset),
        "r"(static_cast<u32>(wanted)), "n"(kNowhere)
      : "memory");
}

// Only NVIDIA needs this one: in `halves`, a copy may start at any multiple of 8 bytes.
CK_DEVICE void copy_to_lds(u8* chunks, Global base, u32 offset, bool wanted, bool halves) {
  asm volatile(
      "{ .reg .pred p, q; .reg .u64 from; setp.ne.u32 p, %3, 0; setp.ne.u32 q, %4, 0;"
      "  setp.ne.and.u32 p, %2, %5, p; setp.ne.and.u32 q, %2, %5, q; mad.wide.u32 from, %2, 1, %1;"
      "  @p cp.async.cg.shared.global.L2::128B [%0], [from], 16;"
      "  @q cp.async.ca.shared.global.L2::128B [%0], [from], 8;"
      "  @q cp.async.ca.shared.global [%0 + 8], [from + 8], 8; }"
      :
      : "r"(lds_address(chunks) + thread_index() % kWaveSize * 16), "l"(base), "r"(offset),
        "r"(static_cast<u32>(wanted && !halves)), "r"(static_cast<u32>(wanted && halves)),
        "n"(kNowhere)
      : "memory");
}

CK_DEVICE void copy_or_zero(u8* chunks, Global base, i32 offset, bool wanted) {
  asm volatile(
      "{ .reg .u64 from; mad.wide.s32 from, %2, 1, %1;"
      "  cp.async.cg.shared.global [%0], [from], 16, %3; }"
      :
      : "r"(lds_address(chunks) + thread_index() % kWaveSize * 16), "l"(base), "r"(offset),
        "r"(wanted ? 16 : 0)
      : "memory");
}
CK_DEVICE void copy_to_lds(u8* chunks, Global from) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;"
               :
               : "r"(lds_address(chunks) + thread_index() % kWaveSize * 16), "l"(from)
               : "memory");
}

// Only NVIDIA has this one: a lane copies to any place, and hints as load_hinted() does.
CK_DEVICE void copy_hinted(void* to, Global from, bool is_last_use) {
  asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;"
               :
               : "r"(lds_address(to)), "l"(from), "l"(cache_policy(is_last_use))
               : "memory");
}

CK_DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int Groups, int Copies>
CK_DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Groups) : "memory");
}

// The f64 mma.sync on two fragments of 8 rows of A. Only Hopper's deeper one has its full rate.
using Doubles = Vector<double, 2>;
CK_DEVICE void mma_f64(Doubles b, Doubles upper, Doubles lower, Doubles& upper_sums,
                       Doubles& lower_sums) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+d"(upper_sums[0]), "+d"(upper_sums[1]), "+d"(lower_sums[0]), "+d"(lower_sums[1])
      : "d"(upper[0]), "d"(lower[0]), "d"(upper[1]), "d"(lower[1]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    Doubles& sums = i % 2 == 0 ? upper_sums : lower_sums;
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(sums[0]), "+d"(sums[1])
        : "d"((i % 2 == 0 ? upper : lower)[i / 2]), "d"(b[i / 2]));
  }
#endif
}
#endif

// Four blocks of 8 lines of 16 bytes in LDS. Lane l names line l % 8 of block l / 8, and gets word
// l % 4 of each block's line l / 4.
CK_DEVICE void load_blocks(u32 line, u32 (&blocks)[4]) {
  asm volatile("ldmatrix.sync.aligned.x4.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(blocks[0]), "=r"(blocks[1]), "=r"(blocks[2]), "=r"(blocks[3])
               : "r"(line)
               : "memory");
}

// The same, but lane l gets column l / 4 of the lines 2 * (l % 4) and the next.
CK_DEVICE void load_transposed_blocks(u32 line, u32 (&blocks)[4]) {
  asm volatile("ldmatrix.sync.aligned.x4.trans.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(blocks[0]), "=r"(blocks[1]), "=r"(blocks[2]), "=r"(blocks[3])
               : "r"(line)
               : "memory");
}

// One mma.sync on two fragments of 8 rows of A. `sum` is the constraint of its sums, "+f" or "+r".
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are plain names.
#define CK_MMA(instruction, sum, b, upper, lower, upper_sums, lower_sums)                      \
  asm("mma.sync.aligned." instruction " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : sum(upper_sums[0]), sum(upper_sums[1]), sum(lower_sums[0]), sum(lower_sums[1])         \
      : "r"(upper[0]), "r"(lower[0]), "r"(upper[1]), "r"(lower[1]), "r"(b[0]), "r"(b[1]))
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace ck_jit::device

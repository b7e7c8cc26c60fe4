// What kernels need of an AMD GPU. nvidia.hpp has the same names. CK_GENERATION is 9 for GCN and
// CDNA, the first two digits of later processors, and 0 for one that the table does not know.
#pragma once

#include "templates/arch/integers.hpp"

// `sim` has its own spelling of these, and of the builtins.
#ifndef CK_SIM
#define CK_DEVICE __attribute__((device, always_inline)) inline
#define CK_GLOBAL __attribute__((address_space(1)))
#define CK_SHARED __attribute__((address_space(3)))
#define CK_CONSTANT __attribute__((address_space(4)))
#define CK_KERNEL(name, threads, waves_per_simd, Argument)                         \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(threads, threads), \
                            amdgpu_waves_per_eu(waves_per_simd))) void             \
  name(const Argument argument)
#define CK_LDS(name, bytes) __attribute__((shared, aligned(16))) u8 name[bytes]
#define CK_IN_REGISTER(value) asm("" : "+v"(value))
#define CK_USED_FROM_HERE(value) asm volatile("" : "+v"(value))
#define CK_IN_SCALAR(value) asm volatile("" : : "s"(value))
#define CK_IN_ACCUMULATOR(value) asm volatile("" : "+a"(value))
#define CK_TRACE(access, address, bytes)
// Each generation encodes its counters anew.
#if CK_GENERATION >= 12
#define CK_WAIT_FOR_LDS asm volatile("s_wait_dscnt 0")
#elif CK_GENERATION >= 9
#define CK_WAIT_FOR_LDS __builtin_amdgcn_s_waitcnt(CK_GENERATION == 11 ? 0xfc07 : 0xc07f)
#endif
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

// base + offset + constant, where many reads differ only in the constant and should share the rest.
CK_DEVICE const u8* lds_at(const u8* base, u32 offset, u32 constant) {
  return base + (constant + offset);
}

// The chunks of 16 bytes that LDS serves at once.
constexpr u32 kBankChunks = CK_LDS_BANKS / 4;

// The compiler moves no instruction across this.
CK_DEVICE void keep_order() { __builtin_amdgcn_sched_barrier(0); }

// Keeps the branch around it, which the compiler would turn into a selection of each value.
CK_DEVICE void keep_branch() { asm volatile(""); }

// Waits for the wave's loads here. GCN and CDNA count stores among them, so a wait that the
// compiler puts into a loop of stores makes a round trip of each.
CK_DEVICE void finish_loads() {
#if CK_GENERATION == 9 && !defined(CK_SIM)
  __builtin_amdgcn_s_waitcnt(0x0f70);
#endif
}

// Moves a value out of its register here, which frees that for a load. LLVM would rather load to
// another, and move that at the end of the loop, which waits for it.
template <class T>
CK_DEVICE void move_register([[maybe_unused]] T& value) {
#ifndef CK_SIM
  if constexpr (sizeof(T) == 1) {
    u32 word = value;  // LLVM has no register of 8 bits
    move_register(word);
    value = word;
  } else {
    asm volatile("v_mov_b32 %0, %1" : "=v"(value) : "v"(value));
  }
#endif
}

// Hides from the optimiser how a value came about that is the same in all lanes.
CK_DEVICE i64 hide_uniform(i64 value) {
#ifndef CK_SIM
  // LLVM 19 aborts if it has put the value in vector registers. Where it has not, these fold away.
  const u32 low = __builtin_amdgcn_readfirstlane(static_cast<u32>(value));
  const u32 high = __builtin_amdgcn_readfirstlane(static_cast<u32>(value >> 32));
  value = bit_cast<i64>(Words<2>{low, high});
  asm("" : "+s"(value));
#endif
  return value;
}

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

// These tell L2 what it may drop first. AMD's hint is left out until a card has timed it.
CK_DEVICE Words<4> load_hinted(Global address, bool /*is_last_use*/) {
  return load<Words<4>>(address);
}
CK_DEVICE void store_streaming(Global address, Words<4> value) { store(address, value); }

// A buffer gives zeros past its end, which masks a load with no branch. gfx1250 describes buffers
// in another way.
#if CK_GENERATION != 0 && (CK_GENERATION < 12 || CK_LDS_BANKS == 32)
#define CK_HAS_BUFFERS
#ifndef CK_SIM
// By their LLVM names, as the builtins are younger than ROCm 6.
#define CK_BUFFER_LOAD(Type, suffix)                  \
  __attribute__((device)) Type load_buffer_##suffix(  \
      Words<4> buffer, u32 offset, u32 scalar_offset, \
      u32 cache_policy) __asm("llvm.amdgcn.raw.buffer.load." #suffix)
CK_BUFFER_LOAD(u8, i8);
CK_BUFFER_LOAD(u16, i16);
CK_BUFFER_LOAD(u32, i32);
CK_BUFFER_LOAD(Words<2>, v2i32);
CK_BUFFER_LOAD(Words<4>, v4i32);
#endif

constexpr u32 kBufferFormat = CK_GENERATION == 9    ? 0x20000
                              : CK_GENERATION == 10 ? 0x31014000
                                                    : 0x31004000;

// All that lies within kReach of `base`, which is the same in all lanes.
CK_DEVICE Words<4> buffer_around(Global base) {
  const u64 start = reinterpret_cast<u64>(base) - kReach;
  return {static_cast<u32>(start), static_cast<u32>(start >> 32) & 0xffff, 2 * kReach,
          kBufferFormat};
}
CK_DEVICE u32 place_in_buffer(i32 offset, bool wanted) {
  return wanted ? offset + static_cast<u32>(kReach) : static_cast<u32>(2 * kReach);
}

// Reads nothing unless it is `wanted`. Only `offset` and that may differ among the lanes.
template <class T>
CK_DEVICE T load_or_zero(Global base, i32 offset, i32 shift, bool wanted) {
  const Words<4> buffer = buffer_around(base);
  const u32 at = place_in_buffer(static_cast<i32>(static_cast<u32>(offset) + shift), wanted);
  if constexpr (sizeof(T) == 1) return load_buffer_i8(buffer, at, 0, 0);
  if constexpr (sizeof(T) == 2) return load_buffer_i16(buffer, at, 0, 0);
  if constexpr (sizeof(T) == 4) return bit_cast<T>(load_buffer_i32(buffer, at, 0, 0));
  if constexpr (sizeof(T) == 8) return load_buffer_v2i32(buffer, at, 0, 0);
  if constexpr (sizeof(T) == 16) return load_buffer_v4i32(buffer, at, 0, 0);
}
#endif

// Copies from memory straight to LDS, which the lanes do not wait for.
#if CK_GENERATION == 9 && CK_LDS_BANKS == 64
#ifndef CK_SIM
// By its LLVM name, as the builtin is younger than gfx950's first compilers.
__attribute__((device)) void load_buffer_to_lds(
    Words<4> buffer, CK_SHARED void* lds, u32 bytes, u32 offset, u32 scalar_offset, u32 immediate,
    u32 cache_policy) __asm("llvm.amdgcn.raw.buffer.load.lds");
__attribute__((device)) void load_global_to_lds(
    Global from, CK_SHARED void* lds, u32 bytes, u32 immediate,
    u32 cache_policy) __asm("llvm.amdgcn.global.load.lds");
#endif

// Each lane copies 16 bytes from base + offset, a multiple of 4, to chunk lane_index() of `chunks`.
// Only `offset` may differ among the lanes. A copy that is not `wanted` reads nothing, leaves the
// chunks undefined, and still counts as one.
CK_DEVICE void copy_to_lds(u8* chunks, Global base, u32 offset, bool wanted) {
  const auto address = reinterpret_cast<u64>(base);
  constexpr u32 kAnySize = ~3U;  // LLVM would select ~0 in a vector register
  const Words<4> buffer = {static_cast<u32>(address), static_cast<u32>(address >> 32),
                           wanted ? kAnySize : 0, kBufferFormat};
  load_buffer_to_lds(buffer, (CK_SHARED void*)chunks, 16, offset, 0, 0, 0);
}

// The same, but a lane whose own copy is not `wanted` gets zeros.
CK_DEVICE void copy_or_zero(u8* chunks, Global base, i32 offset, bool wanted) {
  load_buffer_to_lds(buffer_around(base), (CK_SHARED void*)chunks, 16,
                     place_in_buffer(offset, wanted), 0, 0, 0);
}

// The same from an address of each lane's own.
CK_DEVICE void copy_to_lds(u8* chunks, Global from) {
  load_global_to_lds(from, (CK_SHARED void*)chunks, 16, 0, 0);
}

// Closes a group of copies.
CK_DEVICE void commit_copies() {}

// Waits for this wave's copies but the last Groups groups, which hold Copies of them.
template <int Groups, int Copies>
CK_DEVICE void wait_for_copies() {
  constexpr int kLeft = smaller(Copies, 63);
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_s_waitcnt(0x0f70 | kLeft % 16 | kLeft / 16 << 14);
}

// Gives an access to LDS an alias scope. Before one that has none, LLVM waits for every copy.
#define CK_BESIDE_COPIES __restrict__

// Each 16 lanes read 4 rows of 16 elements of 16 bits in LDS. Lane l names quarter l % 4 of row
// l / 4, and gets column l.
CK_DEVICE Words<2> read_transposed(const u8* CK_BESIDE_COPIES address) {
  CK_TRACE(lds_read, address, 8);
  return bit_cast<Words<2>>(
      __builtin_amdgcn_ds_read_tr16_b64_v4i16((CK_SHARED Vector<short, 4>*)address));
}
#else
#define CK_BESIDE_COPIES
#endif

// Keeps later reads of LDS from starting so early that their registers spill. LLVM needs no help.
CK_DEVICE void limit_lookahead() {}

// What follows from this value is worked out here, and not kept in registers from an earlier place.
CK_DEVICE u32 anew(u32 value) {
  CK_USED_FROM_HERE(value);
  return value;
}

// Byte i of the result is byte `bytes >> 8 * i & 7` of high:low.
template <u32 Bytes>
CK_DEVICE u32 permute_bytes(u32 high, u32 low) {
  return __builtin_amdgcn_perm(high, low, Bytes);
}

// Only AMD has this one: the same with each lane's own selectors, of which kZeroByte gives 0.
constexpr u32 kZeroByte = 0x0c;
CK_DEVICE u32 select_bytes(u32 high, u32 low, u32 selectors) {
  return __builtin_amdgcn_perm(high, low, selectors);
}

CK_DEVICE float f16_to_float(u32 bits) { return bit_cast<_Float16>(static_cast<u16>(bits)); }

// Not v_cvt_pkrtz_f16_f32, which rounds towards zero.
CK_DEVICE u32 pack_f16(float low, float high) {
  return bit_cast<u32>(
      Vector<_Float16, 2>{static_cast<_Float16>(low), static_cast<_Float16>(high)});
}

#ifdef __gfx950__
#define CK_HAS_PACK_BF16
CK_DEVICE u32 pack_bf16(float low, float high) {
  return bit_cast<u32>(__builtin_convertvector(Vector<float, 2>{low, high}, Vector<__bf16, 2>));
}

// Eight 4-bit floats, times a scale of which only the exponent counts.
#define CK_HAS_WIDEN_FP4
CK_DEVICE Words<4> widen_fp4_to_bf16(u32 word, float scale) {
  return {bit_cast<u32>(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp4(word, scale, 0)),
          bit_cast<u32>(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp4(word, scale, 1)),
          bit_cast<u32>(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp4(word, scale, 2)),
          bit_cast<u32>(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp4(word, scale, 3))};
}
CK_DEVICE Words<4> widen_fp4_to_f16(u32 word) {
  return {bit_cast<u32>(__builtin_amdgcn_cvt_scalef32_pk_f16_fp4(word, 1, 0)),
          bit_cast<u32>(__builtin_amdgcn_cvt_scalef32_pk_f16_fp4(word, 1, 1)),
          bit_cast<u32>(__builtin_amdgcn_cvt_scalef32_pk_f16_fp4(word, 1, 2)),
          bit_cast<u32>(__builtin_amdgcn_cvt_scalef32_pk_f16_fp4(word, 1, 3))};
}
#endif

// Where the hardware converts to fp8, CK_PACKS_FNUZ says to which kind.
#if defined(__gfx942__)
#define CK_PACKS_FNUZ true
#elif defined(__gfx950__) || defined(__gfx1200__) || defined(__gfx1201__)
#define CK_PACKS_FNUZ false
#endif

#ifdef CK_PACKS_FNUZ
// Two codes, in the low bytes. The instruction does not saturate, and the median would drop a NaN.
template <int Mantissa>
CK_DEVICE u32 pack_fp8(float low, float high) {
  constexpr float kLimit = Mantissa == 2 ? 57344 : CK_PACKS_FNUZ ? 240 : 448;
  const auto within = [](float x) CK_INLINE {
    return __builtin_isnan(x) ? x : __builtin_amdgcn_fmed3f(x, kLimit, -kLimit);
  };
  return Mantissa == 3 ? __builtin_amdgcn_cvt_pk_fp8_f32(within(low), within(high), 0, false)
                       : __builtin_amdgcn_cvt_pk_bf8_f32(within(low), within(high), 0, false);
}

// The two codes in the lower or upper half of a word.
#define CK_HAS_UNPACK_FP8
template <int Mantissa, bool Upper>
CK_DEVICE Vector<float, 2> unpack_fp8(u32 word) {
  if constexpr (Mantissa == 3) return __builtin_amdgcn_cvt_pk_f32_fp8(word, Upper);
  return __builtin_amdgcn_cvt_pk_f32_bf8(word, Upper);
}
#endif

// x * y + z for two f16 in each word. The product must be exact.
CK_DEVICE u32 multiply_add_f16(u32 x, u32 y, u32 z) {
  using Pair = Vector<_Float16, 2>;
  return bit_cast<u32>(bit_cast<Pair>(x) * bit_cast<Pair>(y) + bit_cast<Pair>(z));
}

// The same for two bytes under 16, in the lower or upper half of a word. As fp8 codes, such bytes
// are evenly spaced, and one instruction widens two.
#if defined(__gfx942__) || defined(__gfx950__)
#define CK_HAS_MULTIPLY_ADD_NIBBLES
template <bool Upper>
CK_DEVICE Vector<float, 2> multiply_add_nibbles(u32 x, float y, float z) {
  // Left as one value, z would be read as a pair with a register that a load may be filling.
  Vector<float, 2> both = {z, z};
  if (!__builtin_constant_p(z)) CK_IN_REGISTER(both);
  return __builtin_amdgcn_cvt_pk_f32_fp8(x, Upper) * (y * (CK_PACKS_FNUZ ? 0x1p10F : 0x1p9F)) +
         both;
}
#endif

CK_DEVICE bool is_nan(float x) { return __builtin_isnan(x); }
// A NaN loses to a number.
CK_DEVICE float magnitude(float x) { return __builtin_fabsf(x); }
CK_DEVICE double magnitude(double x) { return __builtin_fabs(x); }
CK_DEVICE float max_number(float x, float y) { return __builtin_fmaxf(x, y); }
CK_DEVICE double max_number(double x, double y) { return __builtin_fmax(x, y); }
CK_DEVICE float multiply_add(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
CK_DEVICE double multiply_add(double x, double y, double z) { return __builtin_fma(x, y, z); }
CK_DEVICE float nearest_integer(float x) { return __builtin_rintf(x); }
CK_DEVICE double nearest_integer(double x) { return __builtin_rint(x); }
CK_DEVICE float square_root(float x) { return __builtin_sqrtf(x); }
CK_DEVICE double square_root(double x) { return __builtin_sqrt(x); }
CK_DEVICE float fast_exp2(float x) { return __builtin_exp2f(x); }
// One instruction, which gives 0 for a subnormal result.
CK_DEVICE float flushed_exp2(float x) {
#if __has_builtin(__builtin_amdgcn_exp2f)
  return __builtin_amdgcn_exp2f(x);
#else
  return fast_exp2(x);
#endif
}
CK_DEVICE float round_down(float x) { return __builtin_floorf(x); }
CK_DEVICE float fast_reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
CK_DEVICE float fast_log2(float x) { return __builtin_log2f(x); }

// The instruction takes a subnormal for 0.
CK_DEVICE float fast_rsqrt(float x) {
  const bool tiny = x < 0x1p-126F;
  return __builtin_amdgcn_rsqf(tiny ? x * 0x1p24F : x) * (tiny ? 0x1p12F : 1);
}

// Lane exchange. All lanes of a wave make the same call. A processor that the table does not know
// counts as having waves of 32, which are whole ones or halves.

constexpr u32 kWaveSize = CK_WAVE_SIZE;

// The word of lane `lane`, which may differ from lane to lane.
CK_DEVICE u32 shuffle_word(u32 word, u32 lane) {
  if (CK_GENERATION == 0) lane |= thread_index() & 32;
  return __builtin_amdgcn_ds_bpermute(static_cast<i32>(lane * 4), static_cast<i32>(word));
}

// The control of the DPP move from lane ^ mask, or 0 if there is none.
constexpr u32 dpp_for_xor(u32 mask) {
  if (mask < 4) return mask | (1 ^ mask) << 2 | (2 ^ mask) << 4 | (3 ^ mask) << 6;  // quad_perm
  if (CK_GENERATION >= 10 && mask < 16) return 0x160 | mask;                        // row_xmask
  return mask == 7 ? 0x141 : mask == 8 ? 0x128 : mask == 15 ? 0x140 : 0;  // mirrors, and row_ror:8
}

// The word of lane ^ Mask. DPP and permlane stay in the vector unit; the others pass through LDS's.
template <u32 Mask>
CK_DEVICE u32 shuffle_word_xor(u32 word) {
  constexpr u32 kControl = dpp_for_xor(Mask);
  if constexpr (kControl != 0) {
    return __builtin_amdgcn_update_dpp(0, static_cast<i32>(word), kControl, 0xf, 0xf, true);
  } else if constexpr (CK_GENERATION >= 10 && Mask == 16) {
    word = __builtin_amdgcn_permlanex16(word, word, 0x76543210, 0xfedcba98, false, false);
#ifndef CK_SIM
    // LLVM 19 would sink it into a branch that uses the result, where the other lanes are off.
    asm volatile("" : "+v"(word));
#endif
    return word;
  } else if constexpr (Mask < 32) {
    return __builtin_amdgcn_ds_swizzle(static_cast<i32>(word), Mask << 10 | 0x1f);
  } else {
    return shuffle_word(word, thread_index() % kWaveSize ^ Mask);
  }
}

// The word of lane `lane`, which is the same in all lanes. The result is in a scalar register.
CK_DEVICE u32 broadcast_word(u32 word, u32 lane) {
  if (CK_GENERATION == 0) return shuffle_word(word, lane);
  return __builtin_amdgcn_readlane(static_cast<i32>(word), static_cast<i32>(lane));
}

CK_DEVICE bool wave_any(bool condition) {
#if CK_GENERATION == 0
  u32 found = condition ? 1 : 0;
  for (u32 mask = 1; mask < 32; mask *= 2) found |= shuffle_word(found, thread_index() % 32 ^ mask);
  return found != 0;
#elif CK_WAVE_SIZE == 64
  return __builtin_amdgcn_ballot_w64(condition) != 0;
#else
  return __builtin_amdgcn_ballot_w32(condition) != 0;
#endif
}

// Atomics on global memory, relaxed and across the device. Each gives the value before.

// T is u32, i32, u64 or float.
template <class T>
CK_DEVICE T atomic_add(Global address, T value) {
  return __hip_atomic_fetch_add(reinterpret_cast<CK_GLOBAL T*>(address), value, __ATOMIC_RELAXED,
                                __HIP_MEMORY_SCOPE_AGENT);
}

// T is u32, i32 or u64.
template <class T>
CK_DEVICE T atomic_max(Global address, T value) {
  return __hip_atomic_fetch_max(reinterpret_cast<CK_GLOBAL T*>(address), value, __ATOMIC_RELAXED,
                                __HIP_MEMORY_SCOPE_AGENT);
}

// Sees the stores of other workgroups, which load() may not. T has 4 or 8 bytes.
template <class T>
CK_DEVICE T atomic_load(Global address) {
  return __hip_atomic_load(reinterpret_cast<CK_GLOBAL T*>(address), __ATOMIC_RELAXED,
                           __HIP_MEMORY_SCOPE_AGENT);
}

template <class T>
CK_DEVICE void atomic_store(Global address, T value) {
  __hip_atomic_store(reinterpret_cast<CK_GLOBAL T*>(address), value, __ATOMIC_RELAXED,
                     __HIP_MEMORY_SCOPE_AGENT);
}

// A release and an acquire: orders this lane's accesses to global memory for the whole device.
CK_DEVICE void fence_device() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }

}  // namespace ck_jit::device

// AMD's attributes and builtins for a kernel that the host's clang compiles. What a lane can do
// alone is done here; what takes a wave goes to the machine.
#pragma once

#include "templates/arch/sim/machine.hpp"

namespace ck_jit::device::sim {

inline thread_local Machine* machine;

template <Family F, int K, class Operand, class Sums>
Sums multiply(Element x_element, Element y_element, Operand x, Operand y, Sums c) {
  const MatrixCall call = {F, K, x_element, y_element, &x, &y, &c};
  machine->multiply(machine, &call);
  return c;
}

inline u64 ballot(bool condition) {
  const u32* conditions = machine->exchange(machine, condition ? 1 : 0);
  u64 mask = 0;
  for (int lane = 0; lane < 64; ++lane) mask |= u64{conditions[lane]} << lane;
  return mask;
}

// The word of the lane that `source` gives for this lane's number.
template <class Source>
u32 word_of(u32 word, Source source) {
  const u32* words = machine->exchange(machine, word);
  return words[source(machine->thread % CK_WAVE_SIZE) % CK_WAVE_SIZE];
}

inline u32 read_lane(u32 word, u32 from) {
  return word_of(word, [from](u32 /*lane*/) { return from; });
}

template <u32 Control, u32 Rows, u32 Banks>
u32 dpp(u32 word) {
  constexpr bool kXmask = Control / 16 == 0x16 && CK_GENERATION >= 10;
  static_assert(Rows == 0xf && Banks == 0xf &&
                    (Control <= 0xff || Control / 16 == 0x12 || Control / 2 == 0x140 / 2 || kXmask),
                "sim does not model this DPP control");
  return word_of(word, [](u32 lane) {
    if (Control <= 0xff) return lane / 4 * 4 + (Control >> lane % 4 * 2 & 3);  // quad_perm
    if (Control == 0x140) return lane / 16 * 16 + 15 - lane % 16;              // row_mirror
    if (Control == 0x141) return lane / 8 * 8 + 7 - lane % 8;                  // row_half_mirror
    return kXmask ? lane ^ Control % 16 : lane / 16 * 16 + (lane - Control) % 16;  // or row_ror
  });
}

template <u32 Pattern>
u32 swizzle(u32 word) {
  static_assert(Pattern < 0x8000, "sim models only the bit-mask mode of ds_swizzle");
  return word_of(word, [](u32 lane) {
    return (lane & 32) | (((lane & Pattern & 31) | (Pattern >> 5 & 31)) ^ Pattern >> 10);
  });
}

inline u32 permlanex16(u32 /*old*/, u32 word, u64 low, u64 high, bool /*fi*/, bool /*bound*/) {
  return word_of(word, [=](u32 lane) {
    return (lane / 16 ^ 1) * 16 + ((high << 32 | low) >> lane % 16 * 4 & 15);
  });
}

// One workgroup runs at a time, and a lane runs until it meets others.
template <class T>
T fetch_and_set(T* address, T value) {
  const T before = *address;
  *address = value;
  return before;
}

inline void copy(const u8* from, void* lds, u32 bytes) {
  machine->copy(machine, static_cast<u8*>(lds) + machine->thread % CK_WAVE_SIZE * bytes, from);
}

// An offset past the buffer's size gives zeros.
template <class Buffer>
void copy(Buffer buffer, void* lds, u32 bytes, u32 offset) {
  const u64 base = u64{buffer[1]} << 32 | buffer[0];
  copy(reinterpret_cast<const u8*>(offset < buffer[2] ? base + offset : 0), lds, bytes);
}

template <class T, class Buffer>
T load_buffer(Buffer buffer, u32 offset) {
  T value = {};
  const u64 base = u64{buffer[1]} << 32 | buffer[0];
  if (offset < buffer[2]) __builtin_memcpy(&value, reinterpret_cast<u8*>(base + offset), sizeof(T));
  return value;
}

inline u64 read_transposed(const void* address) {
  const auto own = static_cast<u32>(reinterpret_cast<u64>(address));
  const u32* addresses = machine->exchange(machine, own);
  const u32 lane = machine->thread % CK_WAVE_SIZE;
  u64 column = 0;
  for (u32 row = 0; row < 4; ++row) {
    const auto apart = static_cast<i32>(addresses[lane / 16 * 16 + row * 4 + lane % 16 / 4] - own);
    column |= u64{static_cast<const u16*>(address)[apart / 2 + static_cast<i32>(lane % 4)]}
              << row * 16;
  }
  return column;
}

inline float rsq(float x) {
  return 1 / __builtin_sqrtf(__builtin_fabsf(x) < 0x1p-126F ? 0 * x : x);
}

// The format's number is 0 for e4m3, 1 for e5m2 and 4 for e2m1.
template <int XFormat, int YFormat, class Operand, class Sums>
Sums multiply_scaled(Operand x, Operand y, Sums c, u8 x_scale, u8 y_scale) {
  static_assert(XFormat / 2 != 1 && YFormat / 2 != 1, "sim does not model fp6");
  constexpr Element kElements[] = {Element::fp8, Element::bf8, Element::fp4};
  const MatrixCall call = {Family::mfma,
                           128,
                           kElements[smaller(XFormat, 2)],
                           kElements[smaller(YFormat, 2)],
                           &x,
                           &y,
                           &c,
                           x_scale,
                           y_scale};
  machine->multiply(machine, &call);
  return c;
}

inline u32 permute(u32 high, u32 low, u32 selectors) {
  const u64 bytes = static_cast<u64>(high) << 32 | low;
  u32 result = 0;
  for (int i = 0; i < 32; i += 8) {
    if ((selectors >> i & 0xff) != 0x0c) result |= (bytes >> (selectors >> i & 7) * 8 & 0xff) << i;
  }
  return result;
}

template <class Pair>
float fdot2(Pair x, Pair y, float sum, bool /*clamp*/) {
  return static_cast<float>(static_cast<double>(x[0]) * y[0] + static_cast<double>(x[1]) * y[1] +
                            sum);
}

inline i32 sdot4(i32 x, i32 y, i32 sum, bool /*clamp*/) {
  for (int i = 0; i < 32; i += 8) sum += static_cast<i8>(x >> i) * static_cast<i8>(y >> i);
  return sum;
}

}  // namespace ck_jit::device::sim

#define CK_SIM ::ck_jit::device::sim
#define CK_DEVICE inline
#define CK_GLOBAL
#define CK_SHARED
#define CK_CONSTANT
#define CK_KERNEL(name, threads, waves_per_simd, Argument)                              \
  static void name##_lane(const Argument&);                                             \
  extern "C" __attribute__((visibility("default"))) void name(CK_SIM::Machine* machine, \
                                                              const void* argument) {   \
    CK_SIM::machine = machine;                                                          \
    name##_lane(*static_cast<const Argument*>(argument));                               \
  }                                                                                     \
  static void name##_lane(const Argument& argument)
#define CK_LDS(name, bytes) u8* const name = CK_SIM::machine->lds(CK_SIM::machine, bytes)
#define CK_IN_REGISTER(value)
#define CK_USED_FROM_HERE(value)
#define CK_IN_SCALAR(value)
#define CK_IN_ACCUMULATOR(value)
#define CK_TRACE(access, address, bytes) \
  if (CK_SIM::machine->tracing)          \
  CK_SIM::machine->trace(CK_SIM::machine, CK_SIM::Access::access, address, bytes)

// NOLINTBEGIN(bugprone-reserved-identifier): they stand in for the compiler's own.
#define __bf16 short  // only ever moved, and the host may lack its conversions
#define __builtin_amdgcn_workitem_id_x() CK_SIM::machine->thread
#define __builtin_amdgcn_workgroup_id_x() CK_SIM::machine->block[0]
#define __builtin_amdgcn_workgroup_id_y() CK_SIM::machine->block[1]
#define __builtin_amdgcn_workgroup_id_z() CK_SIM::machine->block[2]
#define __builtin_amdgcn_s_barrier() CK_SIM::machine->barrier(CK_SIM::machine)
#define load_buffer_to_lds(buffer, lds, bytes, offset, ...) CK_SIM::copy(buffer, lds, bytes, offset)
#define load_buffer_i8(buffer, offset, ...) CK_SIM::load_buffer<u8>(buffer, offset)
#define load_buffer_i16(buffer, offset, ...) CK_SIM::load_buffer<u16>(buffer, offset)
#define load_buffer_i32(buffer, offset, ...) CK_SIM::load_buffer<u32>(buffer, offset)
#define load_buffer_v2i32(buffer, offset, ...) CK_SIM::load_buffer<Words<2>>(buffer, offset)
#define load_buffer_v4i32(buffer, offset, ...) CK_SIM::load_buffer<Words<4>>(buffer, offset)
#define load_global_to_lds(from, lds, bytes, ...) CK_SIM::copy(from, lds, bytes)
#define __builtin_amdgcn_s_waitcnt(counts) \
  CK_SIM::machine->wait_for_copies(CK_SIM::machine, (counts) % 16 + ((counts) >> 14) * 16)
#define __builtin_amdgcn_ds_read_tr16_b64_v4i16 CK_SIM::read_transposed
#define __builtin_amdgcn_fence(order, scope)
#define __builtin_amdgcn_sched_barrier(mask)
#define __builtin_amdgcn_rcpf(value) (1 / (value))
#define __builtin_amdgcn_ballot_w64 CK_SIM::ballot
#define __builtin_amdgcn_ballot_w32 CK_SIM::ballot
#define __builtin_amdgcn_readlane CK_SIM::read_lane
#define __builtin_amdgcn_ds_bpermute(address, word) CK_SIM::read_lane(word, (address) / 4)
#define __builtin_amdgcn_ds_swizzle(word, pattern) CK_SIM::swizzle<(pattern)>(word)
#define __builtin_amdgcn_update_dpp(old, word, control, rows, banks, bound) \
  CK_SIM::dpp<control, rows, banks>(word)
#define __builtin_amdgcn_permlanex16 CK_SIM::permlanex16
#define __builtin_amdgcn_rsqf CK_SIM::rsq
#define __hip_atomic_load(at, order, scope) (*(at))
#define __hip_atomic_store(at, value, order, scope) (*(at) = (value))
#define __hip_atomic_fetch_add(at, value, order, scope) CK_SIM::fetch_and_set(at, *(at) + (value))
#define __hip_atomic_fetch_max(at, value, order, scope) \
  CK_SIM::fetch_and_set(at, larger(*(at), value))
#define __builtin_amdgcn_perm CK_SIM::permute
#define __builtin_amdgcn_fdot2 CK_SIM::fdot2
#define __builtin_amdgcn_sdot4 CK_SIM::sdot4

#define CK_MATRIX(family, k, first, second, x, y, c, ...)                                         \
  CK_SIM::multiply<CK_SIM::Family::family, k>(CK_SIM::Element::first, CK_SIM::Element::second, x, \
                                              y, c)

// clang-format off
#define __builtin_amdgcn_mfma_f64_16x16x4f64(...)       CK_MATRIX(mfma, 4, f64, f64, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x4f32(...)       CK_MATRIX(mfma, 4, f32, f32, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x8_xf32(...)     CK_MATRIX(mfma, 8, xf32, xf32, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x16f16(...)      CK_MATRIX(mfma, 16, f16, f16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_f16(...)     CK_MATRIX(mfma, 32, f16, f16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x8bf16(...)      CK_MATRIX(mfma, 8, bf16, bf16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(...)  CK_MATRIX(mfma, 16, bf16, bf16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf16(...)    CK_MATRIX(mfma, 32, bf16, bf16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_i32_16x16x16i8(...)       CK_MATRIX(mfma, 16, i8, i8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_i32_16x16x32_i8(...)      CK_MATRIX(mfma, 32, i8, i8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_i32_16x16x64_i8(...)      CK_MATRIX(mfma, 64, i8, i8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8(...) CK_MATRIX(mfma, 32, fp8, fp8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_fp8_bf8(...) CK_MATRIX(mfma, 32, fp8, bf8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf8_fp8(...) CK_MATRIX(mfma, 32, bf8, fp8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf8_bf8(...) CK_MATRIX(mfma, 32, bf8, bf8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(x, y, c, x_format, y_format, x_byte, x_scale, y_byte, y_scale) \
  CK_SIM::multiply_scaled<x_format, y_format>(x, y, c, (x_scale) >> 8 * (x_byte), (y_scale) >> 8 * (y_byte))

#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(...)           CK_MATRIX(wmma_gfx11, 16, f16, f16, __VA_ARGS__, 0)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(...)          CK_MATRIX(wmma_gfx11, 16, bf16, bf16, __VA_ARGS__, 0)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(...)     CK_MATRIX(wmma_gfx12, 16, f16, f16, __VA_ARGS__, 0)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(...)    CK_MATRIX(wmma_gfx12, 16, bf16, bf16, __VA_ARGS__, 0)
#define __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(...) CK_MATRIX(wmma_gfx12, 16, fp8, fp8, __VA_ARGS__, 0)
#define __builtin_amdgcn_wmma_f32_16x16x16_fp8_bf8_w32_gfx12(...) CK_MATRIX(wmma_gfx12, 16, fp8, bf8, __VA_ARGS__, 0)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf8_fp8_w32_gfx12(...) CK_MATRIX(wmma_gfx12, 16, bf8, fp8, __VA_ARGS__, 0)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf8_bf8_w32_gfx12(...) CK_MATRIX(wmma_gfx12, 16, bf8, bf8, __VA_ARGS__, 0)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(x_signed, x, y_signed, y, ...)       CK_MATRIX(wmma_gfx11, 16, i8, i8, x, y, __VA_ARGS__)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(x_signed, x, y_signed, y, ...) CK_MATRIX(wmma_gfx12, 16, i8, i8, x, y, __VA_ARGS__)

#define CK_GFX125(k, element, negate_x, x, negate_y, y, negate_c, ...) CK_MATRIX(wmma_gfx12, k, element, element, x, y, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x4_f32(...)   CK_GFX125(4, f32, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x32_f16(...)  CK_GFX125(32, f16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x32_bf16(...) CK_GFX125(32, bf16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x64_fp8_fp8(x, y, negate_c, ...) CK_MATRIX(wmma_gfx12, 64, fp8, fp8, x, y, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x64_fp8_bf8(x, y, negate_c, ...) CK_MATRIX(wmma_gfx12, 64, fp8, bf8, x, y, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x64_bf8_fp8(x, y, negate_c, ...) CK_MATRIX(wmma_gfx12, 64, bf8, fp8, x, y, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x64_bf8_bf8(x, y, negate_c, ...) CK_MATRIX(wmma_gfx12, 64, bf8, bf8, x, y, __VA_ARGS__)
#define __builtin_amdgcn_wmma_i32_16x16x64_iu8(x_signed, x, y_signed, y, ...) CK_MATRIX(wmma_gfx12, 64, i8, i8, x, y, __VA_ARGS__)
// clang-format on
// NOLINTEND(bugprone-reserved-identifier)

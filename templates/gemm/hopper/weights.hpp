// Turns quantised weights into pairs of A's type.
#pragma once

#include "templates/gemm/hopper/factor_reader.hpp"

namespace ck_jit::device::hopper {

constexpr bool kBf16 = C::kA.type == Type::bf16;

// These work on pairs of A's type.

CK_DEVICE u32 subtract_pairs(u32 x, u32 y) {
  if (kBf16) asm("sub.rn.bf16x2 %0, %0, %1;" : "+r"(x) : "r"(y));
  if (!kBf16) asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(x) : "r"(y));
  return x;
}

CK_DEVICE u32 multiply_pairs(u32 x, u32 y) {
  if (kBf16) asm("mul.rn.bf16x2 %0, %0, %1;" : "+r"(x) : "r"(y));
  if (!kBf16) asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(x) : "r"(y));
  return x;
}

CK_DEVICE u32 pair_of(float low, float high) {
  return kBf16 ? pack_bf16(low, high) : pack_f16(low, high);
}

/// (x & mask) | bits in one instruction, which the compiler makes two of if both are constants.
CK_DEVICE u32 masked_into(u32 x, u32 mask, u32 bits) {
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(x) : "r"(mask), "r"(bits));
  return x;
}

// A small integer put in the mantissa of 128 (bf16) or 1024 (f16) is added to it.
constexpr u32 kIntegerBase = kBf16 ? 0x43004300 : 0x64006400;

// An fp4's three bits at the low end of a bf16's exponent stand for 2^-126 times its value.
constexpr u32 kFp4Shift = 126;
constexpr bool kNibbles = C::kB.type == Type::u4, kFp4 = C::kB.type == Type::f4e2m1;
static_assert(kBf16 || !kFp4);

/// Pair 0 to 3 of the word's eight elements: integers plus the base, or floats less the shift.
CK_DEVICE u32 convert_nibbles(u32 word, u32 pair) {
  if (kNibbles) return masked_into(word >> pair * 4, 0x000f000f, kIntegerBase);
  // A selector of 8 gives a byte of zeros here. The product has each code both at the sign and at
  // the exponent, and leaves the busier logic unit alone.
  u32 codes;
  asm("prmt.b32 %0, %1, %2, %3;"
      : "=r"(codes)
      : "r"(word & 0x0f0f0f0f), "r"(word >> 4 & 0x0f0f0f0f), "r"(0x8480 + pair * 0x0101));
  return codes * 0x1040 & 0x81c081c0;
}

CK_DEVICE u32 convert_bytes(u16 bytes) {
  if (C::kB.type == Type::i8) {
    const u32 spread = __byte_perm(bytes, 0, 0x4140);
    // The low seven bits, less 128 if the eighth is set.
    return subtract_pairs(masked_into(spread, 0x007f007f, kIntegerBase),
                          masked_into(spread, 0x00800080, kIntegerBase));
  }
  u32 halves;
  if (C::kB.type == Type::f8e4m3) asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(bytes));
  if (C::kB.type != Type::f8e4m3) halves = __byte_perm(bytes, 0, 0x1404);
  return kBf16 ? pack_bf16(f16_to_float(halves), f16_to_float(halves >> 16)) : halves;
}

/// Gives the pair for two powers of two, from the exponent's bits.
constexpr u32 kExponentPair = 0x00800080;
constexpr bool kIsMx = kFp4 && kScalesWeights && C::kBScale.type == Type::f8e8m0;

/// One stage's factors, as pairs. An integer weight stands for (raised - offset - fraction) *
/// scale: the offset takes away the base with the zero point. MXFP4's scales also undo the shift.
///
/// A stage is unusual, and takes one more instruction for each pair, if a zero point is no integer
/// or a shifted scale would overflow.
struct Factors {
  CK_DEVICE explicit Factors(const FactorReader& read) {
    const auto twice = [](const FactorReader::Factor& x) {
      return C::kBScale.type == C::kA.type ? __byte_perm(x.words[0], 0, 0x1010)
                                           : pair_of(x.get(0), x.get(0));
    };
    constexpr u32 kMinusBase = kIntegerBase | 0x80008000;
    u32 fractions = 0, largest = 0;
#pragma unroll
    for (int i = 0; i < kOwnLines * kStageGroups; ++i) {
      const int line = i / kStageGroups, group = i % kStageGroups;
      if (kNormalises) {
        const float normalised = read.scale[line][group].get(0) * read.per_unit[line];
        scale[line][group] = pair_of(normalised, normalised);
      } else if (kIsMx) {
        const u32 code = read.scale[line][group].words[0];
        scale[line][group] = (code + kFp4Shift) * kExponentPair, largest = max(largest, code);
      } else if (kScalesWeights) {
        scale[line][group] = twice(read.scale[line][group]);
      }
      offset[line][group] = kIntegerBase + 0x00080008;
      if (!C::kBScale.zero_points) continue;
      const u32 zero = twice(read.zero[line][group]);
      offset[line][group] = kNibbles ? subtract_pairs(zero, kMinusBase) : zero;
      fraction[line][group] =
          kNibbles ? subtract_pairs(zero, subtract_pairs(offset[line][group], kIntegerBase)) : 0;
      fractions |= fraction[line][group];
    }
    is_unusual = (kIsMx || (kNibbles && C::kBScale.zero_points)) &&
                 __any_sync(~0U, fractions != 0 || largest + kFp4Shift > 254);
  }

  template <bool kUnusual>
  CK_DEVICE u32 apply(u32 weights, int line, int group) const {
    if (kFp4 && (kUnusual || !kIsMx))
      weights = multiply_pairs(weights, (127 + kFp4Shift) * kExponentPair);
    if (kIsMx && kUnusual) {
      const u32 code = scale[line][group] / 128 % 512 - kFp4Shift;
      const float unshifted = FactorReader::Factor{{code}}.get(0);
      return multiply_pairs(weights, pair_of(unshifted, unshifted));
    }
    if (kNibbles || C::kBScale.zero_points) weights = subtract_pairs(weights, offset[line][group]);
    if (kUnusual) weights = subtract_pairs(weights, fraction[line][group]);
    return kScalesWeights ? multiply_pairs(weights, scale[line][group]) : weights;
  }

  u32 scale[kOwnLines][kStageGroups], offset[kOwnLines][kStageGroups],
      fraction[kOwnLines][kStageGroups];
  bool is_unusual;
};

}  // namespace ck_jit::device::hopper

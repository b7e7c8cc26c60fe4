// 4-bit floats. To widen them, their eight magnitudes are scaled once, and each element then picks
// its bytes from that table.
#pragma once

#include "templates/tile/packed.hpp"

namespace ck_jit::device {

// Rounds to nearest-even, and saturates. Codes step by 0.5 up to 2, by 1 up to 4, and then by 2.
CK_DEVICE u32 encode_fp4(float value) {
  const auto size =
      bit_cast<float>(smaller(bit_cast<u32>(value) & 0x7fffffff, bit_cast<u32>(6.0F)));
  const float code = smaller(smaller(nearest_integer(2 * size), nearest_integer(size) + 2),
                             nearest_integer(size / 2) + 4);
  return static_cast<u32>(code) | (bit_cast<u32>(value) >> 28 & 8);
}

// Four elements of a word.
class Fp4Codes {
 public:
  CK_DEVICE Fp4Codes(u32 word, bool upper) {
    // Each element goes to the high nibble of a byte.
    const u32 spread = upper ? permute_bytes<0x07030602>(word, word << 4)
                             : permute_bytes<0x05010400>(word, word << 4);
    signs_ = spread & 0x80808080;
#ifdef __CUDA_ARCH__
    selectors_ = (word & 0x77777777) >> (upper ? 16 : 0);
#else
    selectors_ = spread >> 4 & 0x07070707;
#endif
  }

  CK_DEVICE u32 signs() const { return signs_; }

  // The table has a byte for each magnitude.
  CK_DEVICE u32 look_up(Words<2> table) const {
#ifdef __CUDA_ARCH__
    return __byte_perm(table[0], table[1], selectors_);
#else
    return select_bytes(table[1], table[0], selectors_);
#endif
  }

 private:
  u32 signs_, selectors_;
};

CK_DEVICE Packed<Type::f8e4m3, 8> fp4_to_e4m3(u32 word) {
  const Words<2> magnitudes = {0x3c383000, 0x4c484440};
  const Fp4Codes low(word, false), high(word, true);
  return {{low.look_up(magnitudes) | low.signs(), high.look_up(magnitudes) | high.signs()}};
}

// The bytes of each magnitude times a scale: as an f16 for that type, and else as a bf16. Either
// must hold them exactly.
template <Type To>
struct Fp4Table {
  static constexpr Type kHalf = To == Type::f16 ? To : Type::bf16;
  Words<2> low, high;

  static CK_DEVICE Fp4Table of(float scale) {
    // A scale that is NaN makes even the zero one.
    float values[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
#pragma unroll
    for (float& value : values) value *= scale;
    const Words<4> x = Packed<kHalf, 8>::template of<true>(values).words;
    return {{permute_bytes<0x06040200>(x[1], x[0]), permute_bytes<0x06040200>(x[3], x[2])},
            {permute_bytes<0x07050301>(x[1], x[0]), permute_bytes<0x07050301>(x[3], x[2])}};
  }

  // AMD's cards mask the signs and OR them in by one instruction, but a negative scale needs an
  // XOR.
  template <bool IsPositive>
  CK_DEVICE Words<4> look_up(u32 word) const {
    Words<4> pairs;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Fp4Codes codes(word, half == 1);
      const u32 lows = codes.look_up(low), magnitudes = codes.look_up(high);
      const u32 highs = IsPositive ? magnitudes | codes.signs() : magnitudes ^ codes.signs();
      pairs[2 * half] = permute_bytes<0x05010400>(highs, lows);
      pairs[2 * half + 1] = permute_bytes<0x07030602>(highs, lows);
    }
    return pairs;
  }
};

// Unscaled, each element fills only the high byte of an f16. So the even ones are looked up
// together, and the odd ones.
CK_DEVICE Words<4> fp4_to_f16(u32 word) {
#if defined(CK_HAS_WIDEN_FP4)
  return widen_fp4_to_f16(word);
#elif defined(__CUDA_ARCH__)
  return Fp4Table<Type::f16>::of(1).look_up<true>(word);
#else
  const auto high_bytes = [](u32 codes, u32 signs) CK_INLINE {
    return select_bytes(0x46444240, 0x3e3c3800, codes & 0x07070707) | (signs & 0x80808080);
  };
  const u32 even = high_bytes(word, word << 4), odd = high_bytes(word >> 4, word);
  Words<4> pairs;
#pragma unroll
  for (u32 i = 0; i < 4; ++i)
    pairs[i] = select_bytes(odd, even, kZeroByte * 0x00010001 + 0x04000000 + i * 0x01000100);
  return pairs;
#endif
}

// The eight elements of a word. It needs either the scale or its table, and the compiler drops the
// other. With f16, a power of two must be 1.
template <Type To, bool IsPowerOfTwo>
CK_DEVICE Packed<To, 8> widen_fp4(u32 word, [[maybe_unused]] float scale,
                                  const Fp4Table<To>& table) {
  Packed<Fp4Table<To>::kHalf, 8> halves = {table.template look_up<IsPowerOfTwo>(word)};
  if constexpr (IsPowerOfTwo && To == Type::f16) halves.words = fp4_to_f16(word);
#ifdef CK_HAS_WIDEN_FP4
  if constexpr (IsPowerOfTwo && To != Type::f16) halves.words = widen_fp4_to_bf16(word, scale);
#endif
  if constexpr (kBits<To> == 16) {
    return halves;
  } else {
    float values[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = halves.get(i);
    return Packed<To, 8>::of(values);
  }
}

}  // namespace ck_jit::device

// Widens a run of elements to the type that an instruction multiplies, less its zero point.
//
// The zero point is taken from each weight, and not from the sums: there it would cancel against a
// large activation that meets a weight of 0, and leave that product's rounding error behind.
#pragma once

#include "templates/tile/fp4.hpp"

namespace ck_jit::device {

#ifdef CK_HAS_MULTIPLY_ADD_NIBBLES
// The nth word, with each byte's upper nibble in the place of its lower one. CDNA 3 and 4 shift two
// words as fast as one.
template <int N>
CK_DEVICE u32 upper_nibbles(const Packed<Type::u4, N>& run, int n) {
  if constexpr (N % 16 == 0) {
    u64 both = bit_cast<u64>(Words<2>{run.words[n & ~1], run.words[n | 1]}) >> 4;
    CK_IN_REGISTER(both);  // or the compiler splits the shift
    return bit_cast<Words<2>>(both)[n % 2];
  }
  return run.words[n] >> 4;
}
#endif

// The eight 4-bit weights of a run's nth word, as (weight - zero) * factor. The factor has at most
// 9 bits.
template <int N>
CK_DEVICE void widen_nibbles(const Packed<Type::u4, N>& run, int n, float zero, float factor,
                             float (&values)[8]) {
  const u32 word = run.words[n];
  const float offset = -zero * factor;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
#ifdef CK_HAS_MULTIPLY_ADD_NIBBLES
    const u32 bytes = (i < 2 ? word : upper_nibbles(run, n)) & 0x0f0f0f0f;
    const auto pair = i % 2 == 0 ? multiply_add_nibbles<false>(bytes, factor, offset)
                                 : multiply_add_nibbles<true>(bytes, factor, offset);
    values[i] = pair[0], values[i + 4] = pair[1];
#elif defined(__CUDA_ARCH__)
    const Packed<Type::u4, 8> eight = {{word}};
    values[i] = multiply_add(eight.get(i), factor, offset);
    values[i + 4] = multiply_add(eight.get(i + 4), factor, offset);
#else
    // Masked, each half is a subnormal f16, which AMD's cards widen within the FMA.
    const u32 pair = hide_range(word >> i / 2 * 8 & 0x000f000f << i % 2 * 4);
    const float unit = factor * (i % 2 == 0 ? 0x1p24F : 0x1p20F);
    values[2 * i] = multiply_add(f16_to_float(pair), unit, offset);
    values[2 * i + 1] = multiply_add(f16_to_float(pair >> 16), unit, offset);
#endif
  }
}

// The same in f16 throughout, for a zero point that is one. Under the exponent of 1024, a nibble
// counts ones or sixteens.
template <bool HasZero>
CK_DEVICE Words<4> nibbles_to_f16(u32 word, float zero) {
  constexpr float kEight = HasZero ? 0 : 8;
  const auto both = [](float value) CK_INLINE { return pack_f16(value, value); };
  const u32 exponent = hide_range(0x64006400U);  // AMD's instructions take one constant, the mask
  Words<4> pairs;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float unit = i % 2 == 0 ? 1 : 0x1p-4F;
    const u32 biased = (word >> i / 2 * 8 & 0x000f000f << i % 2 * 4) | exponent;
    pairs[i] = multiply_add_f16(biased, both(unit), both(-1024 * unit - kEight));
    if constexpr (HasZero) pairs[i] = multiply_add_f16(pairs[i], both(1), both(-zero));
  }
  return pairs;
}

template <Type To, bool HasZero, Type ZeroType, int N>
CK_DEVICE Packed<To, 8> convert_nibbles(const Packed<Type::u4, N>& run, int n, float zero) {
  if constexpr (To == Type::f16 && ZeroType == To)
    return {nibbles_to_f16<HasZero>(run.words[n], zero)};
#ifdef CK_HAS_PACK_BF16
  constexpr bool kTruncates = !HasZero;
#else
  constexpr bool kTruncates = To == Type::bf16;
#endif
  // Without an instruction for it, rounding to bf16 takes five. Growing by 2^-8 and truncating
  // takes none, keeps every value that bf16 holds, and errs by at most 2^-8, as rounding does.
  float values[8];
  widen_nibbles(run, n, zero, kTruncates && HasZero ? 1 + 0x1p-8F : 1, values);
  return Packed<To, 8>::template of<kTruncates>(values);
}

// run.get(i), by the card's own instruction where it has one for the type.
template <Type T, int N>
CK_DEVICE float widened(const Packed<T, N>& run, int i) {
#ifdef CK_HAS_UNPACK_FP8
  constexpr TypeTraits kType = kTraits<T>;
  if constexpr (kType.is_fp8() && (kType.encoding == Encoding::fnuz) == CK_PACKS_FNUZ) {
    const u32 word = run.words[i / 4];
    return (i % 4 < 2 ? unpack_fp8<kType.mantissa_bits, false>(word)
                      : unpack_fp8<kType.mantissa_bits, true>(word))[i % 2];
  }
#endif
  return run.get(i);
}

// A run of 4-bit elements, from the eight that widen(i) makes of each word.
template <Type To, Type From, int N, class Widen>
CK_DEVICE Packed<To, N> by_words(const Packed<From, N>& /*run*/, Widen widen) {
  constexpr int kWords = Packed<To, 8>::kWords;
  Packed<To, N> wide;
#pragma unroll
  for (int i = 0; i < N / 8; ++i) {
    const Packed<To, 8> eight = widen(i);
#pragma unroll
    for (int j = 0; j < kWords; ++j) wide.words[i * kWords + j] = eight.words[j];
  }
  return wide;
}

template <Type To, bool HasZero, Type ZeroType, Type From, int N>
CK_DEVICE Packed<To, N> convert_less(const Packed<From, N>& run, float zero) {
  if constexpr (From == Type::u4) {
    return by_words<To>(
        run, [&](int i) CK_INLINE { return convert_nibbles<To, HasZero, ZeroType>(run, i, zero); });
  } else if constexpr (From == Type::f4e2m1 && To == Type::f8e4m3) {
    return by_words<To>(run, [&](int i) CK_INLINE { return fp4_to_e4m3(run.words[i]); });
  } else if constexpr (From == Type::f4e2m1) {
    return by_words<To>(run, [&](int i) CK_INLINE {
      return widen_fp4<To, true>(run.words[i], 1, Fp4Table<To>::of(1));
    });
  } else {
    float values[N];
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = widened(run, i) - zero;
    return Packed<To, N>::template of<(!HasZero && kBits<From> < kBits<To>)>(values);
  }
}

// With no zero point given, that of u4 is 8.
template <Type To, Type From, int N>
CK_DEVICE Packed<To, N> convert(const Packed<From, N>& run) {
  if constexpr (From == To) {
    return run;
  } else {
    return convert_less<To, false, To>(run, From == Type::u4 ? 8 : 0);
  }
}

// `zero` is a value of ZeroType.
template <Type To, Type ZeroType, Type From, int N>
CK_DEVICE Packed<To, N> convert(const Packed<From, N>& run, float zero) {
  return convert_less<To, true, ZeroType>(run, zero);
}

}  // namespace ck_jit::device

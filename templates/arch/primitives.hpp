// What is written once on top of amd.hpp or nvidia.hpp. SourceWriter puts the target's one first.
#pragma once

#include "templates/arch/integers.hpp"

// The other way's code is moved out of the loop's.
#define CK_MOSTLY(condition) __builtin_expect(condition, true)
#define CK_RARELY(condition) __builtin_expect(condition, false)

namespace ck_jit::device {

CK_DEVICE i32 multiply_add(i32 x, i32 y, i32 z) { return x * y + z; }

template <int I>
struct Index {
  static constexpr int value = I;
};

template <bool Condition, class IfTrue, class IfFalse>
struct Choice {
  using Chosen = IfTrue;
};
template <class IfTrue, class IfFalse>
struct Choice<false, IfTrue, IfFalse> {
  using Chosen = IfFalse;
};
template <bool Condition, class IfTrue, class IfFalse>
using Choose = typename Choice<Condition, IfTrue, IfFalse>::Chosen;

// Calls body(Index<i>) for each i in [First, Last), so that the body can use i as a constant.
template <int First, int Last, class Body>
CK_DEVICE void for_each_index(Body&& body) {
  if constexpr (Last - First == 1) {
    body(Index<First>());
  } else if constexpr (Last > First) {
    for_each_index<First, (First + Last) / 2>(body);
    for_each_index<(First + Last) / 2, Last>(body);
  }
}

// Hides a value's range from the optimiser, which would otherwise pick clamped subtractions and
// 16-bit arithmetic. They gain nothing outside a loop, and AMD's simulator gets them wrong.
template <class T>
CK_DEVICE T hide_range(T value) {
  CK_IN_REGISTER(value);
  return value;
}

#ifndef CK_HAS_PACK_BF16
CK_DEVICE u32 pack_bf16(float low, float high) {
  const auto rounded = [](float value) CK_INLINE {
    const u32 bits = bit_cast<u32>(value);
    return is_nan(value) ? 0x7fc00000 : bits + 0x7fff + (bits >> 16 & 1);
  };
  return permute_bytes<0x07060302>(rounded(high), rounded(low));
}
#endif

// With this offset it reaches any address.
template <class T>
CK_DEVICE T load_or_zero(Global base, i64 offset, i64 shift, bool wanted) {
  return wanted ? load<T>(base + offset + shift) : T{};
}

CK_DEVICE float infinity() { return bit_cast<float>(0x7f800000); }

CK_DEVICE u32 lane_index() { return thread_index() % kWaveSize; }
CK_DEVICE u32 wave_index() { return thread_index() / kWaveSize; }

// Lane exchange for any type that is made of whole words.

template <class T, class Exchange>
CK_DEVICE T exchange_words(T value, Exchange exchange) {
  static_assert(sizeof(T) % 4 == 0);
  struct Parts {
    u32 words[sizeof(T) / 4];
  };
  auto parts = bit_cast<Parts>(value);
#pragma unroll
  for (u32 i = 0; i < sizeof(T) / 4; ++i) parts.words[i] = exchange(parts.words[i]);
  return bit_cast<T>(parts);
}

template <class T>
CK_DEVICE T shuffle(T value, u32 lane) {
  return exchange_words(value, [lane](u32 word) CK_INLINE { return shuffle_word(word, lane); });
}

template <u32 Mask, class T>
CK_DEVICE T shuffle_xor(T value) {
  static_assert(0 < Mask && Mask < kWaveSize);
  return exchange_words(value, [](u32 word) CK_INLINE { return shuffle_word_xor<Mask>(word); });
}

template <class T>
CK_DEVICE T broadcast(T value, u32 lane = 0) {
  return exchange_words(value, [lane](u32 word) CK_INLINE { return broadcast_word(word, lane); });
}

}  // namespace ck_jit::device

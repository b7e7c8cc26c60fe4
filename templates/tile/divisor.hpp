// Division by a size that is known only at launch. GPUs have no instruction for it. Host and device
// compile this same text.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device {

// Of numbers under 2^31, by a multiplication and a shift.
struct Divisor {
  u32 value, multiplier, shift;

  static constexpr Divisor of(u32 value) {
    u32 shift = 0;
    while (u64{1} << shift < value) ++shift;
    return {value, static_cast<u32>((((u64{1} << shift) - value) << 32) / larger(value, 1U) + 1),
            shift};
  }

  constexpr u32 quotient(u32 x) const {
    return (static_cast<u32>(u64{x} * multiplier >> 32) + x) >> shift;
  }
  constexpr u32 remainder(u32 x) const { return x - quotient(x) * value; }
};

}  // namespace ck_jit::device

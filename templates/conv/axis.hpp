// One spatial axis of a convolution. Host and device compile this same text.
//
// Every pass sums over taps, which read the source: x, or dy in the input's gradient. There a
// stride splits the result's places into phases, and each phase is a dense convolution with a share
// of the taps.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device::conv {

enum class Pass { forward, input_grad, weight_grad };

// A convolution with fewer has the last of them, and the others have one place and one tap.
constexpr int kAxes = 3, kInnermost = kAxes - 1;

constexpr i32 floor_div(i32 x, i32 y) { return x / y - (x % y < 0 ? 1 : 0); }

// Those of a phase. Tap j is the filter's tap first + j * period(). At the phase's place q, it
// reads the source's place start + q * pixel_step() + j * tap_step().
struct Taps {
  i32 first;
  u32 count;
  i32 start;
};

// Kernels call these on constants, which a compiler sees only once it has inlined them.
struct Axis {
  i32 taps, stride, dilation;
  i32 before, after;  // the padding
  bool backward;
  i32 common;   // the greatest divisor of the stride and the dilation
  i32 inverse;  // of dilation / common, modulo stride / common

  constexpr i32 phases() const { return backward ? stride : 1; }
  [[gnu::always_inline]] constexpr i32 period() const { return backward ? stride / common : 1; }
  constexpr i32 pixel_step() const { return backward ? 1 : stride; }
  [[gnu::always_inline]] constexpr i32 tap_step() const {
    return backward ? -dilation / common : dilation;
  }
  // A phase has so many, or one fewer, or none.
  [[gnu::always_inline]] constexpr u32 most_taps() const { return ceil_div(taps, period()); }

  [[gnu::always_inline]] constexpr Taps taps_of(i32 phase) const {
    if (!backward) return {0, most_taps(), -before};
    const i32 residue = (phase + before) % stride, first = residue / common * inverse % period();
    const bool has_any = residue % common == 0 && first < taps;
    return {first, has_any ? ceil_div(taps - first, period()) : 0,
            (phase + before - first * dilation) / stride};
  }

  // Of the places that any phase's first pixel reads.
  [[gnu::always_inline]] constexpr i32 lowest() const {
    return backward ? -floor_div((taps - 1) * dilation - before, stride) : -before;
  }
  constexpr i32 highest() const {
    return backward ? (stride - 1 + before) / stride : (taps - 1) * dilation - before;
  }

  // Whether a tap may fall outside the source.
  constexpr bool may_miss() const {
    return before > 0 || after > 0 || (backward && (taps > 1 || stride > 1 || after < 0));
  }
};

}  // namespace ck_jit::device::conv

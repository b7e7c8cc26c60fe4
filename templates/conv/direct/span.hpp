// What one thread of a direct kernel covers along an axis. Host and device compile this same text.
#pragma once

#include "templates/conv/axis.hpp"

namespace ck_jit::device::conv {

// Which slot an output reads under a tap. It is cheap, as compilers weigh a loop before they fold
// it.
struct Slots {
  i32 per_output, per_tap, first, scale;

  constexpr i32 scaled(i32 output, i32 tap) const {
    return first + output * per_output + tap * per_tap;
  }
  constexpr bool meet(i32 output, i32 tap) const { return scaled(output, tap) % scale == 0; }
  constexpr i32 of(i32 output, i32 tap) const { return scaled(output, tap) / scale; }
};

// A thread holds the source's places for all its outputs in slots. If the taps are `unrolled`, they
// share those slots; otherwise a loop takes one tap at a time.
//
// Backward, `outputs` is a multiple of the stride if the taps are unrolled, so that it is known
// which tap meets which output. In a loop with a stride, it is 1.
struct Span {
  Axis axis;
  i32 outputs;
  bool unrolled;

  constexpr i32 taps() const { return unrolled ? axis.taps : 1; }
  constexpr i32 turns() const { return unrolled ? 1 : axis.taps; }

  constexpr i32 slot_count() const {
    return is_dense() ? highest() - lowest() + 1 : outputs * taps();
  }
  constexpr Slots slots() const {
    if (!is_dense()) return {1, outputs, 0, 1};
    return {reach(1, 0) - reach(0, 0), reach(0, 1) - reach(0, 0), reach(0, 0) - lowest() * scale(),
            scale()};
  }
  // The tap under which the output reads this slot, or -1.
  constexpr i32 tap_at(i32 output, i32 slot) const {
    for (i32 tap = 0; tap < taps(); ++tap) {
      if (slots().meet(output, tap) && slots().of(output, tap) == slot) return tap;
    }
    return -1;
  }
  // Counts from the thread's origin.
  constexpr i32 place_of(i32 slot) const {
    return is_dense() ? lowest() + slot : reach(slot % outputs, slot / outputs) / scale();
  }

 private:
  constexpr i32 scale() const { return axis.backward && unrolled ? axis.stride : 1; }
  constexpr i32 reach(i32 output, i32 tap) const {
    const i32 shift = unrolled ? tap * axis.dilation - axis.before : 0;
    return axis.backward ? output - shift : output * axis.stride + shift;
  }
  constexpr i32 lowest() const {
    return -floor_div(-reach(0, axis.backward ? taps() - 1 : 0), scale());
  }
  constexpr i32 highest() const {
    return floor_div(reach(outputs - 1, axis.backward ? 0 : taps() - 1), scale());
  }
  constexpr bool is_dense() const { return scale() > 1 || highest() - lowest() < outputs * taps(); }
};

}  // namespace ck_jit::device::conv

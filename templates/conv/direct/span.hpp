// What one thread of a direct kernel covers along an axis. Host and device compile this same text.
#pragma once

#include "templates/conv/axis.hpp"

namespace ck_jit::device::conv {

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

  constexpr bool meets(i32 output, i32 tap) const { return reach(output, tap) % scale() == 0; }
  constexpr i32 slots() const { return is_dense() ? highest() - lowest() + 1 : outputs * taps(); }
  constexpr i32 slot_of(i32 output, i32 tap) const {
    return is_dense() ? reach(output, tap) / scale() - lowest() : tap * outputs + output;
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
  constexpr bool is_dense() const { return highest() - lowest() < outputs * taps(); }
};

}  // namespace ck_jit::device::conv

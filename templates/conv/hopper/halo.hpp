// What the taps along a row see of 16-bit pixels, around a vector of 8. Host and device compile
// this same text.
#pragma once

#include "templates/conv/axis.hpp"

namespace ck_jit::device::conv {

// Elements and words count from the vector's first.
struct Halo {
  i32 taps, start, step;

  static constexpr Halo of(Axis row) { return {row.taps, row.taps_of(0).start, row.tap_step()}; }

  constexpr i32 shift(i32 tap) const { return start + tap * step; }
  constexpr i32 lowest() const { return smaller(shift(0), shift(taps - 1)); }
  constexpr i32 highest() const { return larger(shift(0), shift(taps - 1)) + 7; }
  constexpr i32 vectors() const { return floor_div(highest(), 8) - floor_div(lowest(), 8) + 1; }

  // The smallest aligned load that has all that is seen of one of those vectors.
  struct Piece {
    i32 first, words;
  };
  constexpr Piece piece(i32 index) const {
    const i32 vector = floor_div(lowest(), 8) + index;
    const i32 low = larger(floor_div(lowest(), 2), 4 * vector);
    const i32 high = smaller(floor_div(highest(), 2), 4 * vector + 3);
    const i32 words = low == high ? 1 : floor_div(low, 2) == floor_div(high, 2) ? 2 : 4;
    return {floor_div(low, words) * words, words};
  }

  constexpr i32 first_word() const { return piece(0).first; }
  constexpr i32 words() const {
    return piece(vectors() - 1).first + piece(vectors() - 1).words - first_word();
  }

  // The most rows of taps that a tile of so many columns meets.
  constexpr u32 count_over(u32 columns) const {
    return ceil_div(columns + (columns % taps == 0 ? 0 : taps - 1), taps);
  }
};

}  // namespace ck_jit::device::conv

// When the rolling loop does what.
//
// A pass multiplies a wave's fragments in two halves, the upper rows and then the lower, each
// column by column. So every fragment lies idle for about half a pass, in which its successor is
// read into the same registers. The pass is cut into slots, each with a few matrix instructions.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device {

struct Timetable {
  int columns;                 // fragments of B
  int upper_rows, lower_rows;  // fragments of A that come from LDS
  int depth;                   // steps of a pass
  int column_slots;            // of one column of one half
  bool one_buffer;

  constexpr int slots() const { return 2 * columns * column_slots; }
  // For a read or a write to land.
  constexpr int slack() const { return larger(slots() / 8, 1); }
  // In a tile's last pass: the barrier after which the next tile is read.
  constexpr int acquire() const { return one_buffer ? slots() * 11 / 16 : slots() / 2; }
  // With one buffer: the barrier after which it is written. A ring needs none of its own.
  constexpr int release() const { return one_buffer ? larger(slots() * 5 / 16, 1) : acquire(); }

  // The reads are numbered step by step within a fragment: the upper rows, B, the lower rows.
  constexpr int reads() const { return (upper_rows + columns + lower_rows) * depth; }

  // Counts from the start of the pass before the one that the read is for.
  constexpr int slot_of(int read) const {
    const int column = read / depth - upper_rows, half = slots() / 2;
    const int idle = half + smaller(larger(column + 1, 0), columns) * column_slots;
    const int needed = slots() + smaller(larger(column, 0), columns) * column_slots;
    const int span = slots() + release() - slack() - acquire();
    const int evenly = acquire() + read * span / reads();
    return larger(smaller(evenly, needed - slack()), larger(idle, acquire()));
  }
};

// For each slot of two passes, a bit for each read that is due in it.
template <int Slots>
struct DueReads {
  u64 in[2 * Slots] = {};

  constexpr explicit DueReads(Timetable table) {
    for (int read = 0; read < table.reads(); ++read) in[table.slot_of(read)] |= u64{1} << read;
  }
};

}  // namespace ck_jit::device

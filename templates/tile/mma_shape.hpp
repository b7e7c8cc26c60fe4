// How a wave's lanes share a multiplying instruction. Host and device compile this same text.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device {

constexpr u32 kChunk = 16;  // bytes of the widest load

enum class Lanes {
  alone,        // FMA and dot: each lane has one sum, and the wave is a grid 8 lanes wide
  blocked,      // 16 x 16: a lane's sums are neighbours
  interleaved,  // 16 x 16: the lanes' sums alternate
  paired_rows,  // mma.sync: two fragments of 8 x 8 at once
};

// A fragment is the rows() x columns() sums of one instruction.
struct MmaShape {
  Lanes lanes;
  int wave_size;
  int lane_groups;  // that hold different parts of k
  int slice_bytes;  // that a lane gives one instruction of A, and of B

  constexpr int columns() const {
    return lanes == Lanes::alone || lanes == Lanes::paired_rows ? 8 : 16;
  }
  constexpr int rows() const { return lanes == Lanes::alone ? wave_size / columns() : columns(); }
  constexpr int lane_sums() const { return rows() * columns() / wave_size; }
  // A lane reads whole chunks, and gives them to the instruction slice by slice. That is one step.
  constexpr int fragment_bytes() const { return larger<int>(slice_bytes, kChunk); }
  constexpr int step_bytes() const { return fragment_bytes() * lane_groups; }
};

}  // namespace ck_jit::device

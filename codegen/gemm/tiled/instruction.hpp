// The instructions that the tiled loop multiplies with, as data.
#pragma once

#include <ck_jit/types.hpp>

#include <string_view>

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// How a wave's lanes share one instruction's product.
enum class Lanes {
  alone,        // FMA and dot: each lane has one sum, and the wave is a grid 8 lanes wide
  blocked,      // 16 x 16: a lane's sums are neighbours
  interleaved,  // 16 x 16: the lanes' sums alternate
  paired_rows,  // mma.sync: two fragments of 8 x 8 at once
};

struct Instruction {
  std::string_view name;
  unsigned isas;  // a bit for each Isa that has it
  DType a, b;     // as they lie in LDS
  Lanes lanes;
  int lane_groups;         // that hold different parts of k
  std::string_view slice;  // what one lane gives of A, and of B
  int slice_bytes;
  int cycles;                  // that it keeps a SIMD busy
  std::string_view statement;  // adds a * b to `sums`; {0} is the name
  unsigned flushes = 0;        // the Isas on which it flushes 16-bit denormals
  bool tf32 = false;

  int rows(int wave_size) const;
  int columns() const { return lanes == Lanes::alone || lanes == Lanes::paired_rows ? 8 : 16; }
  /// Of a lane, in one step along k.
  int fragment_bytes() const { return slice_bytes > 16 ? slice_bytes : 16; }
  DType partial_type() const;
  bool flushes_on(Isa isa) const;
};

/// The fastest that is right for the signature. There is always one.
const Instruction& instruction_for(const Target& target, const Signature& signature);

}  // namespace ck_jit::codegen

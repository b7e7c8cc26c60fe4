// The instructions that tiles multiply with, as data.
#pragma once

#include <ck_jit/types.hpp>

#include <string>
#include <string_view>

#include "codegen/common/target.hpp"
#include "templates/tile/mma_shape.hpp"

namespace ck_jit::codegen {

using device::Lanes;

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
  bool takes_scales = false;  // an E8M0 for each 32 along k, of A and of B

  device::MmaShape shape(const Hardware& hardware) const {
    return {lanes, hardware.wave_size, lane_groups, slice_bytes};
  }
  DType partial_type() const;
  bool flushes_on(Isa isa) const;
};

/// The fastest that is right for operands of these types. There is always one. Its own types may be
/// wider, and a stager then converts.
const Instruction& instruction_for(Isa isa, DType a, DType b, Math math);

/// The one that applies both operands' MX scales itself, or null. Beside fp8, fp4 is widened to
/// that.
const Instruction* scaled_instruction_for(Isa isa, DType a, DType b);

/// Declares the struct `name`, an Mma as templates/tile/mma.hpp describes it.
std::string mma_source(std::string_view name, const Instruction& x, const Hardware& hardware);

}  // namespace ck_jit::codegen

// AMD's matrix instructions. Written from their manuals, and sharing no table with the generator.
#pragma once

#include "codegen/common/target.hpp"
#include "templates/arch/sim/machine.hpp"

namespace ck_jit::runtime::sim {

/// Runs one instruction. `lanes` has one call for each lane of the wave.
void multiply(codegen::Isa isa, const device::sim::MatrixCall* const* lanes);

}  // namespace ck_jit::runtime::sim

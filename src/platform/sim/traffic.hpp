// What a kernel's accesses to its tiles would cost: LDS bank conflicts and wasted cache lines.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/common/target.hpp"
#include "templates/arch/sim/machine.hpp"

namespace ck_jit::runtime::sim {

struct Traffic {
  std::int64_t lds_cycles = 0;
  std::int64_t lds_conflict_cycles = 0;  // of those, the ones that bank conflicts added
  std::int64_t used_bytes = 0;
  std::int64_t fetched_bytes = 0;  // whole cache lines, counted anew for each instruction
};

struct Touch {
  device::sim::Access access;
  std::uintptr_t address;
  std::uint32_t bytes;
};

/// Adds what one wave did since it last stopped. A lane's nth access of a kind belongs to the
/// wave's nth instruction of that kind, as the lanes that skip any skip the last.
void count_traffic(codegen::Isa isa, const std::vector<Touch>* lanes, int wave_size,
                   Traffic& traffic);

}  // namespace ck_jit::runtime::sim

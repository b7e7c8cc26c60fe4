// Runs a grid on the calling thread: a fiber for each lane, and one workgroup at a time.
#pragma once

#include "codegen/common/launch.hpp"
#include "codegen/common/target.hpp"
#include "src/platform/sim/traffic.hpp"
#include "templates/arch/sim/machine.hpp"

namespace ck_jit::runtime::sim {

using Entry = void (*)(device::sim::Machine*, const void* argument);

/// Each wave runs from one barrier to the next alone, in an order that is shuffled each time, and
/// LDS starts as NaNs, so a missing barrier gives a wrong result. Workgroups run out of order
/// too. `traffic` may be null.
void run_grid(const codegen::Hardware& hardware, Entry entry, const codegen::Grid& grid,
              const void* argument, Traffic* traffic);

}  // namespace ck_jit::runtime::sim

// The second kernel of a product whose slices of k meet in the workspace.
#pragma once

#include "templates/hopper/primitives.hpp"

namespace ck_jit::device::hopper {

extern "C" __global__ void __launch_bounds__(kPartialThreads, 1)
    ck_jit_add_slices(const __grid_constant__ GemmParams params) {
  admit_next_grid();
  await_previous_grid();
  add_partial_sums<32 / kHalves>(params);
}

}  // namespace ck_jit::device::hopper

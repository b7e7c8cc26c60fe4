// The second kernel of a product whose slices of k meet in the workspace.
#pragma once

#include "templates/gemm/hopper/primitives.hpp"

namespace ck_jit::device::hopper {

template <u32 kInFlight>
CK_DEVICE void add_slices(const GemmParams& params) {
  admit_next_grid();
  await_previous_grid();
  add_partial_sums<C, kInFlight>(params);
}

// With few slices D is large, and wants threads with few registers. With many, more loads in
// flight.

extern "C" __global__ void __launch_bounds__(kPartialThreads, 1)
    ck_jit_add_few_slices(const __grid_constant__ C::Params params) {
  add_slices<kFewSlices / 2>(params);
}

extern "C" __global__ void __launch_bounds__(kPartialThreads, 1)
    ck_jit_add_slices(const __grid_constant__ C::Params params) {
  add_slices<32 / C::kHalves>(params);
}

}  // namespace ck_jit::device::hopper

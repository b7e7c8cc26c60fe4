// What a launch of Hopper's kernels needs beside the parameters: tensor maps, and a counter.
#pragma once

#include "codegen/attention/arguments.hpp"
#include "codegen/attention/tiling.hpp"
#include "codegen/common/launch.hpp"
#include "templates/attention/hopper/arguments.hpp"

namespace ck_jit::codegen::attention {

/// `counter` is 8 bytes of workspace, or 0. Without it each block has a workgroup of its own.
device::attention::HopperArguments hopper_arguments(const Signature& signature,
                                                    const Tiling& tiling, bool owns_keys,
                                                    const Params& params, Card card,
                                                    std::uint64_t counter, Launcher& launcher);

}  // namespace ck_jit::codegen::attention

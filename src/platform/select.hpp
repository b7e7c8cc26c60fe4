#pragma once

#include "src/options.hpp"
#include "src/platform/platform.hpp"

namespace ck_jit::runtime {

/// The platform that Options::device names; by default hip, or cuda where only that has a GPU. It
/// lives as long as the process. Throws Status::no_device, with the cause and the remedy.
Platform& select_platform(const Options& options);

}  // namespace ck_jit::runtime

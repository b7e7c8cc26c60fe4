// Runs the source generated for an AMD target on the CPU. Its pointers are host pointers.
#pragma once

#include <memory>
#include <string_view>

#include "src/platform/platform.hpp"

namespace ck_jit::runtime {

/// `device` is "sim:gfx942", or "sim:gfx942/80" for a card with 80 compute units.
std::unique_ptr<Platform> make_sim_platform(std::string_view device);

}  // namespace ck_jit::runtime

// Runs the source generated for an AMD target on the CPU. Its pointers are host pointers, and a
// launch has finished when it returns.
#pragma once

#include <memory>
#include <string_view>

#include "src/platform/platform.hpp"
#include "src/platform/sim/traffic.hpp"

namespace ck_jit::runtime {

/// `device` is "sim:gfx942", or "sim:gfx942/80" for a card with 80 compute units. Every launch adds
/// to `traffic`, if there is one.
std::unique_ptr<Platform> make_sim_platform(std::string_view device,
                                            sim::Traffic* traffic = nullptr);

}  // namespace ck_jit::runtime

// AMD GPUs, through the HIP runtime's module API.
#pragma once

#include <memory>
#include <string>

#include "src/platform/platform.hpp"

namespace ck_jit::runtime {

/// Throws Status::no_device unless there is a HIP runtime, and it sees a GPU.
std::unique_ptr<Platform> make_hip_platform(const std::string& rocm_path);

}  // namespace ck_jit::runtime

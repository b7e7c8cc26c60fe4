// NVIDIA GPUs, through the driver API. It works in the calling thread's current context; a thread
// that has none is given the first device's primary context, as CUDA's runtime would give it.
#pragma once

#include <memory>
#include <string_view>

#include "src/platform/platform.hpp"

namespace ck_jit::runtime {

/// `device` is "cuda", or "cuda:compute_80" to run an older GPU's kernels from their PTX.
/// Throws Status::no_device if there is no driver or no GPU.
std::unique_ptr<Platform> make_cuda_platform(std::string_view device = "cuda");

}  // namespace ck_jit::runtime

// Reads an AMD code object as HIP's loader does: by its own headers, with no length given.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace mock_hip {

struct KernelLimits {
  std::uint32_t argument_bytes = 0;
  std::uint32_t max_threads = 0;
};

/// `xnack` is whether the device runs in that mode.
bool runs_on(const void* image, std::uint32_t machine, bool xnack);
std::uint32_t elf_flags(const void* image);
std::map<std::string, KernelLimits> kernels_in(const void* image);

}  // namespace mock_hip

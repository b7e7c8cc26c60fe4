// Device memory for an example that builds with no ROCm. Your own application has
// <hip/hip_runtime.h> and needs none of this: ck_jit takes any pointer from hipMalloc.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

/// Memory from the driver that ck_jit has opened; on sim, the host's own. It lasts until exit.
class DeviceMemory {
 public:
  explicit DeviceMemory(bool simulated) {
    if (simulated) return;
    for (const char* version : {"", ".5", ".6", ".7", ".8", ".9", ".10"}) {
      if (open(std::string("libamdhip64.so") + version, "hipMalloc", "hipMemcpyHtoD",
               "hipMemcpyDtoH")) {
        return;
      }
    }
    if (!open("libcuda.so.1", "cuMemAlloc_v2", "cuMemcpyHtoD_v2", "cuMemcpyDtoH_v2")) {
      throw std::runtime_error("no GPU driver is loaded");
    }
  }

  /// On sim, `values` itself serves.
  template <class T>
  void* upload(std::vector<T>& values) const {
    if (allocate_ == nullptr) return values.data();
    void* device = nullptr;
    check(allocate_(&device, values.size() * sizeof(T)));
    check(to_device_(device, values.data(), values.size() * sizeof(T)));
    return device;
  }

  /// Waits for the default stream. `values` is what was uploaded to `device`.
  template <class T>
  void download(std::vector<T>& values, const void* device) const {
    if (allocate_ != nullptr) check(to_host_(values.data(), device, values.size() * sizeof(T)));
  }

 private:
  using Allocate = int (*)(void**, std::size_t);
  using Copy = int (*)(void*, const void*, std::size_t);

  /// False also for a HIP that is loaded but has no GPU.
  bool open(const std::string& name, const char* allocate, const char* in, const char* out) {
    void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD);
    if (library == nullptr) return false;
    allocate_ = reinterpret_cast<Allocate>(dlsym(library, allocate));
    to_device_ = reinterpret_cast<Copy>(dlsym(library, in));
    to_host_ = reinterpret_cast<Copy>(dlsym(library, out));
    void* probe = nullptr;
    return allocate_(&probe, 1) == 0;
  }

  static void check(int status) {
    if (status != 0) throw std::runtime_error("the driver gave error " + std::to_string(status));
  }

  Allocate allocate_ = nullptr;
  Copy to_device_ = nullptr, to_host_ = nullptr;
};

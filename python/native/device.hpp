// The library computes on the current device, and a tensor may lie on another.
#pragma once

#include <string>

namespace ck_jit::python {

enum class Platform { cpu, hip, cuda };

struct Device {
  Platform platform;
  int index;

  /// "hip:1", or "the CPU".
  std::string name() const;
};

/// Makes a device this thread's current one while it lives. It asks the driver, and not a
/// framework, which may only have noted the device that it was told to use.
class DeviceScope {
 public:
  /// For a HIP device, the process must have loaded HIP.
  explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

  /// Waits for a stream of the device.
  void synchronize(void* stream) const;

 private:
  Device device_;
  int previous_ = 0;
  bool changed_ = false;
};

}  // namespace ck_jit::python

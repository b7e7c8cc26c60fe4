#pragma once

#include <atomic>

#include "src/platform/select.hpp"
#include "src/run/family_table.hpp"
#include "src/run/recorder.hpp"
#include "src/service/kernel_service.hpp"

namespace ck_jit::runtime {

/// What stands behind a ck_jit_context. Making one touches no file and no device.
class Engine {
 public:
  explicit Engine(Options options)
      : service(std::move(options)), recorder(service.options(), service.monitor()) {}

  /// Null until current_device() has succeeded once.
  Platform* platform() const { return platform_.load(std::memory_order_acquire); }

  Device& current_device();

  KernelService service;
  Recorder recorder;
  FamilyTable families;

 private:
  void log_surroundings(const Device& device);

  std::atomic<Platform*> platform_{nullptr};
};

}  // namespace ck_jit::runtime

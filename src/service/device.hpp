// One GPU, and the code that is loaded on it. Both last as long as the process: a stream or a
// captured graph may still hold a kernel when its context and plans are gone.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "codegen/common/target.hpp"
#include "src/compiler/binary.hpp"
#include "src/platform/platform.hpp"
#include "src/system/process_state.hpp"

namespace ck_jit::runtime {

class Device {
 public:
  static Device& of(Platform& platform, int index);

  /// Must be the current device. The same code is loaded once, whichever context asks.
  const Module& load(const Binary& binary);

  Platform& platform;
  const int index;
  const DeviceInfo info;
  /// The targets whose code runs here: the device's full id first, the bare processor last.
  const std::vector<codegen::Target> targets;

  /// What kernels are compiled for.
  const codegen::Target& target() const { return targets.back(); }
  /// What tuning results are kept under. The name alone hides partitions and overrides.
  std::string model() const { return info.model + "/" + std::to_string(info.multiprocessors); }

 private:
  Device(Platform& owner, int number);

  struct Loaded {
    Turn turn;
    std::unique_ptr<Module> module;
  };
  std::map<std::uint64_t, Loaded> modules_;  // by the hash of their code; under the StateLock
};

}  // namespace ck_jit::runtime

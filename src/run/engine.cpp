#include "src/run/engine.hpp"

#include "src/system/paths.hpp"
#include "src/system/shared_library.hpp"

namespace ck_jit::runtime {

Device& Engine::current_device() {
  const bool first = platform() == nullptr;
  if (first) platform_ = &select_platform(service.options());
  Device& device = Device::of(*platform(), platform()->current_device());
  if (first && service.options().log >= LogLevel::info) log_surroundings(device);
  return device;
}

void Engine::log_surroundings(const Device& device) {
  std::string runtime(device.platform.name());
  if (runtime == "hip") runtime = loaded_library_path("libamdhip64");
  const std::string disguise = environment("HSA_OVERRIDE_GFX_VERSION");
  const Installation& compiler = service.compiler().installation(device.target().toolchain());
  service.monitor().log(LogLevel::info, "device {} is {} ({}{}) through {}; the compiler is {}",
                        device.index, device.info.model, device.info.target,
                        disguise.empty() ? "" : ", by HSA_OVERRIDE_GFX_VERSION", runtime,
                        compiler.files.empty() ? "missing" : join(compiler.files, " with "));
}

}  // namespace ck_jit::runtime

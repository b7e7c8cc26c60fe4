#include "src/platform/select.hpp"

#include <map>

#include "codegen/common/errors.hpp"
#include "src/platform/cuda/cuda_platform.hpp"
#include "src/platform/external/external_platform.hpp"
#include "src/platform/hip/hip_platform.hpp"
#include "src/platform/sim/sim_platform.hpp"
#include "src/system/process_state.hpp"

namespace ck_jit::runtime {
namespace {

std::unique_ptr<Platform> find_gpu(const Options& options) {
  try {
    return make_hip_platform(options.rocm_path);
  } catch (const Error& amd) {
    try {
      return make_cuda_platform();
    } catch (const Error&) {
      fail(Status::no_device,
           "no GPU was found. {}. To compute on the CPU, set CK_JIT_DEVICE=sim:gfx942", amd.what());
    }
  }
}

std::unique_ptr<Platform> make_platform(const Options& options) {
  const std::string& device = options.device;
  if (device.empty()) return find_gpu(options);
  if (device == "hip") return make_hip_platform(options.rocm_path);
  if (device == "cuda" || device.rfind("cuda:", 0) == 0) return make_cuda_platform(device);
  if (device.rfind("sim:", 0) == 0) return make_sim_platform(device);
  if (device.rfind("external:", 0) == 0) return make_external_platform(device);
  reject(
      "the device (CK_JIT_DEVICE) is '{}', but must be hip, cuda, or sim or external with a "
      "target, "
      "as in sim:gfx942",
      device);
}

}  // namespace

Platform& select_platform(const Options& options) {
  // Never destroyed: at exit, a vendor's runtime may be gone before we are.
  static std::map<std::string, std::unique_ptr<Platform>>* platforms = nullptr;
  const std::string key = options.device + '\n' + options.rocm_path;
  {
    const StateLock lock;
    if (platforms == nullptr) platforms = new std::map<std::string, std::unique_ptr<Platform>>;
    if (const auto found = platforms->find(key); found != platforms->end()) return *found->second;
  }
  std::unique_ptr<Platform> made = make_platform(options);
  const StateLock lock;
  return *platforms->try_emplace(key, std::move(made)).first->second;
}

}  // namespace ck_jit::runtime

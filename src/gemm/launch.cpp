#include "src/gemm/launch.hpp"

#include <cstdint>

#include "codegen/errors.hpp"
#include "codegen/gemm_family.hpp"

namespace ck_jit::runtime {

void launch(const Device& device, const codegen::GemmKernel& kernel, const Module& module,
            codegen::GemmParams& call, void* workspace, std::size_t bytes, Stream stream) {
  Platform& platform = device.platform;
  void* const own =
      workspace == nullptr && bytes > 0 ? platform.allocate_in_order(bytes, stream) : nullptr;
  call.workspace = reinterpret_cast<std::uintptr_t>(own != nullptr ? own : workspace);
  StreamLauncher launcher(platform, module, stream);
  try {
    kernel.launch(call, device.info.compute_units, launcher);
  } catch (...) {
    if (own != nullptr) platform.free_in_order(own, stream);
    throw;
  }
  if (own != nullptr) platform.free_in_order(own, stream);
}

void check_workspace(const ck_jit_gemm_args& args, std::size_t needed) {
  if (args.workspace == nullptr) return;
  if (args.workspace_size != 0 && args.workspace_size < needed) {
    reject(
        "the workspace has {} bytes, but {} are needed. Give it the plan's workspace_size(), or "
        "none",
        args.workspace_size, needed);
  }
}

bool suits(const codegen::GemmKernel& special, const codegen::GemmKernel& generic,
           const codegen::GemmParams& call, const Device& device) {
  if (!special.accepts(call)) return false;
  const bool batched = call.batch > 1 || call.outer_batch > 1;
  return !batched || !codegen::prefers_generic(special, generic, call, device.info.compute_units);
}

}  // namespace ck_jit::runtime

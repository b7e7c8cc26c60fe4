#include "src/run/launch.hpp"

#include <cstdint>
#include <memory>

#include "codegen/common/errors.hpp"
#include "codegen/gemm/family.hpp"

namespace ck_jit::runtime {

bool launch(const Device& device, const codegen::GemmKernel& kernel, const Module& module,
            codegen::GemmParams& call, void* workspace, std::size_t bytes, Stream stream) {
  Platform& platform = device.platform;
  const auto give_back = [&](void* memory) { platform.return_scratch(memory, stream); };
  const bool borrows = workspace == nullptr && bytes > 0;
  const std::unique_ptr<void, decltype(give_back)> scratch(
      borrows ? platform.borrow_scratch(bytes, stream) : nullptr, give_back);
  if (borrows && !scratch && !kernel.workspace_is_optional()) return false;

  call.workspace = reinterpret_cast<std::uintptr_t>(borrows ? scratch.get() : workspace);
  StreamLauncher launcher(platform, module, stream);
  kernel.launch(call, device.info.compute_units, launcher);
  return true;
}

void check_workspace(const ck_jit_gemm_args& args, std::size_t needed) {
  if (workspace_of(args) != nullptr && args.workspace_size < needed) {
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

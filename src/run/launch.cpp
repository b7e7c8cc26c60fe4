#include "src/run/launch.hpp"

#include <memory>

#include "codegen/common/errors.hpp"

namespace ck_jit::runtime {

void check_workspace(const codegen::Call& call, std::size_t needed) {
  if (has_workspace(call) && call.workspace_size < needed) {
    reject(
        "the workspace has {} bytes, but {} are needed. Give it the plan's workspace_size(), or "
        "none",
        call.workspace_size, needed);
  }
}

bool launch(const Device& device, const codegen::Kernel& kernel, const Module& module,
            codegen::Call& call, std::size_t bytes, Stream stream) {
  Platform& platform = device.platform;
  const auto give_back = [&](void* memory) { platform.return_scratch(memory, stream); };
  const bool borrows = bytes > 0 && !has_workspace(call);
  const std::unique_ptr<void, decltype(give_back)> scratch(
      borrows ? platform.borrow_scratch(bytes, stream) : nullptr, give_back);
  if (borrows && !scratch && !kernel.workspace_is_optional(call)) return false;

  if (borrows || bytes == 0) call.workspace = scratch.get();
  StreamLauncher launcher(platform, module, stream);
  kernel.launch(call, launcher);
  return true;
}

const codegen::Kernel& last_resort(const codegen::KernelPtr& generic) {
  if (!generic)
    fail(Status::out_of_memory, "there is no scratch memory for this launch; give it a workspace");
  return *generic;
}

}  // namespace ck_jit::runtime

// The last step of every call: a loaded kernel, its workspace and the caller's stream.
#pragma once

#include <cstddef>

#include "codegen/common/operation.hpp"
#include "src/platform/launcher.hpp"
#include "src/service/device.hpp"

namespace ck_jit::runtime {

/// A workspace of size 0 is none, as it may be an empty buffer or a forgotten size.
inline bool has_workspace(const codegen::Call& call) {
  return call.workspace != nullptr && call.workspace_size != 0;
}

/// Refuses a workspace whose stated size is under `needed`.
void check_workspace(const codegen::Call& call, std::size_t needed);

/// The call's workspace holds the `bytes` that the kernel needs, or it has none: scratch memory is
/// then borrowed. False, with nothing launched, if there is none and the kernel cannot do without.
bool launch(const Device& device, const codegen::Kernel& kernel, const Module& module,
            codegen::Call& call, std::size_t bytes, Stream stream);

/// The generic kernel, for a call that the others refuse or have no scratch memory for.
const codegen::Kernel& last_resort(const codegen::KernelPtr& generic);

}  // namespace ck_jit::runtime

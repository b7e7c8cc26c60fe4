// The last step of every product: a loaded kernel, its workspace and the caller's stream.
#pragma once

#include <ck_jit/types.h>

#include <cstddef>

#include "codegen/gemm/kernel.hpp"
#include "src/service/device.hpp"

namespace ck_jit::runtime {

class StreamLauncher final : public codegen::Launcher {
 public:
  StreamLauncher(Platform& platform, const Module& module, Stream stream)
      : platform_(platform), module_(module), stream_(stream) {}

  void launch(int entry, const codegen::Grid& grid, const void* argument,
              std::size_t bytes) override {
    module_.launch(entry, grid, argument, bytes, stream_);
  }
  codegen::TensorMap encode(const codegen::TensorView& view) override {
    return platform_.encode(view);
  }

 private:
  Platform& platform_;
  const Module& module_;
  Stream stream_;
};

/// `workspace` holds the `bytes` that the kernel needs, or is null: scratch memory is then
/// borrowed. False, with nothing launched, if there is none and the kernel cannot do without.
bool launch(const Device& device, const codegen::GemmKernel& kernel, const Module& module,
            codegen::GemmParams& call, void* workspace, std::size_t bytes, Stream stream);

/// Null unless the caller gave a workspace and its size.
inline void* workspace_of(const ck_jit_gemm_args& args) {
  return args.workspace_size == 0 ? nullptr : args.workspace;
}

/// Refuses a workspace whose stated size is under `needed`.
void check_workspace(const ck_jit_gemm_args& args, std::size_t needed);

/// Whether a bucket's kernel should run the call, rather than the generic one.
bool suits(const codegen::GemmKernel& special, const codegen::GemmKernel& generic,
           const codegen::GemmParams& call, const Device& device);

}  // namespace ck_jit::runtime

// Where a kernel's grids go: a loaded module, and a stream.
#pragma once

#include <cstddef>

#include "src/platform/platform.hpp"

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

}  // namespace ck_jit::runtime

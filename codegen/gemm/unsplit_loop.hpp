// The base of the main loops that suit only some sizes, and never spread k over the grid.
#pragma once

#include "codegen/gemm/main_loop.hpp"

namespace ck_jit::codegen {

class UnsplitLoop : public MainLoop {
 public:
  bool is_general() const final { return false; }
  std::size_t workspace_bytes(const GemmKernel& /*kernel*/, const GemmParams& /*call*/,
                              const Schedule& /*schedule*/) const final {
    return 0;
  }
  std::size_t workspace_bound(const GemmKernel& /*kernel*/, const Sizes& /*largest*/,
                              std::int64_t /*members*/, int /*compute_units*/) const final {
    return 0;
  }
};

}  // namespace ck_jit::codegen

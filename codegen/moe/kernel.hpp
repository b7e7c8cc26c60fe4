// A layer's code object: the sort, both products on the main loops of GEMM, and the weighted sum.
#pragma once

#include <memory>

#include "codegen/moe/layer.hpp"

namespace ck_jit::codegen::moe {

class LayerKernel final : public Kernel {
 public:
  LayerKernel(std::shared_ptr<const Layer> layer, const Target& target,
              const std::array<Tile, 2>& tiles);

  const Operation& operation() const override { return operation_of(CK_JIT_MOE); }
  const Target& target() const override { return products_[0].target; }
  std::string name() const override { return fmt::format("{}_{}", layer_->name(), variant()); }
  std::string variant() const override;
  Source source() const override;

  bool accepts(const Call& call) const override;
  /// A bucket has one kernel, and the generic one for what that refuses.
  double seconds(const Call& /*call*/) const override { return products_[0].tile.generic ? 1 : 0; }
  std::size_t workspace_bytes(const Call& call) const override;
  void launch(Call& call, Launcher& launcher) const override;

 private:
  std::shared_ptr<const Layer> layer_;
  std::array<GemmKernel, 2> products_;
};

}  // namespace ck_jit::codegen::moe

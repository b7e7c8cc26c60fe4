// What all kinds of a convolution's kernels share.
#pragma once

#include <memory>
#include <optional>

#include "codegen/common/last_result.hpp"
#include "codegen/conv/arguments.hpp"
#include "codegen/conv/operations.hpp"
#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen::conv {

using device::conv::Params;
using LayerPtr = std::shared_ptr<const Layer>;

/// A launch as one of GEMM's main loops sees it.
struct AsProduct {
  GemmKernel kernel;
  Sizes sizes;
  int64_t members;
};

class ConvKernel : public Kernel {
 public:
  ConvKernel(LayerPtr layer, Target target)
      : layer_(std::move(layer)), target_(std::move(target)) {}

  virtual bool takes(const Bound& bound) const = 0;
  virtual bool is_gemms_own() const { return false; }
  /// The cost model's.
  virtual Schedule plan(const Extent& extent, int compute_units) const = 0;
  /// At the problem's usual size. Empty for a direct kernel.
  virtual std::optional<AsProduct> as_product(const Problem& /*problem*/) const { return {}; }
  /// Covers every launch.
  virtual std::size_t workspace_bound(int compute_units) const = 0;

  const Operation& operation() const final { return operation_of(layer_->op); }
  const Target& target() const final { return target_; }
  std::string name() const final { return layer_->name() + "_" + variant(); }
  bool accepts(const Call& call) const final { return takes(call.params<Bound>()); }
  double seconds(const Call& call) const final { return schedule(call).seconds; }
  std::vector<Figure> figures(const Problem& problem, Card card) const override;

 protected:
  const Layer& layer() const { return *layer_; }
  /// Remembers the last, as a launch asks several times.
  Schedule schedule(const Call& call) const;
  Extent usual_extent(const Problem& problem) const;

  /// With the tensors, the sizes and the operands, for a kernel that scatters.
  Params params_for(const Bound& bound, const Call* call) const;

 private:
  LayerPtr layer_;
  Target target_;
  mutable LastResult<std::array<int64_t, 5>, Schedule> schedules_;
};

using ConvKernels = std::vector<std::shared_ptr<const ConvKernel>>;

/// The types and the epilogue of the layer's product. The source is B if `by_channels`, and D's
/// rows are then channels.
Signature signature_of(const Layer& layer, bool by_channels);

/// Whether a specialised kernel is right about the strides that it has compiled in.
bool has_known_strides(const Layer& layer, const Bound& bound);

/// The bytes between the first tap of a window and the last.
int64_t span_of_taps(const Layer& layer, const TensorRef& source);

/// Turns the result and the operands of params_for() into matrices, with the groups as their batch.
/// Their rows are pixels if channels are last, and else channels, with the images as the outer
/// batch. False if their strides make none.
bool unscatter(const Layer& layer, const Extent& extent, GemmParams& p);

}  // namespace ck_jit::codegen::conv

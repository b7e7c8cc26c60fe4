#include "codegen/conv/kernel.hpp"

#include <cstring>

#include "codegen/common/dtype.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/conv/problem.hpp"
#include "codegen/gemm/main_loop.hpp"

namespace ck_jit::codegen::conv {

Schedule ConvKernel::schedule(const Call& call) const {
  const Extent& extent = call.params<Bound>().extent;
  const int units = call.card.compute_units;
  return schedules_.get({extent.images, extent.x[0], extent.x[1], extent.x[2], units},
                        [&] { return plan(extent, units); });
}

std::vector<Figure> ConvKernel::figures(const Problem& problem, Card card) const {
  const std::optional<AsProduct> x = as_product(problem);
  if (!x) return {};
  return x->kernel.tile.loop->figures(x->kernel, x->sizes, x->members, card.compute_units);
}

Extent ConvKernel::usual_extent(const Problem& problem) const {
  return layer_->extent(description_of(problem).batch, description_of(problem).size);
}

Params ConvKernel::params_for(const Bound& bound, const Call* call) const {
  const Layer& l = *layer_;
  Params p = {};
  p.source = bound.source(l), p.other = l.sums_pixels() ? bound.y : bound.w;
  if (l.is_backward()) std::swap(p.other.image, p.other.channel);
  for (int a = 0; a < kAxes; ++a) {
    p.source_size[a] = l.source_size(bound.extent).at(a);
    p.size[a] = l.pixel_size(bound.extent).at(a);
  }
  p.d = bound.result;
  std::copy_n(bound.operands.begin(), l.epilogue.operands.size(), p.operands);
  p.batch = l.groups, p.outer_batch = p.splits = 1, p.alpha = 1;
  if (call != nullptr) {
    p.chiplets = call->card.chiplets;
    p.workspace = reinterpret_cast<std::uintptr_t>(call->workspace);
  }
  return p;
}

Signature signature_of(const Layer& layer, bool by_channels) {
  Signature s;
  s.a = {layer.dtype, Layout::row_major}, s.b = {layer.w_dtype, Layout::col_major};
  s.c = s.d = {layer.result_dtype, Layout::row_major};
  s.math = layer.math, s.epilogue = layer.epilogue;
  s.wide_sums = s.may_wrap(layer.inputs() * layer.taps());
  if (!by_channels) return s;
  std::swap(s.a.dtype, s.b.dtype);
  for (ExpressionOperand& operand : s.epilogue.operands) {
    if (operand.indexing == Indexing::by_column) operand.indexing = Indexing::by_row;
  }
  return s;
}

bool has_known_strides(const Layer& layer, const Bound& bound) {
  const auto is_known = [&](const TensorRef& ref) {
    return (layer.channels_last ? ref.channel : ref.axes[kInnermost]) == bytes_of(layer.dtype);
  };
  if (!is_known(bound.source(layer))) return false;
  if (layer.sums_pixels()) return is_known(bound.y);
  TensorRef packed = packed_filters(layer);
  packed.address = bound.w.address;
  return std::memcmp(&packed, &bound.w, sizeof packed) == 0;
}

int64_t span_of_taps(const Layer& layer, const TensorRef& source) {
  double bytes = 0;
  for (int a = 0; a < kAxes; ++a) {
    const Axis& axis = layer.axes.at(a);
    bytes +=
        static_cast<double>(axis.highest() - axis.lowest()) * static_cast<double>(source.axes[a]);
  }
  return static_cast<int64_t>(std::clamp(bytes, 0.0, 0x1p60));
}

bool unscatter(const Layer& layer, const Extent& extent, GemmParams& p) {
  const auto to_matrix = [&](MatrixRef& ref) {
    const auto [address, pixel, channel, image] = ref;
    if (layer.sums_pixels()) {
      ref = {address, image, image * layer.outputs(), 0};
      return layer.channels_last ? channel == 1 && pixel == layer.inputs()
                                 : pixel == 1 && channel == layer.taps();
    }
    if (!layer.channels_last) {
      ref = {address, channel, channel * layer.outputs(), image};
      return pixel == 1;
    }
    const int64_t pixels = volume(layer.pixel_size(extent));
    ref = {address, pixels == 1 ? image : pixel, layer.outputs(), 0};
    return channel == 1 && (extent.images == 1 || image == ref.ld * pixels);
  };
  bool fits = to_matrix(p.d);
  device::OperandRef* ref = p.operands;
  for (const ExpressionOperand& operand : layer.epilogue.operands) {
    if (operand.indexing == Indexing::matrix) fits &= to_matrix(ref->matrix);
    if (operand.indexing == Indexing::by_column) ref->matrix.stride = layer.outputs();
    ++ref;
  }
  return fits;
}

}  // namespace ck_jit::codegen::conv

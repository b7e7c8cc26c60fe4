#include "codegen/conv/hopper_launch.hpp"

#include "codegen/gemm/hopper/launch.hpp"

namespace ck_jit::codegen::conv {
namespace {

struct Dimension {
  int64_t size, stride;
};

// templates/conv/hopper/boxes.hpp has the coordinates. The first dimension is contiguous.
TensorView view_of(std::uint64_t address, std::initializer_list<Dimension> dimensions,
                   const hopper::Side& side) {
  TensorView view;
  view.address = address, view.element_bytes = 2, view.swizzle_bytes = 128;
  for (const auto& [size, stride] : dimensions) {
    view.sizes.at(view.rank) = size;
    view.byte_strides.at(view.rank++) = size > 1 ? stride : 16;
  }
  view.box = {64, static_cast<std::uint32_t>(side.box_height), 1, 1};
  return view;
}

TensorView patches_of(const Layer& layer, const Params& p, const hopper::Side& side) {
  TensorView view = view_of(p.source.address, {{layer.groups * layer.inputs(), 2}}, side);
  TensorView::Window window = {{}, {}, {1, 1, 1, 1, 1}};
  const auto add = [&](int64_t size, int64_t stride) {
    view.sizes.at(view.rank) = size, view.byte_strides.at(view.rank++) = stride;
  };
  for (int i = 0; i < layer.dims; ++i) {
    const int a = kInnermost - i;
    const Axis& axis = layer.axes.at(a);
    add(p.source_size[a], p.source.axes[a]);
    window.lower.at(i) = axis.lowest();
    window.upper.at(i) = axis.backward
                             ? axis.lowest() + static_cast<int>(p.counts[a] - p.source_size[a])
                             : axis.after - (axis.taps - 1) * axis.dilation;
    window.steps.at(1 + i) = axis.pixel_step();
  }
  add(p.images, p.source.image);
  view.window = window;
  return view;
}

TensorView gradient_of(const Layer& layer, const Extent& e, const TensorRef& dy,
                       const hopper::Side& side) {
  const Dimension channels = {layer.outputs(), dy.channel};
  const Dimension groups = {layer.groups, layer.outputs() * dy.channel};
  if (layer.channels_last)
    return view_of(dy.address,
                   {channels, {e.images * volume(e.y), dy.axes[kInnermost]}, {1, 0}, groups}, side);
  return view_of(dy.address, {{volume(e.y), 2}, channels, {e.images, dy.image}, groups}, side);
}

TensorView filters_of(const Layer& layer, const Arrangement& x, std::uint64_t address,
                      const hopper::Side& side) {
  const TensorRef w = packed_filters(layer);
  const Dimension filters = {layer.y_channels, w.image},
                  groups = {layer.groups, layer.y_channels * w.image};
  if (layer.pass == Pass::forward && x.tap_pitch == layer.inputs())
    return view_of(address, {{layer.x_channels * layer.taps(), 2}, filters, {1, 0}, groups}, side);
  if (!layer.channels_last) {
    const Dimension rows = {layer.y_channels * layer.taps(), 2 * layer.x_channels};
    return view_of(address, {{layer.x_channels, 2}, rows, {1, 0}, groups}, side);
  }
  return view_of(address,
                 {{layer.x_channels, 2}, filters, {layer.taps(), 2 * layer.x_channels}, groups},
                 side);
}

}  // namespace

void launch_on_hopper(const Layer& layer, const Arrangement& x, const GemmKernel& kernel,
                      const Extent& extent, const Params& params, Card card, Launcher& launcher) {
  const hopper::Geometry geometry(kernel.signature, kernel.tile);
  device::hopper::ArgumentsWith<Params> arguments{};
  arguments.gemm = params;
  const bool is_b = source_is_b(layer);
  if (x.source.kind == Feed::boxes) {
    hopper::encode(is_b ? arguments.b : arguments.a,
                   patches_of(layer, params, is_b ? geometry.b : geometry.a), launcher);
  }
  if (x.other.kind == Feed::boxes) {
    const hopper::Side& side = is_b ? geometry.a : geometry.b;
    hopper::encode(is_b ? arguments.a : arguments.b,
                   layer.sums_pixels() ? gradient_of(layer, extent, params.other, side)
                                       : filters_of(layer, x, params.other.address, side),
                   launcher);
  }
  const hopper::Division division(kernel.signature, kernel.tile, {params.m, params.n, params.k},
                                  batch_of(params), card.compute_units, params.workspace != 0);
  hopper::launch_loaded(kernel, geometry, division, arguments, launcher);
}

}  // namespace ck_jit::codegen::conv

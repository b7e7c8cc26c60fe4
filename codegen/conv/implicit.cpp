#include "codegen/conv/implicit.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/conv/hopper_launch.hpp"
#include "codegen/gemm/hopper/hopper_loop.hpp"
#include "codegen/gemm/tiled/menu.hpp"
#include "codegen/gemm/tiled/tiled_loop.hpp"
#include "codegen/gemm/tiled/tiled_source.hpp"

namespace ck_jit::codegen::conv {
namespace {

/// The tiled loop's launcher knows only the start of the argument.
class WholeParams final : public Launcher {
 public:
  WholeParams(const Params& params, Launcher& launcher) : params_(params), launcher_(launcher) {}
  void launch(int entry, const Grid& grid, const void* /*start*/, std::size_t /*bytes*/) override {
    launcher_.launch(entry, grid, &params_, sizeof params_);
  }
  TensorMap encode(const TensorView& view) override { return launcher_.encode(view); }

 private:
  const Params& params_;
  Launcher& launcher_;
};

class ImplicitKernel final : public ConvKernel {
 public:
  /// It multiplies `seen`, which is the layer itself or its folded form.
  ImplicitKernel(const LayerPtr& layer, LayerPtr seen, const Target& target, const Arrangement& x,
                 const Tile& tile)
      : ConvKernel(layer, target),
        seen_(std::move(seen)),
        arrangement_(x),
        product_{target, signature_of(*seen_, x, target, tile.k), tile} {}

  std::string variant() const override {
    return to_text(product_.tile) + "_" + arrangement_.name() +
           (seen_->is_folded() ? "_folded" : "");
  }

  Source source() const override {
    Extension extension = {name(),
                           "conv::Params",
                           {"conv/params.hpp"},
                           layer_source(*seen_, arrangement_, product_.tile),
                           "  using Layer = ConvLayer;\n"};
    if (is_hopper()) {
      extension.files = {"conv/hopper/producer.hpp"};
      return hopper::source(product_, extension);
    }
    extension.ahead = {"conv/tiled/gathered_view.hpp"};
    if (arrangement_.source.kind == Feed::rows)
      extension.ahead.emplace_back("conv/tiled/row_views.hpp");
    for (const bool is_b : {false, true}) {
      const Feed& feed = is_b == source_is_b(layer()) ? arrangement_.source : arrangement_.other;
      extension.members +=
          fmt::format("  using View{} = conv::{};\n", is_b ? 'B' : 'A',
                      feed.kind == Feed::whole_channels
                          ? "WholeChannelsView<Config>"
                          : fmt::format("{}View<Config, {}>",
                                        feed.kind == Feed::rows ? "Row" : "Gathered", is_b));
    }
    extension.files = {"conv/tiled/views.hpp"};
    return tiled_source(product_, extension);
  }

  std::optional<AsProduct> as_product(const Problem& problem) const override {
    const auto [sizes, members] = shape_of(usual_extent(problem));
    return AsProduct{product_, sizes, members};
  }

  bool takes(const Bound& bound) const override {
    if (!arrangement_.is_generic && !has_known_strides(layer(), bound)) return false;
    if (!suits(*seen_, arrangement_, product_, as_seen(bound))) return false;
    Params p;
    return fill(p, bound, nullptr) && (!is_hopper() || product_.accepts(p));
  }

  Schedule plan(const Extent& extent, int compute_units) const override {
    const auto [sizes, members] = shape_of(extent);
    Schedule schedule = product_.tile.loop->schedule(product_, sizes, members, compute_units);
    // The tiled loop works out addresses and masks among its multiplications.
    if (!is_hopper()) schedule.seconds *= 1.1;
    return schedule;
  }

  std::size_t workspace_bytes(const Call& call) const override {
    if (!layer().sums_pixels()) return 0;
    Params p;
    fill(p, call.params<Bound>(), nullptr);
    return product_.workspace_bytes(p, schedule(call));
  }

  std::size_t workspace_bound(int compute_units) const override {
    if (!layer().sums_pixels()) return 0;
    const Sizes& sizes = product_.signature.sizes;
    return product_.workspace_bound({sizes.m, sizes.n, max_size}, layer().groups, compute_units);
  }

  bool workspace_is_optional(const Call& /*call*/) const override {
    return !is_hopper() || !product_.tile.splits;
  }

  void launch(Call& call, Launcher& launcher) const override {
    const Bound& bound = call.params<Bound>();
    Params p;
    fill(p, bound, &call);
    if (is_hopper())
      return launch_on_hopper(*seen_, arrangement_, product_, as_seen(bound.extent), p, call.card,
                              launcher);
    WholeParams whole(p, launcher);
    product_.launch(p, schedule(call), whole);
  }

 private:
  struct Shape {
    Sizes sizes;
    int64_t members;
  };

  bool is_hopper() const { return product_.tile.loop == &hopper_loop(); }

  Extent as_seen(Extent extent) const {
    for (int a = 0; a < kAxes; ++a) extent.x.at(a) = ceil_div(extent.x.at(a), seen_->patch.at(a));
    return extent;
  }

  Bound as_seen(Bound bound) const {
    bound.extent = as_seen(bound.extent);
    return bound;
  }

  Numbering numbering_of(const Extent& extent) const {
    return {*seen_, as_seen(extent), numbering_rule(*seen_, arrangement_, product_.tile)};
  }

  // With phases, k is their mean.
  Shape shape_of(const Extent& extent) const {
    const Layer& l = *seen_;
    const Numbering numbering = numbering_of(extent);
    const bool is_apart = arrangement_.by_image && !l.sums_pixels();
    Sizes sizes = product_.signature.sizes;
    (l.sums_pixels()   ? sizes.k
     : l.channels_last ? sizes.m
                       : sizes.n) = is_apart ? volume(numbering.counts) : numbering.total();
    if (l.phases() > 1)
      sizes.k = std::max(ceil_div(arrangement_.tap_pitch * l.taps(), l.phases()),
                         int64_t{product_.tile.k} + 1);
    return {sizes, l.groups * (is_apart ? extent.images : l.phases())};
  }

  /// False if the result should be a matrix, and is none.
  bool fill(Params& p, const Bound& bound, const Call* call) const {
    p = params_for(bound, call);
    numbering_of(bound.extent).put_in(p);
    const auto [sizes, members] = shape_of(bound.extent);
    p.m = sizes.m, p.n = sizes.n, p.k = p.declared_k = sizes.k;
    p.outer_batch = members / p.batch;
    return arrangement_.scatters || unscatter(layer(), bound.extent, p);
  }

  LayerPtr seen_;
  Arrangement arrangement_;
  GemmKernel product_;
};

bool fits(const Layer& layer, const Arrangement& x, const Tile& tile) {
  if ((tile.splits && !layer.sums_pixels()) || !has_registers_for(layer, x, tile)) return false;
  if (tile.loop == &tiled_loop() && tile.splits != layer.sums_pixels()) return false;
  // The copy engine is slow to fill a box that is mostly padding. Across k, none is under 64 lines.
  const int64_t least = x.other.along_k ? 16 : 64;
  const bool is_too_wide = !source_is_b(layer) && tile.n >= 2 * std::max(layer.outputs(), least);
  if (is_too_wide && x.other.kind == Feed::boxes) return false;
  if (x.source.kind != Feed::rows || layer.sums_pixels()) return true;
  // The last tile of whole channels is loaded apart, so a pipeline needs another.
  const int64_t channels = tile_channels(layer, x, tile.k);
  return channels > 0 && (channels < layer.inputs() || tile.stages == 1);
}

}  // namespace

ConvKernels implicit_kernels(const LayerPtr& layer, const Target& target) {
  const bool is_hopper = target.hardware.isa == Isa::hopper && is_half(layer->dtype);
  const MainLoop& loop = is_hopper ? hopper_loop() : tiled_loop();
  const bool folds = layer->is_backward() && layer->takes_patches() && layer->taps() > 1;
  const LayerPtr seen = folds ? std::make_shared<Layer>(layer->folded()) : layer;
  ConvKernels kernels;
  for (const Arrangement& x :
       is_hopper ? hopper_arrangements(*seen) : tiled_arrangements(*seen, target)) {
    for (const Tile& tile : loop.tiles(target, signature_of(*seen, x, target, 0), Menu::full)) {
      if (fits(*seen, x, tile))
        kernels.push_back(std::make_shared<ImplicitKernel>(layer, seen, target, x, tile));
    }
  }
  return kernels;
}

KernelPtr generic_implicit_kernel(const LayerPtr& layer, const Target& target) {
  const Arrangement x = generic_arrangement(*layer);
  const Tile tile = generic_tile(target, signature_of(*layer, x, target, 0));
  return std::make_shared<ImplicitKernel>(layer, layer, target, x, tile);
}

}  // namespace ck_jit::codegen::conv

#include "codegen/conv/direct.hpp"

#include <algorithm>

#include "codegen/common/dtype.hpp"
#include "codegen/common/grid.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/conv/arrangement.hpp"
#include "codegen/conv/direct_cost.hpp"
#include "codegen/gemm/emit.hpp"
#include "codegen/gemm/split_k.hpp"

namespace ck_jit::codegen::conv {
namespace {

constexpr int kSlicesInFlight = 32;

class DirectKernel final : public ConvKernel {
 public:
  DirectKernel(const LayerPtr& layer, const Target& target, const DirectTile& tile)
      : ConvKernel(layer, target),
        tile_(tile),
        signature_(signature_of(*layer, source_is_b(*layer))) {
    signature_.sizes = {kDynamic, kDynamic, kDynamic};
    signature_.implicit = Implicit{{}, true};
  }

  std::string variant() const override { return tile_.name(); }

  Source source() const override {
    SourceWriter writer(target(), name());
    writer.include("gemm/kinds.hpp");
    if (!layer().epilogue.nodes.empty()) writer.include("tile/activations.hpp");
    writer.include(layer().sums_pixels() ? "conv/direct/weight_grad.hpp"
                                         : "conv/direct/forward.hpp");
    Arrangement arrangement = generic_arrangement(layer());
    arrangement.is_generic = tile_.is_generic;
    writer.declare(layer_source(layer(), arrangement, {}) + config_source(signature_, members()));
    writer.add_entry(name(), tile_.threads, layer().sums_pixels() ? 2 : 3, "conv::Params",
                     "conv::direct<Config>");
    if (adds_slices()) {
      writer.add_entry(name() + "_add", device::kPartialThreads, 1, "conv::Params",
                       fmt::format("add_partial_sums<Config, {}>",
                                   kSlicesInFlight / (layer().dtype == DType::f64 ? 2 : 1)));
    }
    return writer.finish();
  }

  std::vector<Figure> figures(const Problem& problem, Card card) const override {
    const Extent extent = usual_extent(problem);
    const Schedule schedule = plan(extent, card.compute_units);
    const int64_t blocks = tile_.parts(layer()) * schedule.splits;
    return {{"instruction", "fma"},
            {"splits", schedule.splits},
            {"fill",
             static_cast<double>(blocks) /
                 static_cast<double>(round_up(std::max<int64_t>(blocks, 1), card.compute_units))}};
  }

  bool takes(const Bound& bound) const override {
    if (tile_.is_generic) return true;
    const Layer& l = layer();
    const Numbering numbering = numbering_of(bound.extent);
    const auto suits = [&](const TensorRef& ref, int channels, int64_t block_channels,
                           bool is_source) {
      Places steps;
      for (int a = 0; a < kAxes; ++a)
        steps.at(a) =
            int64_t{tile_.spans.at(a).outputs} * (is_source ? l.axes.at(a).pixel_step() : 1);
      const int64_t span = numbering.span(ref, steps, tile_.block_tiles()) +
                           steps[1] * ref.axes[1] + steps[2] * ref.axes[2] +
                           block_channels * ref.channel +
                           (is_source ? 2 * span_of_taps(l, ref) : 0);
      const int64_t run = std::min<int64_t>(bytes_of(l.dtype, channels & -channels), 16);
      return span < device::kReach &&
             (!target().is_nvidia() || !l.channels_last || is_aligned(ref, run, &ref.channel));
    };
    const int64_t block_outputs = int64_t{tile_.lanes} * tile_.all_outputs();
    return has_known_strides(l, bound) &&
           suits(bound.source(l), tile_.all_inputs(),
                 l.channels_last ? l.groups * l.inputs() : tile_.all_inputs() - 1, true) &&
           (!l.sums_pixels() || suits(bound.y, tile_.all_outputs(), block_outputs - 1, false));
  }

  Schedule plan(const Extent& extent, int compute_units) const override {
    return estimate(layer(), tile_, target().hardware, extent, compute_units);
  }

  std::size_t workspace_bytes(const Call& call) const override {
    return bytes_for(schedule(call).splits);
  }

  std::size_t workspace_bound(int compute_units) const override {
    return bytes_for(int64_t{kSlicedBlocks} * compute_units / tile_.parts(layer()));
  }

  bool workspace_is_optional(const Call& /*call*/) const override { return true; }

  void launch(Call& call, Launcher& launcher) const override {
    const Bound& bound = call.params<Bound>();
    const Numbering numbering = numbering_of(bound.extent);
    Params p = params_for(bound, &call);
    numbering.put_in(p);
    p.batch = 1;
    p.m = filters(), p.n = layer().inputs() * layer().taps(),
    p.k = p.k_per_split = numbering.total();
    const Schedule slices = schedule(call);
    if (!layer().sums_pixels() || p.workspace != 0)
      p.splits = slices.splits, p.k_per_split = slices.k_per_split;
    if (adds_slices() && p.splits > 1) align_workspace(p);
    const auto lds_bytes = static_cast<int>(tile_.lds_bytes(layer(), target().hardware));
    launcher.launch(
        0, listed_grid(target(), tile_.parts(layer()) * p.splits, tile_.threads, lds_bytes), &p,
        sizeof p);
    if (adds_slices() && p.splits > 1) launcher.launch(1, adding_grid(p), &p, sizeof p);
  }

 private:
  bool adds_slices() const { return layer().sums_pixels() && !tile_.is_generic; }
  int64_t filters() const { return layer().groups * layer().outputs(); }
  Numbering numbering_of(const Extent& extent) const {
    return {layer(), extent, tile_.numbering_rule()};
  }

  std::size_t bytes_for(int64_t slices) const {
    return adds_slices() && slices > 1
               ? partial_sum_bytes(signature_, filters(), layer().inputs() * layer().taps(), slices)
               : 0;
  }

  std::string members() const {
    std::string spans;
    for (int a = 0; a < kAxes; ++a)
      spans += fmt::format("{{Layer::axis({}), {}, {}}}, ", a, tile_.spans.at(a).outputs,
                           tile_.spans.at(a).unrolled);
    return fmt::format(R"(  using Layer = ConvLayer;
  static constexpr conv::Span span(int a) {{
    const conv::Span spans[] = {{{}}};
    return spans[a];
  }}
  static constexpr u32 kThreadGroups = {}, kThreadInputs = {}, kThreadOutputs = {};
  static constexpr u32 kLanes = {}, kThreads = {};
)",
                       spans, tile_.groups, tile_.inputs, tile_.outputs, tile_.lanes,
                       tile_.threads);
  }

  DirectTile tile_;
  Signature signature_;
};

}  // namespace

bool is_narrow(const Layer& layer) {
  const int64_t inputs = layer.inputs(), outputs = layer.outputs();
  return inputs * outputs <= 32 || outputs <= 4 || inputs * layer.taps() <= 16;
}

ConvKernels direct_kernels(const LayerPtr& layer, const Target& target) {
  ConvKernels kernels;
  for (const DirectTile& tile : direct_tiles(*layer, target.hardware))
    kernels.push_back(std::make_shared<DirectKernel>(layer, target, tile));
  return kernels;
}

KernelPtr generic_direct_kernel(const LayerPtr& layer, const Target& target) {
  const DirectTile tile = generic_direct_tile(*layer, target.hardware);
  if (tile.lds_bytes(*layer, target.hardware) > kMostDirectLds) return nullptr;
  return std::make_shared<DirectKernel>(layer, target, tile);
}

}  // namespace ck_jit::codegen::conv

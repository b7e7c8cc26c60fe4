#include "codegen/conv/arrangement.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/gemm/hopper/hopper_loop.hpp"
#include "codegen/gemm/tiled/tiled_loop.hpp"
#include "templates/conv/hopper/halo.hpp"

namespace ck_jit::codegen::conv {
namespace {

constexpr int64_t kBoxChannels = 64;

int vector_of(const Layer& layer) { return 128 / bits_of(layer.dtype); }
int run_in(const Layer& layer, int64_t count) {
  return static_cast<int>(std::gcd<int64_t>(count, vector_of(layer)));
}

/// With no padding or dilation along a row, neighbouring taps are neighbours in memory too.
int run_across_taps(const Layer& layer, const Target& target) {
  const Axis& row = layer.axes[kInnermost];
  if (row.may_miss() || row.dilation > 1 || layer.is_backward()) return 1;
  if (layer.channels_last && layer.groups > 1) return 1;
  const int64_t pixel = layer.channels_last ? layer.inputs() : 1;
  return run_in(layer, pixel * (target.is_nvidia() ? std::gcd(row.taps, row.stride) : row.taps));
}

bool runs_across_taps(const Layer& layer, const Arrangement& x) {
  return x.source.kind == Feed::gathered &&
         (layer.channels_last ? layer.inputs() : 1) % x.source.run != 0;
}

bool filters_are_matrix(const Layer& layer, const Arrangement& x) {
  return layer.pass == Pass::forward && layer.filters_agree && x.tap_pitch == layer.inputs() &&
         x.source.kind != Feed::rows && !x.is_generic;
}

Feed gathered_filters(const Layer& layer, const Arrangement& x) {
  if (filters_are_matrix(layer, x))
    return {Feed::gathered, true, run_in(layer, layer.inputs() * layer.taps())};
  if (!layer.filters_last() && layer.taps() > 1) return {};
  if (layer.is_backward()) {
    const int run = run_in(layer, layer.outputs());
    return {Feed::gathered, run == 1, run};
  }
  return {Feed::gathered, true, layer.channels_last ? run_in(layer, layer.inputs()) : 1};
}

// Pixels along k are gathered across the lines if those are contiguous, or if `by_pixels`.
Arrangement gathering(const Layer& layer, int source_run, bool by_pixels) {
  Arrangement x;
  x.tap_pitch = layer.inputs();
  const bool along_k =
      !layer.sums_pixels() || !(layer.channels_last || by_pixels || source_run > 1);
  x.source = {Feed::gathered, along_k, source_run};
  x.other = !layer.sums_pixels() ? gathered_filters(layer, x)
                                 : Feed{Feed::gathered, !layer.channels_last && !by_pixels,
                                        layer.channels_last ? run_in(layer, layer.outputs()) : 1};
  return x;
}

std::vector<Arrangement> gatherings(const Layer& layer, const Target& target, bool by_pixels) {
  const int run = layer.channels_last ? run_in(layer, layer.inputs()) : 1;
  std::vector<Arrangement> all = {gathering(layer, run, by_pixels)};
  if (const int longer = run_across_taps(layer, target); longer > run)
    all.push_back(gathering(layer, longer, by_pixels));
  return all;
}

// The copy engine's limits on a window shrink with each further axis.
bool has_im2col(const Layer& layer) {
  const int limit = layer.dims == 1 ? 1 << 15 : layer.dims == 2 ? 1 << 7 : 1 << 4;
  const auto fits = [&](const Axis& x) {
    const int upper = x.backward
                          ? x.lowest() + (x.taps * x.dilation - x.before - x.after) / x.stride
                          : x.after - (x.taps - 1) * x.dilation;
    return std::max(std::abs(x.lowest()), std::abs(upper)) + 2 < limit && x.pixel_step() <= 8 &&
           x.highest() - x.lowest() < 2 * limit;
  };
  // The padding of a box would hold the next group's channels.
  const int64_t channels = layer.inputs(), padded = round_up(channels, kBoxChannels);
  return layer.channels_last && channels % 8 == 0 && 3 * channels >= 2 * padded &&
         (channels == padded || layer.groups == 1 || layer.sums_pixels()) &&
         std::all_of(layer.axes.begin(), layer.axes.end(), fits);
}

// The registers that a shifted feed holds for each chunk.
double shifted_words(const Layer& layer) {
  const auto halo = device::conv::Halo::of(layer.axes[kInnermost]);
  return static_cast<double>(halo.words()) / halo.taps;
}

bool can_shift(const Layer& layer) {
  const Axis& row = layer.axes[kInnermost];
  int masked_taps = 0;
  for (const Axis& axis : layer.axes) masked_taps += axis.may_miss() ? axis.taps : 0;
  // Both sides' rows must be whole vectors at once.
  const bool rows_agree =
      layer.is_folded() || ((row.taps - 1) * row.dilation - row.before - row.after) % 8 == 0;
  return !layer.channels_last && layer.phases() == 1 && row.stride == 1 && masked_taps <= 30 &&
         row.taps <= 16 && rows_agree && shifted_words(layer) <= 4;
}

// The lines that a thread's registers hold with all their taps, or 1 if the filters are gathered.
int transposed_run(const Layer& layer) {
  if (!layer.is_backward() || layer.channels_last || layer.filters_last() || layer.phases() > 1)
    return 1;
  const int64_t taps = layer.taps();
  const int most = taps == 1 || taps > 32 ? 1 : taps > 16 ? 2 : taps > 5 ? 4 : 8;
  return std::min(most, run_in(layer, layer.outputs()));
}

// The filters or dy go by the copy engine wherever it can load them.
Arrangement with_best_other(const Layer& layer, Arrangement x) {
  if (!layer.sums_pixels()) x.other = gathered_filters(layer, x);
  const bool steps_by_taps = layer.channels_last && x.tap_pitch % kBoxChannels == 0;
  // With the source's channels first, its columns are in the order of such filters' rows.
  const bool steps_by_rows =
      layer.is_backward() && !layer.channels_last && layer.filters_last() && layer.phases() == 1;
  const bool is_plain = layer.sums_pixels() || filters_are_matrix(layer, x) || steps_by_taps ||
                        steps_by_rows || layer.taps() * layer.phases() == 1;
  if (x.other.run == 8 && is_plain) x.other.kind = Feed::boxes;
  if (const int run = transposed_run(layer); run > 1) x.other = {Feed::transposed, false, run};
  return x;
}

Loader loader_of(const Layer& layer, const Feed& feed, const Target& target, bool is_hopper) {
  constexpr int kTermRegisters = 2;
  const int runs = vector_of(layer) / feed.run, words = static_cast<int>(ceil_div(4, runs));
  if (feed.kind == Feed::boxes) return {};
  if (feed.kind == Feed::shifted) return {false, false, 1};
  if (feed.kind == Feed::transposed) return {false, false, runs};
  if (feed.kind == Feed::whole_channels) return {false, false, 1, 6};
  if (feed.kind == Feed::rows) return {false, false, 1, 16};
  // Where a load may be masked only by a branch, it has an address of its own meanwhile. RDNA
  // has no accumulator registers to hold what this misses, so it counts every address.
  const int addresses = target.is_nvidia() ? 0 : is_rdna(target.hardware.isa) ? runs : runs / 2;
  return {runs == 1 && !is_hopper, false, runs,
          runs * words + kTermRegisters * (feed.along_k ? 1 : runs) + addresses + 1};
}

bool is_aligned_for(const Feed& feed, const TensorRef& ref, const Places& size, const Layer& layer,
                    const GemmKernel& kernel, bool spans_taps) {
  const int64_t bytes = feed.kind >= Feed::boxes ? 16 : bytes_of(layer.dtype, feed.run);
  const bool is_copied = kernel.tile.ring && bytes == 16 && feed.kind == Feed::gathered;
  const int64_t needed = kernel.target.is_nvidia() ? bytes : is_copied ? 4 : 1;
  TensorRef own = ref;
  for (int a = 0; a < kAxes; ++a) own.axes[a] = size.at(a) > 1 ? own.axes[a] : 0;
  if (spans_taps) own.axes[kInnermost] = own.axes[kInnermost] * layer.axes[kInnermost].stride;
  return is_aligned(own, needed,
                    layer.channels_last ? &own.channel
                    : spans_taps        ? nullptr
                                        : &own.axes[kInnermost]);
}

// Of neighbouring pixels along k that one thread gathers.
int row_run(const Layer& layer, const Arrangement& x, const Tile& tile) {
  const bool is_staged = tile.loop == &tiled_loop() && !tile.ring && !x.is_generic;
  return is_staged && layer.sums_pixels() && x.source.kind == Feed::gathered ? 4 : 1;
}

}  // namespace

std::string Arrangement::name() const {
  constexpr std::array<const char*, 6> kKinds = {"runs",  "rows",    "channels",
                                                 "boxes", "shifted", "transposed"};
  const auto of = [&](const Feed& x) {
    return kKinds.at(x.kind) + (x.kind == Feed::gathered ? std::to_string(x.run) : "");
  };
  return fmt::format("{}_{}", of(source), of(other));
}

std::vector<Arrangement> tiled_arrangements(const Layer& layer, const Target& target) {
  std::vector<Arrangement> all = gatherings(layer, target, false);
  if (!target.is_nvidia() && !layer.channels_last && layer.phases() == 1 &&
      layer.axes[kInnermost].stride == 1) {
    Arrangement x = all.front();
    x.source = {Feed::rows, layer.sums_pixels(), vector_of(layer)};
    x.other = layer.sums_pixels() ? x.source : gathered_filters(layer, x);
    if (layer.pass == Pass::forward && layer.filters_agree)
      x.other = {Feed::whole_channels, true, vector_of(layer)};
    all.push_back(x);
  }
  for (Arrangement& x : all) x.scatters = !layer.sums_pixels() || !layer.filters_agree;
  return all;
}

std::vector<Arrangement> hopper_arrangements(const Layer& layer) {
  std::vector<Arrangement> all = gatherings(layer, parse_target("sm_90"), true);
  if (has_im2col(layer)) {
    Arrangement x = all.front();
    x.source.kind = Feed::boxes, x.tap_pitch = round_up(layer.inputs(), kBoxChannels);
    if (x.tap_pitch == layer.inputs()) all.clear();
    all.push_back(x);
  }
  for (Arrangement& x : all) {
    x = with_best_other(layer, x);
    x.by_image = !layer.channels_last && !layer.spreads() && !layer.sums_pixels();
    x.scatters = layer.sums_pixels() ? !layer.filters_agree || x.tap_pitch != layer.inputs()
                                     : layer.spreads();
  }
  // Only planes of whole vectors suit these.
  for (std::size_t i = 0, n = all.size(); i < n && layer.sums_pixels() && !layer.channels_last;
       ++i) {
    Arrangement x = all[i];
    x.other = {Feed::boxes, true, 8}, x.by_image = true;
    all.push_back(x);
  }
  if (can_shift(layer)) {
    Arrangement x = all.back();
    x.source = {Feed::shifted, layer.sums_pixels(), 1};
    all.push_back(x);
  }
  return all;
}

bool has_registers_for(const Layer& layer, const Arrangement& x, const Tile& tile) {
  if (x.other.kind == Feed::transposed && tile.m > 128) return false;
  if (x.source.kind != Feed::shifted) return true;
  const bool has_crews = x.other.kind != Feed::gathered;
  const double words = shifted_words(layer) * tile.n * 8 / (has_crews ? 128 : 256);
  return words <= 40 && (has_crews || tile.m <= 128);
}

Arrangement generic_arrangement(const Layer& layer) {
  Arrangement x;
  x.tap_pitch = layer.inputs(), x.is_generic = true;
  return x;
}

int64_t tile_channels(const Layer& layer, const Arrangement& x, int tile_k) {
  return x.source.kind == Feed::rows && !layer.sums_pixels() ? tile_k / layer.taps() : 0;
}

Signature signature_of(const Layer& layer, const Arrangement& x, const Target& target, int tile_k) {
  const bool is_b = source_is_b(layer);
  Signature s = signature_of(layer, is_b);
  s.a.layout = (is_b ? x.other : x.source).along_k ? Layout::row_major : Layout::col_major;
  s.b.layout = (is_b ? x.source : x.other).along_k ? Layout::col_major : Layout::row_major;

  int64_t columns = x.tap_pitch * layer.taps();
  if (const int64_t each = tile_channels(layer, x, tile_k); each > 0)
    columns = ceil_div(layer.inputs(), each) * tile_k;
  const int64_t depth = layer.phases() > 1 ? kDynamic : columns;
  s.sizes = layer.sums_pixels() ? Sizes{layer.outputs(), columns, kDynamic}
            : is_b              ? Sizes{layer.outputs(), kDynamic, depth}
                                : Sizes{kDynamic, layer.outputs(), depth};

  const bool is_hopper =
      target.hardware.isa == Isa::hopper && is_half(layer.dtype) && !x.is_generic;
  // Lanes then store along a patch's row, which is longer than their share of a cache line.
  if (is_hopper && is_b && !layer.filters_last() && layer.patch[kInnermost] >= 8)
    s.c.layout = s.d.layout = Layout::col_major;
  Loader source = loader_of(layer, x.source, target, is_hopper);
  source.is_im2col = x.source.kind == Feed::boxes;
  const Loader other = loader_of(layer, x.other, target, is_hopper);
  for (const Axis& axis : layer.axes)
    source.reuse *= std::max(1.0 * axis.taps / axis.pixel_step(), 1.0);
  s.implicit = {is_b ? std::array{other, source} : std::array{source, other}, x.scatters,
                layer.phases() > 1, layer.sums_pixels()};
  return s;
}

Numbering::Rule numbering_rule(const Layer& layer, const Arrangement& x, const Tile& tile) {
  Numbering::Rule rule;
  for (int a = 0; a < kAxes; ++a) rule.places.at(a) = layer.axes.at(a).phases();
  const int pixels = layer.sums_pixels() ? tile.k : layer.channels_last ? tile.m : tile.n;
  rule.row_multiple = row_run(layer, x, tile);
  // The tiled loop stores runs of up to 8 along a row of D.
  const bool stores_runs =
      !layer.channels_last && !layer.sums_pixels() && tile.loop != &hopper_loop();
  if (stores_runs) (layer.spreads() ? rule.row_multiple : rule.image_multiple) = 8;
  if (x.source.kind == Feed::rows) rule.row_multiple = std::max(x.source.run, stores_runs ? 8 : 1);
  if (x.by_image) rule.image_multiple = pixels;
  const bool needs_no_gaps = x.source.kind == Feed::boxes ||
                             (layer.sums_pixels() ? x.other.kind == Feed::boxes : !x.scatters);
  rule.tile = needs_no_gaps ? 0 : pixels;
  return rule;
}

bool suits(const Layer& layer, const Arrangement& x, const GemmKernel& kernel, const Bound& bound) {
  if (x.is_generic) return true;
  const Extent& extent = bound.extent;
  if (extent.images == 0) return false;
  const Tile& t = kernel.tile;
  const TensorRef& source = bound.source(layer);
  const Numbering numbering(layer, extent, numbering_rule(layer, x, t));
  const int pixels = layer.sums_pixels() ? t.k : layer.channels_last ? t.m : t.n;
  const int columns = layer.sums_pixels() ? t.n : t.k, outputs = source_is_b(layer) ? t.m : t.n;

  // Offsets from a tile's first element have 32 bits.
  const auto reaches = [&](const Feed& feed, const TensorRef& ref, const Places& size,
                           int64_t channels, bool has_taps) {
    if (feed.kind == Feed::boxes) return true;
    Places steps = {1, 1, 1};
    int64_t plane = bytes_of(layer.dtype);
    for (int a = 0; a < kAxes; ++a) {
      if (has_taps) steps.at(a) = layer.axes.at(a).pixel_step();
      plane += (size.at(a) - 1) * ref.axes[a];
    }
    if (feed.kind == Feed::rows && plane < 16) return false;
    return numbering.span(ref, steps, pixels) + (has_taps ? span_of_taps(layer, ref) : 0) +
               (channels - 1) * ref.channel + (feed.kind == Feed::rows ? plane : 0) <
           device::kReach;
  };
  // A phase may have a single tap.
  const int64_t least_taps = layer.phases() > 1 ? 1 : layer.taps();
  const int64_t channels =
      std::min(layer.channels_last ? layer.inputs() : columns / least_taps + 2, layer.inputs());
  const bool spans_taps = runs_across_taps(layer, x);
  if (x.source.kind == Feed::shifted && (extent.x[kInnermost] | extent.y[kInnermost]) % 8 != 0)
    return false;
  if (!reaches(x.source, source, layer.source_size(extent), channels, true) ||
      !is_aligned_for(x.source, source, layer.source_size(extent), layer, kernel, spans_taps) ||
      (spans_taps && layer.channels_last &&
       source.axes[kInnermost] != layer.inputs() * source.channel)) {
    return false;
  }
  if (layer.sums_pixels()) {
    const int64_t images = layer.channels_last ? extent.images : 1;
    const bool is_even = x.other.kind != Feed::boxes || has_even_pixels(bound.y, extent.y, images);
    return is_even &&
           reaches(x.other, bound.y, extent.y, std::min<int64_t>(outputs, layer.outputs()),
                   false) &&
           is_aligned_for(x.other, bound.y,
                          is_even && x.other.kind == Feed::boxes && !layer.channels_last
                              ? Places{1, 1, 1}
                              : extent.y,
                          layer, kernel, false);
  }
  const TensorRef filters = {bound.w.address, 0, 0, {}};
  const int64_t rows = std::min<int64_t>(std::max(outputs, columns) + 1, layer.y_channels);
  return rows * bound.w.image < device::kReach &&
         is_aligned_for(x.other, filters, {}, layer, kernel, false);
}

std::string layer_source(const Layer& layer, const Arrangement& x, const Tile& tile) {
  constexpr std::array<const char*, 3> kPasses = {"forward", "input_grad", "weight_grad"};
  std::string axes;
  for (const Axis& a : layer.axes) {
    axes += fmt::format("\n        {{{}, {}, {}, {}, {}, {}, {}, {}}},", a.taps, a.stride,
                        a.dilation, a.before, a.after, a.backward, a.common, a.inverse);
  }
  TensorRef w = packed_filters(layer);
  if (layer.is_backward()) std::swap(w.image, w.channel);
  const Feed &a = source_is_b(layer) ? x.other : x.source,
             &b = source_is_b(layer) ? x.source : x.other;
  const int whole = (layer.sums_pixels() ? tile.n * tile.cluster_n : tile.k * tile.cluster_k);
  const bool fills_tiles = whole > 0 && layer.phases() == 1 && x.tap_pitch == layer.inputs() &&
                           x.source.kind != Feed::rows &&
                           layer.inputs() * layer.taps() % whole == 0;
  return fmt::format(
      R"(struct ConvLayer {{
  static constexpr conv::Pass kPass = conv::Pass::{};
  static constexpr int kOutermost = {};
  static constexpr conv::Axis axis(int a) {{
    const conv::Axis axes[] = {{{}}};
    return axes[a];
  }}
  static constexpr u32 patch(int a) {{
    const u32 taps[] = {{{}, {}, {}}};
    return taps[a];
  }}
  static constexpr u32 kPatchTaps = {};
  static constexpr u32 kGroups = {}, kInputs = {}, kOutputs = {}, kTaps = {}, kPhases = {};
  static constexpr bool kChannelsLast = {}, kFiltersLast = {}, kGeneric = {};
  using Offset = {};
  using Bytes = {};
  static constexpr conv::TensorRef packed_filters() {{ return {{0, {}, {}, {{{}, {}, {}}}}}; }}
  static constexpr u32 kFilterBits = {}, kTapPitch = {}, kTileChannels = {}, kRunA = {}, kRunB = {};
  static constexpr u32 kRowRun = {};
  static constexpr bool kFiltersAreMatrix = {}, kFillsTiles = {}, kPadsRows = {};
  static constexpr bool kByImage = {}, kBoxesA = {}, kBoxesB = {}, kShiftsRows = {};
  static constexpr bool kTransposesA = {};
}};

)",
      kPasses.at(static_cast<std::size_t>(layer.pass)), layer.outermost(), axes, layer.patch[0],
      layer.patch[1], layer.patch[2], volume(layer.patch), layer.groups, layer.inputs(),
      layer.outputs(), layer.taps(), layer.phases(), layer.channels_last, layer.filters_last(),
      x.is_generic, x.is_generic ? "i64" : "i32", x.is_generic ? "u64" : "u32", w.image, w.channel,
      w.axes[0], w.axes[1], w.axes[2], bits_of(layer.w_dtype), x.tap_pitch,
      tile_channels(layer, x, tile.k), a.run, b.run, row_run(layer, x, tile),
      filters_are_matrix(layer, x), fills_tiles, x.source.kind == Feed::rows,
      x.by_image && !layer.sums_pixels(), a.kind == Feed::boxes, b.kind == Feed::boxes,
      x.source.kind == Feed::shifted, a.kind == Feed::transposed);
}

}  // namespace ck_jit::codegen::conv

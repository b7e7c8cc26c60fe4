#include "codegen/conv/shortlist.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/cover.hpp"
#include "codegen/common/sizes.hpp"

namespace ck_jit::codegen::conv {
namespace {

// A layer's first call compiles all of them.
constexpr std::size_t kMostKernels = 5, kMostOnHopper = 8;
// What a caller spends on any launch. It keeps the smallest from claiming most of the kernels.
constexpr double kCallSeconds = 15e-6;

// Launches from a few microseconds' work up to a gigabyte, each 1.6 times the last, in batches of
// several sizes.
std::vector<Extent> cases_of(const Layer& layer) {
  constexpr std::array<int64_t, 4> kBatches = {1, 48, 2, 12};
  const auto channels =
      static_cast<double>(layer.groups * std::max(layer.x_channels, layer.y_channels));
  double strides = 1;
  for (const Axis& axis : layer.axes) strides *= axis.stride;
  const double most = std::min(0x1p29 / channels, 0x1p28 / strides);
  std::vector<Extent> cases;
  double pixels = std::max(most, 1.0);
  while (cases.size() < 8 || pixels * channels > 0x1p14) {
    for (std::size_t i = 0; i < 2; ++i) {
      const int64_t images = kBatches.at(cases.size() % kBatches.size());
      if (pixels >= 16 * static_cast<double>(images) || images <= 2) {
        cases.push_back(extent_near(layer, images, pixels));
      } else {
        cases.push_back(extent_near(layer, 1, pixels * 1.5));
      }
    }
    // A patch's kernel may be as large as its image.
    if (layer.takes_patches() && layer.taps() > 1)
      cases.push_back(layer.extent_with(std::max<int64_t>(std::llround(pixels), 1), {1, 1, 1}));
    pixels /= 1.6;
  }
  return cases;
}

}  // namespace

Extent extent_near(const Layer& layer, int64_t images, double pixels) {
  const double side = std::pow(pixels / static_cast<double>(images), 1.0 / layer.dims);
  // Most images have even sides, but a kernel must not count on it.
  const int64_t multiple = side > 16 && images != 2 ? 8 : 1;
  Places y = {1, 1, 1};
  std::fill(y.begin() + layer.outermost(), y.end(),
            round_up(std::max<int64_t>(std::llround(side), 1), multiple));
  return layer.extent_with(images, y);
}

bool takes_any_size(const Layer& layer, const ConvKernel& kernel) {
  for (const auto& [side, longer] : {std::pair{1, 0}, {5, 0}, {5, 1}}) {
    Places y = {1, 1, 1};
    std::fill(y.begin() + layer.outermost(), y.end(), layer.dims == 1 ? side * side : side);
    Extent extent = layer.extent_with(3, y);
    // The place that a stride leaves over.
    for (int a = layer.outermost(); a < kAxes; ++a)
      extent.x.at(a) += layer.axes.at(a).stride > 1 ? longer : 0;
    if (!kernel.takes(packed_launch(layer, extent))) return false;
  }
  return true;
}

ConvKernels shortlist_of(const Layer& layer, const Target& target, const ConvKernels& all) {
  if (all.empty()) return all;
  CostTable costs(all.size());
  for (const Extent& extent : cases_of(layer)) {
    const Bound launch = packed_launch(layer, extent);
    for (std::size_t i = 0; i < all.size(); ++i) {
      costs[i].push_back(all[i]->takes(launch)
                             ? all[i]->plan(extent, target.hardware.compute_units).seconds +
                                   kCallSeconds
                             : HUGE_VAL);
    }
  }
  const std::size_t most = target.hardware.isa == Isa::hopper ? kMostOnHopper : kMostKernels;
  const auto best_of = [&](auto is_wanted, std::size_t count) {
    std::vector<std::size_t> wanted, best;
    CostTable theirs;
    for (std::size_t row = 0; row < all.size(); ++row) {
      if (is_wanted(row)) wanted.push_back(row), theirs.push_back(costs[row]);
    }
    if (!wanted.empty()) best = cover(theirs, count);
    for (std::size_t& row : best) row = wanted[row];
    return best;
  };
  // A product costs what GEMM's own kernels cost, even where others would serve more sizes.
  std::vector<std::size_t> kept =
      best_of([&](std::size_t row) { return all[row]->is_gemms_own(); }, most - 2);
  const std::size_t room = most + (kept.empty() ? 0 : 1);
  std::vector<std::size_t> rows = cover(costs, room, kept);

  const auto is_total = [&](std::size_t row) { return takes_any_size(layer, *all[row]); };
  if (std::none_of(rows.begin(), rows.end(), is_total)) {
    for (const std::size_t row : best_of(is_total, 1)) kept.push_back(row);
    rows = cover(costs, room, kept);
  }

  ConvKernels kernels;
  kernels.reserve(rows.size());
  for (const std::size_t row : rows) kernels.push_back(all[row]);
  return kernels;
}

}  // namespace ck_jit::codegen::conv

#include "codegen/conv/numbering.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/common/sizes.hpp"

namespace ck_jit::codegen::conv {

Numbering::Numbering(const Layer& layer, const Extent& extent, const Rule& rule)
    : images(extent.images) {
  constexpr int64_t kTilesOfLargeImage = 64;
  for (int a = 0; a < kAxes; ++a)
    counts.at(a) = ceil_div(layer.pixel_size(extent).at(a), rule.places.at(a));
  pitches = {counts[0], counts[1], round_up(counts[2], rule.row_multiple)};
  const bool is_large = rule.tile > 0 && volume(pitches) >= kTilesOfLargeImage * rule.tile;
  image_pitch = round_up(volume(pitches), std::lcm(rule.image_multiple, is_large ? rule.tile : 1));
}

int64_t Numbering::span(const TensorRef& tensor, const Places& steps, int64_t tile) const {
  const bool spans_images = images > 1 && image_pitch % tile != 0;
  const int64_t crossed = spans_images ? tile / image_pitch + 1 : 0;
  double bytes = static_cast<double>(crossed) * static_cast<double>(tensor.image);
  // An axis that another encloses may start again within the tile.
  bool is_enclosed = spans_images;
  for (int a = 0; a < kAxes; ++a) {
    const int64_t inner = a == 0 ? pitches[1] * pitches[2] : a == 1 ? pitches[2] : 1;
    const int64_t apart =
        is_enclosed ? pitches.at(a) - 1 : std::min(pitches.at(a) - 1, tile / inner + 1);
    bytes += static_cast<double>(apart * steps.at(a)) * static_cast<double>(tensor.axes[a]);
    is_enclosed |= pitches.at(a) > 1;
  }
  return static_cast<int64_t>(std::min(bytes, 0x1p60));
}

void Numbering::put_in(device::conv::Params& p) const {
  p.images = images;
  p.image_pitch = device::Divisor::of(image_pitch);
  for (int a = 0; a < kAxes; ++a)
    p.counts[a] = counts.at(a), p.pitches[a] = device::Divisor::of(pitches.at(a));
}

}  // namespace ck_jit::codegen::conv

#include "codegen/gemm/bands.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace ck_jit::codegen {
namespace {

struct Dimension {
  std::int64_t Sizes::* size;
  std::array<std::int64_t, kBands> ends;
  int stride;             // between samples, in thousandths of a band
  std::int64_t farthest;  // sample of the last band, which has no end

  int band_of(const Sizes& sizes) const {
    int band = 0;
    while (band < kBands - 1 && ends[band] < sizes.*size) ++band;
    return band;
  }
};

// n is seldom tiny, and its bands are narrower where a tile's width decides how full the device is.
// The strides are near irrational numbers, so that few samples already leave no large gap.
constexpr std::array<Dimension, 3> kDimensions = {{
    {&Sizes::m, {8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192}, 617, 16384},
    {&Sizes::n, {32, 128, 256, 512, 768, 1024, 1536, 2048, 3072, 4096, 8192}, 413, 16384},
    {&Sizes::k, {8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192}, 731, 131072},
}};

}  // namespace

int bucket_count(const Sizes& compiled) {
  return bucket_at(compiled, {max_size, max_size, max_size}) + 1;
}

// A bucket's number has one digit to the base kBands for each dynamic size.
int bucket_at(const Sizes& compiled, const Sizes& sizes) {
  int bucket = 0;
  for (const Dimension& dimension : kDimensions) {
    if (compiled.*dimension.size == kDynamic) bucket = bucket * kBands + dimension.band_of(sizes);
  }
  return bucket;
}

Sizes band_ends(const Sizes& compiled, int bucket) {
  Sizes sizes = compiled;
  for (auto dimension = kDimensions.rbegin(); dimension != kDimensions.rend(); ++dimension) {
    if (sizes.*dimension->size != kDynamic) continue;
    sizes.*dimension->size = dimension->ends[bucket % kBands];
    bucket /= kBands;
  }
  return sizes;
}

bool bucket_meets(const Sizes& compiled, int bucket, const Sizes& low, const Sizes& high) {
  const Sizes ends = band_ends(compiled, bucket);
  return std::all_of(kDimensions.begin(), kDimensions.end(), [&](const Dimension& dimension) {
    const int band = dimension.band_of(ends);
    return dimension.band_of(low) <= band && band <= dimension.band_of(high);
  });
}

Sizes largest_in(const Sizes& compiled, int bucket, Sizes high) {
  const Sizes ends = band_ends(compiled, bucket);
  for (const Dimension& dimension : kDimensions) {
    if (dimension.band_of(ends) == kBands - 1) continue;
    high.*dimension.size = std::min(high.*dimension.size, ends.*dimension.size);
  }
  return high;
}

Sizes sample_in(const Sizes& compiled, int bucket, int index) {
  Sizes sizes = band_ends(compiled, bucket);
  for (const Dimension& dimension : kDimensions) {
    if (compiled.*dimension.size != kDynamic || index == 0) continue;
    const int band = dimension.band_of(sizes);
    const std::int64_t start = band == 0 ? 0 : dimension.ends[band - 1];
    const std::int64_t end = dimension.ends[band];
    const int back = index * dimension.stride % 1000;
    const auto farthest = static_cast<double>(dimension.farthest);
    sizes.*dimension.size =
        band < kBands - 1 ? end - (end - start) * back / 1000
                          : std::llround(farthest * std::pow(static_cast<double>(start) / farthest,
                                                             back / 1000.0));
    // Beside another dynamic size, most are whole vectors. The others' cost is their repacking.
    if (bucket_count(compiled) > kBands) sizes.*dimension.size = round_up(sizes.*dimension.size, 8);
  }
  return sizes;
}

}  // namespace ck_jit::codegen

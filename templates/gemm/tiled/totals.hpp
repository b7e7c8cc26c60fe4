// Totals beside the instruction's own sums: for scales that change along k, and for integer sums
// that could wrap.
#pragma once

#include "templates/gemm/tiled/wave_tile.hpp"

namespace ck_jit::device {

constexpr bool kWideSums = sizeof(Sum) > sizeof(Partial);
constexpr bool kHasTotals = kScalesAlongK || kWideSums;
constexpr u32 kSafeIntegerDepth = 1 << 16;  // so many products of i8, and a tile more, fit an i32
constexpr int kScaleGroups = kTileK / kScaleDepth;  // in a tile

struct Totals {
  static constexpr bool kScalesA = kAScale.scaling >= Scaling::group;
  static constexpr bool kScalesB = kBScale.scaling >= Scaling::group;
  // A fragment lies within one block of B, unless the up half starts in the middle of one.
  static constexpr int kBFactors = kBScale.scaling == Scaling::block && !kGated ? 1 : kLaneSums;

  // Of one group along k, as they lie in memory.
  struct Factors {
    Packed<kAScale.type, 1> a[kFragmentsM];
    Packed<kBScale.type, 1> b[kFragmentsN][kBFactors];
  };

  Sum sums[kFragmentsM][kFragmentsN][kLaneSums] = {};
  Factors fetched[kScaleGroups], factors[kScaleGroups];

  // Starts loading the factors of the tile at k.
  CK_DEVICE void fetch(const Product& product, Side<false> rows, Side<true> columns, Lane lane,
                       u32 tile_k) {
#pragma unroll
    for (int group = 0; group < kScaleGroups; ++group) {
      const u32 k = group == 0 ? tile_k : smaller(tile_k + group * kScaleDepth, product.k() - 1);
      auto& [a, b] = fetched[group];
#pragma unroll
      for (int i = 0; i < (kScalesA ? kFragmentsM : 0); ++i) {
        const u32 row = rows.channel(lane.first_row() + i * kRows);
        a[i] = a[i].load_whole(product.scale_at<false>(product.p.a_scale.address, row, k));
      }
#pragma unroll
      for (int i = 0; i < (kScalesB ? kFragmentsN * kBFactors : 0); ++i) {
        const int j = i / kBFactors, sum = i % kBFactors;
        // A line that was moved back may repeat a column of the block before.
        const u32 line = lane.first_column() + j * kColumns + lane.column_summed(sum);
        const u32 column = kBFactors < kLaneSums ? smaller(columns.first + line, columns.extent - 1)
                                                 : columns.channel(line);
        b[j][sum] =
            b[j][sum].load_whole(product.scale_at<true>(product.p.b_scale.address, column, k));
      }
    }
  }

  // The fetched factors become those that take() uses.
  CK_DEVICE void next_tile() {
#pragma unroll
    for (int group = 0; group < kScaleGroups; ++group) factors[group] = fetched[group];
  }

  // Adds the tile's sums, which are those of one group, and clears them.
  CK_DEVICE void take(WaveTile& tile, int group = 0) {
    const auto& [a, b] = factors[group];
#pragma unroll
    for (int fragment = 0; fragment < kFragmentsM * kFragmentsN; ++fragment) {
      const int i = fragment / kFragmentsN, j = fragment % kFragmentsN;
#pragma unroll
      for (int sum = 0; sum < kLaneSums; ++sum) {
        const Sum scale =
            (kScalesA ? a[i].get(0) : 1) * (kScalesB ? b[j][sum % kBFactors].get(0) : 1);
        sums[i][j][sum] += scale * static_cast<Sum>(tile.sums[i][j][sum]);
      }
      tile.sums[i][j] = Sums{};
    }
  }
};

}  // namespace ck_jit::device

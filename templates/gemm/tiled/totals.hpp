// Totals beside the instruction's own sums: for scales that change along k, and for integer sums
// that could wrap.
#pragma once

#include "templates/gemm/tiled/tiling.hpp"

namespace ck_jit::device {

constexpr u32 kSafeIntegerDepth = 1 << 16;  // so many products of i8, and a tile more, fit an i32

template <class C>
struct Totals {
  using Mma = typename C::Mma;
  using Tile = typename Tiling<C>::Tile;
  using Lane = typename Tile::Lane;
  using Sum = typename C::Sum;
  static constexpr bool kWidens = sizeof(Sum) > sizeof(typename Mma::Sum);
  static constexpr int kScaleGroups = C::kTileK / C::kScaleDepth;  // in a tile
  static constexpr bool kScalesA = C::kAScale.scales_sums();
  static constexpr bool kScalesB = C::kBScale.scales_sums();
  // A fragment lies within one block of B, unless the up half starts in the middle of one.
  static constexpr bool kByBlock = kScalesB && C::kBScale.scaling == Scaling::block && !C::kGated;
  static constexpr u32 kBlock = kByBlock ? C::kBScale.size : 1;
  static constexpr u32 kBlockGrain = Tiling<C>::kShape.block_grain(kBlock);
  static constexpr int kBFactors =
      kByBlock ? Tiling<C>::kShape.blocks_touched(kBlock) : Tile::kFragmentsN * Mma::kLaneSums;

  // Of one group along k, as they lie in memory.
  struct Factors {
    Factor<C::kAScale.type> a[Tile::kFragmentsM];
    Factor<C::kBScale.type> b[kBFactors];

    CK_DEVICE Factors moved() const {
      Factors copy = *this;
#pragma unroll
      for (int i = 0; i < (kScalesA ? Tile::kFragmentsM : 0); ++i) move_register(copy.a[i].bits);
#pragma unroll
      for (int i = 0; i < (kScalesB ? kBFactors : 0); ++i) move_register(copy.b[i].bits);
      return copy;
    }
  };

  Sum sums[Tile::kFragmentsM][Tile::kFragmentsN][Mma::kLaneSums] = {};
  Factors fetched[kScaleGroups], factors[kScaleGroups];
  u64 a_start[Tile::kFragmentsM], b_start[kBFactors];  // the addresses at k = 0
  u32 left_in_block = 0;                               // columns, from the wave's first

  // The addresses are hidden from the optimiser, which would multiply for each of them on every
  // step.
  CK_DEVICE void locate(const GemmOperands<C>& gemm, RowSide<C> rows, ColumnSide<C> columns,
                        Lane lane) {
#pragma unroll
    for (int i = 0; i < (kScalesA ? Tile::kFragmentsM : 0); ++i) {
      const u32 row = rows.channel(lane.first_row() + i * Mma::kRows);
      a_start[i] = hide_range(reinterpret_cast<u64>(gemm.a_scale(row, 0)));
    }
    const u32 first = kByBlock ? columns.first + lane.first_column() : 0;
    if (kByBlock) left_in_block = kBlock - first % kBlock;
#pragma unroll
    for (int i = 0; i < (kScalesB ? kBFactors : 0); ++i) {
      const u32 line = lane.first_column() + i / Mma::kLaneSums * Mma::kColumns +
                       Mma::column_summed(lane.index, i % Mma::kLaneSums);
      // A line that was moved back may repeat a column of the block before.
      const u32 column =
          kByBlock ? smaller(first + i * kBlock, columns.extent - 1) : columns.channel(line);
      b_start[i] = hide_range(reinterpret_cast<u64>(gemm.b_scale(column, 0)));
    }
  }

  // Starts loading the factors of the tile at k.
  CK_DEVICE void fetch(const GemmOperands<C>& gemm, u32 tile_k) {
#pragma unroll
    for (int group = 0; group < kScaleGroups; ++group) {
      const u32 k = group == 0 ? tile_k : smaller(tile_k + group * C::kScaleDepth, gemm.k() - 1);
      const i64 a_step = kScalesA ? hide_uniform(gemm.a_scale(0, k) - gemm.a_scale(0, 0)) : 0;
      const i64 b_step = kScalesB ? hide_uniform(gemm.b_scale(0, k) - gemm.b_scale(0, 0)) : 0;
      auto& [a, b] = fetched[group];
#pragma unroll
      for (int i = 0; i < (kScalesA ? Tile::kFragmentsM : 0); ++i) {
        a[i].load(reinterpret_cast<Global>(a_start[i]) + a_step);
      }
#pragma unroll
      for (int i = 0; i < (kScalesB ? kBFactors : 0); ++i) {
        b[i].load(reinterpret_cast<Global>(b_start[i]) + b_step);
      }
    }
  }

  // The fetched factors become those that take() uses.
  CK_DEVICE void next_tile() {
#pragma unroll
    for (int group = 0; group < kScaleGroups; ++group) factors[group] = fetched[group];
  }

  // Choosing between two blocks' factors costs less than loading one for each fragment.
  CK_DEVICE auto b_factor(int group, int j, int sum) const {
    const auto& b = factors[group].b;
    if (!kByBlock) return b[j * Mma::kLaneSums + sum].get();
    const u32 block = j * Mma::kColumns / kBlock, place = j * Mma::kColumns % kBlock;
    const auto own = b[block].get();
    if (place < kBlockGrain) return own;
    const auto next = b[block + 1].get();
    return place < left_in_block ? own : next;
  }

  // Adds one of the tile's sums, which is that of one group, and clears it.
  CK_DEVICE void take(Tile& tile, int group, int i, int j, int sum) {
    const Sum scale =
        (kScalesA ? factors[group].a[i].get() : 1) * (kScalesB ? b_factor(group, j, sum) : 1);
    sums[i][j][sum] += scale * static_cast<Sum>(tile.sums[i][j][sum]);
    tile.sums[i][j][sum] = 0;
  }

  // The same for all of them.
  CK_DEVICE void take(Tile& tile, int group = 0) {
#pragma unroll
    for (int fragment = 0; fragment < Tile::kFragmentsM * Tile::kFragmentsN; ++fragment) {
#pragma unroll
      for (int sum = 0; sum < Mma::kLaneSums; ++sum)
        take(tile, group, fragment / Tile::kFragmentsN, fragment % Tile::kFragmentsN, sum);
    }
  }
};

}  // namespace ck_jit::device

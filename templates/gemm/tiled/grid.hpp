// Which tile of D, and which slice of k, a workgroup has. codegen/gemm/schedule.hpp divides them.
#pragma once

#include "templates/gemm/tiled/side.hpp"

namespace ck_jit::device {

struct TileIndex {
  u32 row, column;
};

// The hardware deals workgroups to the chiplets in turn, and each has its own L2. So each gets a
// stretch of tiles, walked in bands of a few rows, which keeps the tiles in flight near a square.
template <u32 Band>
CK_DEVICE TileIndex tile_at(u32 block, u32 rows, u32 columns, u32 chiplets) {
  const u32 tiles = rows * columns, chiplet = block % chiplets;
  const u32 tile =
      chiplet * (tiles / chiplets) + smaller(chiplet, tiles % chiplets) + block / chiplets;
  const u32 first_row = tile / (Band * columns) * Band;
  const u32 height = smaller(Band, rows - first_row);
  const u32 within = tile - first_row * columns;
  return {first_row + within % height, within / height};
}

constexpr u32 kWhole = ~0U;

// In a launch that splits nothing, x counts tiles and z members of the batch. Otherwise x counts
// the whole tiles of all members, and then the parts of the rest, slice by slice: so workgroups
// that run together share their stretch of k, and the short last slices fill the gaps.
template <class C>
struct Job {
  static constexpr u32 kColumns = C::kTileN / C::kHalves;

  u32 tile, member;
  u32 slice = 0;
  u32 part = kWhole;  // its place in the workspace

  CK_DEVICE Job(const GemmParams& p, u32 block) : tile(block), member(p.first_member + block_z()) {
    if (!C::kSplits || p.split_tiles == 0) return;
    if (block >= p.whole_tiles) {
      part = block - p.whole_tiles;
      slice = part / p.split_tiles;
      tile -= slice * p.split_tiles;
    }
    const GemmOperands<C> sizes(p, 0);
    const u32 tiles = sizes.template row_slots<C::kTileM>() * ceil_div(sizes.n(), kColumns);
    member = tile / tiles;
    tile -= member * tiles;
  }

  CK_DEVICE bool is_part() const { return C::kSplits && part != kWhole; }
};

template <class C>
struct TileOrigin {
  RowSide<C> rows;
  ColumnSide<C> columns;
};

// Sets the group too. A spare tile between groups starts at row_end() or later.
template <class C>
CK_DEVICE TileOrigin<C> enter_tile(GemmOperands<C>& gemm, u32 tile) {
  const TileIndex index = tile_at<C::kHasChiplets ? 4 : 8>(
      tile, gemm.template row_slots<C::kTileM>(), ceil_div(gemm.n(), Job<C>::kColumns),
      C::kHasChiplets ? gemm.p.chiplets : 1);
  return {{gemm.template enter_slot<C::kTileM>(index.row), gemm.m()},
          {index.column * Job<C>::kColumns, gemm.n()}};
}

// The workspace is [part][row][half][column], counted from the tile's corner.
template <class C>
CK_DEVICE Global part_sums(const GemmOperands<C>& gemm, u32 part, u32 row, u32 half, u32 column) {
  const u32 line = part * smaller(gemm.m(), C::kTileM) + row;
  const u32 index = line * C::kTileN + half * Job<C>::kColumns + column;
  return reinterpret_cast<Global>(gemm.p.workspace) + index * u32{sizeof(typename C::Sum)};
}

}  // namespace ck_jit::device

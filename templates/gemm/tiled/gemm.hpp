// The tiled GEMM: a workgroup finds its tile of D, sums it along k and writes it.
#pragma once

#include "templates/gemm/tiled/main_loop.hpp"
#include "templates/gemm/tiled/output.hpp"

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

// x counts tiles, y slices of k, and z members of the batch.
template <class C>
CK_DEVICE void tiled_gemm(const GemmParams& p) {
  CK_LDS(lds, Tiling<C>::kLdsBytes);
  GemmOperands<C> gemm(p, p.first_member + block_z());
  constexpr u32 kOutputColumns = C::kTileN / C::kHalves;
  const TileIndex index = tile_at<C::kHasChiplets ? 4 : 8>(
      p.first_tile + block_x(), gemm.template row_slots<C::kTileM>(),
      ceil_div(gemm.n(), kOutputColumns), C::kHasChiplets ? p.chiplets : 1);
  const RowSide<C> rows = {gemm.template enter_slot<C::kTileM>(index.row), gemm.m()};
  const ColumnSide<C> columns = {index.column * kOutputColumns, gemm.n()};
  if (C::kGroups > 0 && rows.first >= gemm.row_end()) return;

  MainLoop<C> loop = {gemm, rows, columns, lds};
  if (p.k != 0) {
    const u32 begin = C::kSplits ? block_y() * p.k_per_split : 0;
    const u32 end = C::kSplits ? smaller(begin + p.k_per_split, gemm.k()) : gemm.k();
    loop.run(begin, (end - 1) / C::kTileK * C::kTileK);
  }
  if constexpr (C::kScalesAlongK || Totals<C>::kWidens) {
    write_tile(gemm, rows, columns, loop.totals, lds);
  } else {
    write_tile(gemm, rows, columns, loop.tile, lds);
  }
}

}  // namespace ck_jit::device

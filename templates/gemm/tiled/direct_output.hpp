// Stores a plain f64 product from the registers of mma.sync. A lane has 16 bytes of a row there,
// and its neighbours the rest of two sectors, so a trip through LDS would only add to the time.
#pragma once

#include "templates/gemm/tiled/output.hpp"

namespace ck_jit::device {

// False, with nothing stored, for a call that reads C or whose pairs are not whole vectors.
template <class C, class Sums>
CK_DEVICE bool write_directly(const GemmOperands<C>& gemm, const TileOrigin<C>& origin,
                              const Job<C>& job, const Sums& totals) {
  using Mma = typename C::Mma;
  using Tile = typename Tiling<C>::Tile;
  static_assert(Mma::kPairsRows && Mma::kLaneSums == 2 && !C::kGated && !kFetches<C>);

  const GemmParams& p = gemm.p;
  const Global d = gemm.template matrix<Type::f64>(p.d);
  // An edge at an odd place cuts a pair of columns, or has moved a pair of rows back.
  const u32 lengths =
      p.d.ld | gemm.n() | (RowSide<C>::kMovesBack ? gemm.m() - origin.rows.first : 0);
  if (p.beta != 0 || lengths % 2 != 0 || !takes_vector<16>(d)) return false;

  const typename Tile::Lane lane;
  const u32 row = lane.first_row(),
            column = lane.first_column() + Mma::column_summed(lane.index, 0);
  const i32 rows = gemm.row_end() - origin.rows.first - row;
  const i32 columns = gemm.n() - origin.columns.first - column;
  const i64 pitch = job.is_part() ? C::kTileN : p.d.ld;
  const double factor = job.is_part() ? 1 : p.alpha;
  const Global first = job.is_part() ? part_sums(gemm, job.part, row, 0, column)
                                     : advance<Type::f64>(d, (origin.rows.first + row) * pitch +
                                                                 origin.columns.first + column);
#pragma unroll
  for (int n = 0; n < Tile::kFragmentsM * Tile::kFragmentsN; ++n) {
    const int i = n / Tile::kFragmentsN, j = n % Tile::kFragmentsN;
    const int down = i * Mma::kRows, across = j * Mma::kColumns;
    if (down >= rows || across >= columns) continue;
    const auto& sums = totals.sums[i][j];
    store(advance<Type::f64>(first, down * pitch + across),
          Vector<double, 2>{factor * sums[0], factor * sums[1]});
  }
  return true;
}

}  // namespace ck_jit::device

// Stores a plain product from the registers of mma.sync. Four neighbouring lanes fill whole sectors
// of a row there, so a trip through LDS would only add to the time.
#pragma once

#include "templates/gemm/tiled/output.hpp"

namespace ck_jit::device {

template <class C>
class DirectOutput {
  using Mma = typename C::Mma;
  using Tile = typename Tiling<C>::Tile;
  static constexpr Type kD = C::kD.type;
  static constexpr int kVector = 128 / kBits<kD>;
  // The fragments whose pairs are exchanged for whole vectors.
  static constexpr int kWidened = kBits<kD> == 16 ? Tile::kFragmentsN / 4 * 4 : 0;
  static_assert(Mma::kPairsRows && Mma::kLaneSums == 2 && !C::kGated && !kFetches<C>);

 public:
  CK_DEVICE DirectOutput(const GemmOperands<C>& gemm, const TileOrigin<C>& origin)
      : gemm_(gemm),
        origin_(origin),
        rows_(gemm.row_end() - origin.rows.first - lane_.first_row()),
        columns_(gemm.n() - origin.columns.first - lane_.first_column()) {}

  // False, with nothing stored, for a call that reads C or whose rows are not whole vectors.
  CK_DEVICE bool write(const Job<C>& job, const Tile& tile) const {
    const Global d = gemm_.template matrix<kD>(gemm_.p.d);
    if (is_moved_back(origin_.rows) || is_moved_back(origin_.columns)) return false;
    if (job.is_part()) return write_part(job.part, tile), true;
    if (gemm_.p.beta != 0 || (gemm_.p.d.ld | gemm_.n()) % kVector != 0 || !takes_vector<16>(d))
      return false;
    return write_d(d, tile), true;
  }

 private:
  template <class Side>
  static CK_DEVICE bool is_moved_back(const Side& side) {
    return Side::kMovesBack && (side.extent - side.first) % Side::kVector != 0;
  }

  // A part has room for all of the tile's columns.
  CK_DEVICE void write_part(u32 part, const Tile& tile) const {
    const Global first =
        part_sums(gemm_, part, lane_.first_row(), 0, lane_.first_column() + pair());
#pragma unroll
    for (int n = 0; n < Tile::kFragmentsM * Tile::kFragmentsN; ++n) {
      const int i = n / Tile::kFragmentsN, j = n % Tile::kFragmentsN;
      const int down = i * Mma::kRows, across = j * Mma::kColumns;
      if (down < rows_ && across < columns_)
        store(advance<C::kSumType>(first, down * C::kTileN + across), tile.sums[i][j]);
    }
  }

  CK_DEVICE void write_d(Global d, const Tile& tile) const {
    const i64 ld = gemm_.p.d.ld;
    const Global first = advance<kD>(d, (origin_.rows.first + lane_.first_row()) * ld +
                                            origin_.columns.first + lane_.first_column());
#pragma unroll
    for (int i = 0; i < Tile::kFragmentsM; ++i) {
      const int down = i * Mma::kRows;
      const auto write = [&](int across, auto run) CK_INLINE {
        if (down < rows_ && across < columns_)
          run.store_whole(advance<kD>(first, down * ld + across));
      };
      if constexpr (kWidened > 0) {
#pragma unroll
        for (int j = 0; j < kWidened; j += 4) {
          Packed<kD, kVector> run;
#pragma unroll
          for (int w = 0; w < 4; ++w) run.words[w] = rounded(tile.sums[i][j + w]).words[0];
          transpose_among_four(run.words);
          write((j + Mma::group(lane_.index)) * Mma::kColumns, run);
        }
      }
#pragma unroll
      for (int j = kWidened; j < Tile::kFragmentsN; ++j)
        write(j * Mma::kColumns + pair(), rounded(tile.sums[i][j]));
    }
  }

  // With no operands, the epilogue does not depend on the place.
  CK_DEVICE Packed<kD, 2> rounded(const typename Mma::Accumulator& sums) const {
    return Epilogue<C, 2, false>().evaluate(gemm_, Place<C, 2>(gemm_, 0, 0), {{sums[0], sums[1]}});
  }

  CK_DEVICE u32 pair() const { return Mma::column_summed(lane_.index, 0); }

  const GemmOperands<C>& gemm_;
  const TileOrigin<C>& origin_;
  const typename Tile::Lane lane_ = {};
  i32 rows_, columns_;  // from the lane's first row, and the wave's first column, to D's edges
};

}  // namespace ck_jit::device

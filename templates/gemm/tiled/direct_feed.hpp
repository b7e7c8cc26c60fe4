// The feed of an A that has no buffer in LDS. Each lane loads its own fragments, and holds those of
// a whole tile.
#pragma once

#include "templates/gemm/tiled/feed.hpp"

namespace ck_jit::device {

template <class C>
class Feed<C, false, 0, false> {
  using Mma = typename C::Mma;
  using Tile = typename Tiling<C>::Tile;
  using View = OperandView<C, false>;
  static constexpr int kSteps = Tiling<C>::kSteps, kPieces = Tile::kFragmentsM * kSteps;
  static_assert(View::kAlongK && View::kType == Mma::kTypeA && Mma::kFragmentBytes == kChunk);

  struct Piece {
    static constexpr u32 kLines = 1, kLoads = 1;
    u32 row, byte;

    CK_DEVICE u32 line() const { return row; }
    CK_DEVICE u32 depth() const { return byte * 8 / kBits<View::kType>; }
  };

 public:
  static constexpr int kCopies = 0, kMoves = 0;
  static constexpr u32 kEnd = 0;

  CK_DEVICE Feed(const GemmOperands<C>& gemm, RowSide<C> rows, u8* /*lds*/, Walk<C> walk)
      : view_(gemm, rows), walk_(walk) {
    const typename Tile::Lane lane;
#pragma unroll
    for (int n = 0; n < kPieces; ++n) {
      pieces_[n] = {lane.first_row() + n / kSteps * Mma::kRows,
                    Mma::byte_in_line(lane.index, n % kSteps, 0, typename Mma::Order())};
    }
    view_.locate(rows, pieces_, offsets_);
  }

  CK_DEVICE void load_first() {
#pragma unroll
    for (int n = 0; n < kPieces; ++n) {
      if constexpr (View::kLoadsLastApart) {
        view_.load_last(offsets_[n], pieces_[n], walk_.last, &loads_[n]);
      } else {
        loads_[n] = view_.load(offsets_[n][0], pieces_[n], 0, walk_.last);
      }
    }
  }

  CK_DEVICE void store_first() {}
  CK_DEVICE void turn() {}

  // Replaces a fragment by that of the tile at k.
  CK_DEVICE void load(int i, int step, u32 k) {
    const int n = i * kSteps + step;
    loads_[n] = view_.load(offsets_[n][0], pieces_[n], 0, walk_.whole(k));
  }

  CK_DEVICE typename Mma::Fragment fragment(int i, int step) const {
    return bit_cast<typename Mma::Fragment>(loads_[i * kSteps + step]);
  }

 private:
  View view_;
  Walk<C> walk_;
  Piece pieces_[kPieces];
  u32 offsets_[kPieces][1];
  typename View::Load loads_[kPieces];
};

}  // namespace ck_jit::device

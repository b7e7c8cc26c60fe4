// Copies tiles from a view straight into LDS, with no registers and no wait. The view has LDS's
// type and layout, and has copy(chunks, cursor, piece, k, wanted).
#pragma once

#include "templates/tile/lds_tile.hpp"
#include "templates/tile/view.hpp"

namespace ck_jit::device {

// A wave's copy fills neighbouring chunks, so the swizzle picks the chunk that a lane reads. Waves
// that have no piece of their own copy another's again: all then wait for the same count.
template <class View, class Lds, u32 Threads>
class Copier {
  static_assert(View::kType == Lds::kType);
  static constexpr u32 kTilePieces = Lds::kEnd / kChunk;
  static_assert(kTilePieces % kWaveSize == 0);

  struct Piece {
    static constexpr u32 kLines = View::kAlongK ? 1 : View::kVector, kLoads = 1;
    u32 index;

    CK_DEVICE u32 line() const { return Lds::line_of(index); }
    CK_DEVICE u32 depth() const { return Lds::depth_of(index); }
  };

 public:
  static constexpr int kCopies = ceil_div(kTilePieces, Threads);  // of each thread, for a tile

  CK_DEVICE Copier(const typename View::Tensor& tensor, typename View::Origin origin)
      : view_(tensor, origin), wave_first_(broadcast(thread_index())) {
#pragma unroll
    for (int i = 0; i < kCopies; ++i) pieces_[i].index = hide_range(first_of(i) + lane_index());
    view_.locate(origin, pieces_, cursors_);
  }

  // Starts copy i of the tile at k.
  CK_DEVICE void copy(u8* tile, u32 k, bool wanted, int i) const {
    view_.copy(tile + first_of(i) * kChunk, cursors_[i][0], pieces_[i], k, wanted);
  }

  // A tile that may cross the end of k is masked in registers, so it takes two calls.
  CK_DEVICE void load_last(u8* tile, u32 k) {
#pragma unroll
    for (int i = 0; i < kCopies; ++i) {
      if constexpr (View::kLoadsLastApart) {
        view_.load_last(cursors_[i], pieces_[i], k, &last_[i]);
      } else {
        copy(tile, k, true, i);
      }
    }
  }

  CK_DEVICE void store_last(u8* tile) const {
#pragma unroll
    for (int i = 0; i < (View::kLoadsLastApart ? kCopies : 0); ++i) {
      write_lds(tile + pieces_[i].index * kChunk, bit_cast<Words<4>>(last_[i]));
    }
  }

 private:
  // The piece of the wave's first lane.
  CK_DEVICE u32 first_of(u32 i) const {
    const u32 index = wave_first_ + i * Threads;
    return (i + 1) * Threads > kTilePieces ? index % kTilePieces : index;
  }

  View view_;
  u32 wave_first_;
  Piece pieces_[kCopies];
  typename View::Cursor cursors_[kCopies][1];
  typename View::Load last_[kCopies];
};

}  // namespace ck_jit::device

// The feed of an operand that asynchronous copies bring to LDS.
#pragma once

#include "templates/gemm/tiled/feed.hpp"
#include "templates/tile/copier.hpp"
#include "templates/tile/transposed_tile.hpp"

namespace ck_jit::device {

template <class C, bool IsB, bool AlongK = Side<C, IsB>::kAlongK>
struct CopiedTile : LdsOf<C, IsB> {};

template <class C, bool IsB>
struct CopiedTile<C, IsB, false>
    : TransposedTile<Side<C, IsB>::kType, IsB ? C::kTileN : C::kTileM, C::kTileK> {};

template <class C, bool IsB, u32 Buffers>
class Feed<C, IsB, Buffers, true> : public Ring<LdsOf<C, IsB>, Buffers> {
  using Mover = Copier<OperandView<C, IsB>, CopiedTile<C, IsB>, Tiling<C>::kThreads>;

 public:
  static constexpr int kCopies = Mover::kCopies, kMoves = kCopies;

  CK_DEVICE Feed(const GemmOperands<C>& gemm, Side<C, IsB> side, u8* lds, Walk<C> walk)
      : Ring<LdsOf<C, IsB>, Buffers>(lds), copier_(gemm, side), walk_(walk) {}

  CK_DEVICE void load_first() {
    copier_.load_last(this->buffer(0), walk_.last);
    commit_copies();
  }

  CK_DEVICE void store_first() { copier_.store_last(this->buffer(0)); }

  CK_DEVICE void fill(u32 buffer) {
#pragma unroll
    for (int i = 0; i < kCopies; ++i)
      copy(this->buffer(buffer), walk_.begin + (buffer - 1) * C::kTileK, i);
  }

  template <int I>
  CK_DEVICE void move(u32 k) {
    copy(this->filling(), k + (Buffers - 2) * C::kTileK, I);
  }

  CK_DEVICE void read(Step<C>& into, typename Tiling<C>::Lane lane, u32 step, int i) const {
    using Mma = typename C::Mma;
    if constexpr (Side<C, IsB>::kAlongK) {
      into.read(this->reading(), lane, step, IsB ? i : Tiling<C>::Tile::kFragmentsN + i);
    } else {
      CopiedTile<C, IsB>::template read<Mma, IsB>(
          this->reading(), IsB ? lane.first_column() : lane.wave_m * (C::kTileM / C::kWavesM), step,
          i, IsB ? into.b.fragments : into.a.fragments);
    }
  }

  template <int Groups, int Copies>
  static CK_DEVICE void wait() {
    wait_for_copies<Groups, Copies>();
  }

 private:
  CK_DEVICE void copy(u8* tile, u32 k, int i) {
    copier_.copy(tile, walk_.at(k), k < walk_.last, i);
    if (i == kCopies - 1) commit_copies();
  }

  Mover copier_;
  Walk<C> walk_;
};

}  // namespace ck_jit::device

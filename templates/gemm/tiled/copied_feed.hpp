// The feed of an operand that asynchronous copies bring to LDS.
#pragma once

#include "templates/gemm/tiled/feed.hpp"
#include "templates/tile/copier.hpp"

namespace ck_jit::device {

template <class C, bool IsB, u32 Buffers>
class Feed<C, IsB, Buffers, true> : public Ring<LdsOf<C, IsB>, Buffers> {
  using Mover = Copier<OperandView<C, IsB>, LdsOf<C, IsB>, Tiling<C>::kThreads>;

 public:
  static constexpr int kCopies = Mover::kCopies, kMoves = kCopies;

  CK_DEVICE Feed(const GemmOperands<C>& gemm, Side<C, IsB> side, u8* lds, Walk<C::kTileK> walk)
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

  template <int Groups, int Copies>
  static CK_DEVICE void wait() {
    wait_for_copies<Groups, Copies>();
  }

 private:
  CK_DEVICE void copy(u8* tile, u32 k, int i) {
    copier_.copy(tile, k, k < walk_.last, i);
    if (i == kCopies - 1) commit_copies();
  }

  Mover copier_;
  Walk<C::kTileK> walk_;
};

}  // namespace ck_jit::device

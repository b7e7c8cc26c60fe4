// A feed brings an operand to the rolling loop.
#pragma once

#include "templates/gemm/tiled/tiling.hpp"

namespace ck_jit::device {

// An operand's buffers in LDS. One is read, and the one that was read before it is filled.
template <class Lds, u32 Buffers>
class Ring {
  static constexpr u32 kBytes = Lds::kEnd;

 public:
  static constexpr u32 kEnd = Buffers * kBytes;

  CK_DEVICE explicit Ring(u8* base) : base_(base) {}

  CK_DEVICE u8* buffer(u32 i) const { return base_ + i * kBytes; }
  CK_DEVICE u8* reading() const { return base_ + reading_; }
  CK_DEVICE u8* filling() const { return base_ + filling_; }

  CK_DEVICE void turn() {
    if constexpr (Buffers > 1) {
      filling_ = reading_;
      reading_ = reading_ + kBytes == kEnd ? 0 : reading_ + kBytes;
    }
  }

 private:
  u8* base_;
  u32 reading_ = 0, filling_ = kEnd - kBytes;
};

// A feed has kMoves moves, which refill one buffer: move<I>(k) is given the k of the tile after the
// one that read() takes fragments from. The first tile takes load_first() and store_first(), and
// between those a ring of copies starts to fill() each further buffer but its last.
template <class C, bool IsB, u32 Buffers = IsB ? C::kBuffersB : C::kBuffersA,
          bool Copies = IsB ? C::kCopiesB : C::kCopiesA>
class Feed;

template <class C, bool IsB>
using LdsOf = LdsTileFor<OperandView<C, IsB>, IsB ? C::Mma::kTypeB : C::Mma::kTypeA,
                         IsB ? C::kTileN : C::kTileM, C::kTileK>;

// Through registers, which hold one more tile.
template <class C, bool IsB, u32 Buffers>
class Feed<C, IsB, Buffers, false> : public Ring<LdsOf<C, IsB>, Buffers> {
  using Mover = Stager<OperandView<C, IsB>, LdsOf<C, IsB>, Tiling<C>::kThreads, true>;
  static_assert(Buffers <= 2);

 public:
  static constexpr int kCopies = 0, kMoves = Mover::kMoves;

  // A transposed piece is loaded only once all of it is stored, which leaves no time to spare.
  static constexpr bool may_trail(int move) {
    return Side<C, IsB>::kAlongK && Mover::is_load(move);
  }

  CK_DEVICE Feed(const GemmOperands<C>& gemm, Side<C, IsB> side, u8* lds, Walk<C> walk)
      : Ring<LdsOf<C, IsB>, Buffers>(lds), stager_(gemm, side, {lds}), walk_(walk) {}

  CK_DEVICE void load_first() { stager_.load_global_last(walk_.last); }

  CK_DEVICE void store_first() {
    stager_.store_lds();
    stager_.load_global(walk_.whole(walk_.begin));
  }

  template <int I>
  CK_DEVICE void move(u32 k) {
    stager_.aim(this->filling());
    stager_.template refill<I>(walk_.whole(k + C::kTileK));
  }

  CK_DEVICE void read(Step<C>& into, typename Tiling<C>::Lane lane, u32 step, int i) const {
    into.read(this->reading(), lane, step, IsB ? i : Tiling<C>::Tile::kFragmentsN + i);
  }

 private:
  Mover stager_;
  Walk<C> walk_;
};

}  // namespace ck_jit::device

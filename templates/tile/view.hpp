// A view is an operand in global memory, as a stager sees it: lines, each of which runs along k. It
// owns the addresses, the edges and the zero points. It is made from a View::Tensor, and the
// View::Origin of the workgroup's lines within that.
//
// A stager asks for pieces. A piece starts at piece.line() and piece.depth() within the tile, and
// takes Piece::kLoads loads of kVector elements. Load i starts at depth() + i, and runs along k if
// the view is kAlongK, or else across the lines.
#pragma once

#include "templates/tile/packed.hpp"

namespace ck_jit::device {

// What a view has unless it says otherwise. Each adds load(cursor, piece, i, k), for the tile at k.
template <Type T, bool AlongK, u32 Vector = 128 / kBits<T>>
struct ViewBase {
  static constexpr Type kType = T;
  static constexpr bool kAlongK = AlongK;  // k is contiguous in memory
  static constexpr u32 kVector = Vector;
  using Load = Packed<T, kVector>;

  // What is worked out once for each load, such as an offset.
  struct Cursor {};
  template <class Origin, class Pieces, class Cursors>
  CK_DEVICE void locate(Origin /*origin*/, const Pieces& /*pieces*/, Cursors& /*cursors*/) {}

  // What load() gives. If that is no Load, finish(raws, cursors, loads) converts a piece's when
  // they are stored, so that nothing waits for them earlier.
  using Raw = Load;
  static constexpr bool kFinishes = false;

  // Whether neighbouring lines lie closer in memory than neighbouring pieces along k.
  static constexpr bool kLanesAcrossLines = false;

  // Whether load_last(cursors, piece, k, loads) must take the tile that may cross the end of k. It
  // gives the k at which it read the piece.
  static constexpr bool kLoadsLastApart = false;

  // Whether load_factors(piece, k, factors) gives each of its lines Factors to apply, of a kind in
  // factors.hpp.
  static constexpr bool kHasFactors = false;
  struct Factors {
    static constexpr bool kIsExact = true;
  };

  static CK_DEVICE Load load_vector(Global address) {
    CK_TRACE(operand_read, address, sizeof(Load));
    return Load::load_whole(address);
  }
};

// A matrix of any size, stride and alignment, with zeros past its edges.
template <Type T, bool AlongK>
class PaddedView : public ViewBase<T, AlongK> {
  using Base = ViewBase<T, AlongK>;
  static_assert(kBits<T> >= 8);

 public:
  struct Tensor {
    Global address;
    i64 ld;
    u32 lines, depth;
  };
  using Origin = u32;  // the first line

  CK_DEVICE PaddedView(const Tensor& matrix, u32 first_line)
      : matrix_(matrix), first_line_(first_line) {}

  template <class Piece>
  CK_DEVICE typename Base::Load load(typename Base::Cursor /*cursor*/, Piece piece, u32 i,
                                     u32 tile_k) const {
    const u32 line = first_line_ + piece.line(), k = tile_k + piece.depth() + i;
    if (line >= matrix_.lines || k >= matrix_.depth) return {};
    const Global address =
        advance<T>(matrix_.address, AlongK ? line * matrix_.ld + k : k * matrix_.ld + line);
    const u32 count = smaller(AlongK ? matrix_.depth - k : matrix_.lines - line, Base::kVector);
    auto run = Base::Load::load_some(address, count);
#pragma unroll
    for (int word = 0; word < Base::Load::kWords; ++word) {
      const i32 bits = static_cast<i32>(count * kBits<T>) - 32 * word;
      run.words[word] &= bits >= 32 ? ~0U : ~(~0U << larger(bits, 0));
    }
    return run;
  }

 private:
  Tensor matrix_;
  u32 first_line_;
};

}  // namespace ck_jit::device

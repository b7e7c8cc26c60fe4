// Q, K, V and the gradient of the result, as stagers see them. No load is conditional: one that
// would pass an edge moves back to it.
#pragma once

#include "templates/attention/tokens.hpp"
#include "templates/tile/stager.hpp"

namespace ck_jit::device::attention {

// Kept keys are stored both along and across their lines. Only pieces that widen to one chunk miss
// each other's banks both ways.
template <class C, Type T, class Order>
using HeadViewBase = ViewBase<T, !Order::kIsTransposed,
                              128 / kBits<C::kKeepsKeys && Order::kIsTransposed ? C::kType : T>>;

// A panel of a tensor whose heads have Width elements. A stager's k is the panel's first column.
// `Order` gives the token at each place of a transposed panel.
template <class C, Type T, u32 Width, u32 PanelWidth, class Tokens, class Order, bool IsChunked,
          bool PadsWithZeros = false>
class HeadView : public HeadViewBase<C, T, Order> {
  using Base = HeadViewBase<C, T, Order>;
  static constexpr u32 kRun = run_length<C>(Width, Base::kVector), kBytes = kBits<T> / 8;

 public:
  using Tensor = Tokens;
  using Origin = i64;  // the bytes between a head's chunks, if it IsChunked

  Tokens tokens;

  CK_DEVICE HeadView(const Tokens& own, i64 chunk_stride) : tokens(own), chunk_(chunk_stride) {}

  template <class Piece>
  CK_DEVICE typename Base::Load load(typename Base::Cursor /*cursor*/, Piece piece, u32 i,
                                     u32 first_column) const {
    const Line line = tokens.line(Base::kAlongK ? piece.line() : Order::token(piece.depth() + i));
    u32 first = first_column + (Base::kAlongK ? piece.depth() : piece.line());
    // Else the offset of every short run would be kept in registers throughout the loop.
    if constexpr (kRun < Base::kVector) {
      CK_USED_FROM_HERE(first);
    }
    const bool is_inside = first_column + PanelWidth <= Width;
    return join_runs<T, kRun, Base::kVector>([&](u32 element) CK_INLINE {
      const u32 column = first + element;
      const Global at = address(line, is_inside ? column : smaller(column, Width - kRun));
      CK_TRACE(operand_read, at, kRun * kBytes);
      const auto run = Packed<T, kRun>::load_whole(at);
      return PadsWithZeros && !is_inside && column >= Width ? Packed<T, kRun>{} : run;
    });
  }

 private:
  CK_DEVICE Global address(Line line, u32 column) const {
    if (IsChunked) line.base += column / Base::kVector * chunk_, column %= Base::kVector;
    if (C::kGeneric) return line.base + column * tokens.tensor.column;
    return line.base + (line.offset + column * kBytes);
  }

  i64 chunk_;
};

struct AsStored {
  static constexpr bool kIsTransposed = false;

  static CK_DEVICE u32 token(u32 place) { return place; }
};

// A lane holds its weights in runs of From tokens, and reads LDS fastest in runs of To. So the
// tokens are put where it reads them.
template <u32 LaneGroups, u32 From, u32 To>
struct Transposed {
  static constexpr bool kIsTransposed = true;

  static CK_DEVICE u32 token(u32 place) {
    if (From == To) return place;
    const u32 group = place / To % LaneGroups, own = place / (To * LaneGroups) * To + place % To;
    return (own / From * LaneGroups + group) * From + own % From;
  }
};

// V in a split cache, whose tokens are contiguous. A run of them may hold unused slots.
template <class C>
class TokenRunView : public ViewBase<C::kKvType, true> {
  using Base = ViewBase<C::kKvType, true>;
  static constexpr u32 kRun = run_length<C>(C::kPageSize, Base::kVector);

 public:
  using Base::kType;
  using Tensor = OtherTokens<C>;
  using Origin = i64;

  Tensor tokens;

  CK_DEVICE TokenRunView(const Tensor& own, i64 /*unused*/) : tokens(own) {}

  template <class Piece>
  CK_DEVICE typename Base::Load load(typename Base::Cursor /*cursor*/, Piece piece, u32 /*i*/,
                                     u32 first_column) const {
    const Tile<C>& tile = tokens.tile;
    const u32 column = smaller(first_column + piece.line(), C::kValueDim - 1);
    auto whole = join_runs<kType, kRun>([&](u32 element) CK_INLINE {
      const Line line = tokens.unclamped_line(tile.readable(piece.depth() + element) / kRun * kRun);
      return Packed<kType, kRun>::load_whole(line.base + column * tokens.tensor.column +
                                             line.offset);
    });
    if (kRun > 1 && tile.high - tile.low != C::kTokens - 1) {
#pragma unroll
      for (u32 i = 0; i < Base::kVector; ++i) {
        const u32 token = piece.depth() + i, bit = i * kBits<kType>;
        const u32 bits = ~0U >> (32 - kBits<kType>) << bit % 32;
        if (tile.readable(token) != token) whole.words[bit / 32] &= ~bits;
      }
    }
    return whole;
  }
};

}  // namespace ck_jit::device::attention

// The view for any operand, layout and geometry: each run of a vector is a load of its own.
#pragma once

#include "templates/conv/operands.hpp"
#include "templates/gemm/tiled/operand_view.hpp"

namespace ck_jit::device::conv {

template <class C, bool IsB>
class GatheredView : public OperandViewBase<C, IsB> {
  using L = typename C::Layer;
  using G = Gathered<C, IsB>;

 public:
  using Load = typename OperandViewBase<C, IsB>::Load;
  static constexpr bool kFinishes = true;
  static constexpr bool kLanesAcrossLines =
      G::kAlongK && G::kRuns > 1 && L::kPass != Pass::weight_grad && !L::kChannelsLast;

  struct Cursor {
    typename G::Own lines[G::kAlongK ? 1 : G::kRuns];
  };
  struct Raw {
    typename G::Run runs[G::kRuns];
  };

  CK_DEVICE GatheredView(const GemmOperands<C>& gemm, const Side<C, IsB>& side)
      : operand_(params_of(gemm.p), {gemm.inner, gemm.outer}),
        base_(operand_.base() + operand_.line(side.first, 0).shared) {}

  template <class Piece, u32 Pieces>
  CK_DEVICE void locate(const Side<C, IsB>& side, const Piece (&pieces)[Pieces],
                        Cursor (&cursors)[Pieces][Piece::kLoads]) const {
#pragma unroll
    for (u32 n = 0; n < Pieces; ++n) {
      Cursor cursor;
#pragma unroll
      for (u32 run = 0; run < (G::kAlongK ? 1 : G::kRuns); ++run)
        cursor.lines[run] = operand_.line(side.first, pieces[n].line() + run * G::kRun).own;
#pragma unroll
      for (u32 i = 0; i < Piece::kLoads; ++i) cursors[n][i] = cursor;
    }
  }

  template <class Piece>
  CK_DEVICE Raw load(const Cursor& cursor, Piece piece, u32 i, u32 k) const {
    Raw raw;
#pragma unroll
    for (u32 run = 0; run < G::kRuns; ++run) {
      const auto [shared, own] =
          operand_.depth(k, piece.depth() + (G::kAlongK ? run * G::kRun : i));
      raw.runs[run] = G::load(operand_, base_ + shared, cursor.lines[G::kAlongK ? 0 : run], own);
    }
    return raw;
  }

  template <u32 Loads>
  static CK_DEVICE void finish(const Raw (&raws)[Loads], const Cursor* /*cursors*/, Load* loads) {
#pragma unroll
    for (u32 i = 0; i < Loads; ++i) {
      loads[i] = join_runs<G::kType, G::kRun>(
          [&](u32 element) CK_INLINE { return raws[i].runs[element / G::kRun]; });
    }
  }

  template <class Piece>
  CK_DEVICE void copy(u8* chunks, const Cursor& cursor, Piece piece, u32 k, bool wanted) const {
    const auto [shared, own] = operand_.depth(k, piece.depth());
    copy_or_zero(chunks, reinterpret_cast<Global>(base_ + shared),
                 static_cast<typename L::Offset>(cursor.lines[0].offset + own.offset),
                 wanted && operand_.exists(cursor.lines[0], own));
  }

 private:
  typename G::Operand operand_;
  u64 base_;
};

}  // namespace ck_jit::device::conv

// What the epilogue reads that holds for a whole row, column or tile: scales, a bias, scalars. A
// warp loads them ahead of the main loop, as each chunk of D would otherwise wait for its own.
#pragma once

#include "templates/gemm/hopper/multiply.hpp"

namespace ck_jit::device::hopper {

class Broadcasts {
 public:
  /// Lines past D's edges repeat the last whole pair.
  CK_DEVICE void load(const GemmOperands<C>& gemm, const Work& work, u32 warp, u32 lane) {
    const auto fetch = [&](Held& held, u32 row, u32 column) {
      Place<C, 2> place(gemm, min(work.row + row, gemm.p.m - 1),
                        min(work.column + column, gemm.p.n / 2 * 2 - 2));
      place.whole = true;
      held.fetch(gemm, place);
    };
#pragma unroll
    for (int i = 0; i < C::kBlocks * 2; ++i)
      fetch(by_row_[i], warp_line(warp, i / 2) + i % 2 * 8 + lane / 4, 0);
#pragma unroll
    for (int i = 0; i < kColumnSets; ++i) fetch(by_column_[i], 0, i * 64 + lane * 2);
  }

  /// Replaces what `epilogue` fetched of them, for this lane's run in the 8 columns from `column`
  /// on. The compiler drops the loads that this leaves unused.
  template <bool kReadsC>
  CK_DEVICE void fill(Epilogue<C, 2, kReadsC>& epilogue, int block, int row_half, int column,
                      u32 lane) const {
    const Held& row = by_row_[block * 2 + row_half];
    const Held& columns = by_column_[column / 64];
    const u32 holder = column % 64 / 2 + lane % 4;
    if (kLateAScale<C>)
      epilogue.a_scale = (C::kAScale.scaling == Scaling::channel ? row : whole()).a_scale;
#pragma unroll
    for (u32 half = 0; half < (kLateBScale<C> ? C::kHalves : 0); ++half) {
      epilogue.b_scale[half] = C::kBScale.scaling == Scaling::channel
                                   ? from_lane(holder, columns.b_scale[half])
                                   : whole().b_scale[half];
    }
    fill(epilogue.operands, whole().operands, row.operands, columns.operands, holder);
  }

 private:
  using Held = Epilogue<C, 2, false>;
  static constexpr int kColumnSets = ceil_div(kOutputColumns, 64);

  CK_DEVICE const Held& whole() const { return by_row_[0]; }

  template <class Elements>
  static CK_DEVICE Elements from_lane(u32 lane, Elements run) {
#pragma unroll
    for (int i = 0; i < Elements::kWords; ++i) run.words[i] = word_of_lane(lane, run.words[i]);
    return run;
  }

  template <int I>
  static CK_DEVICE void fill(EpilogueOperands<C, 2, I>& to, const EpilogueOperands<C, 2, I>& whole,
                             const EpilogueOperands<C, 2, I>& row,
                             const EpilogueOperands<C, 2, I>& columns, u32 holder) {
    if constexpr (I < C::kOperandCount) {
      constexpr Indexing kIndexing = C::kOperands[I].indexing;
      if constexpr (kIndexing == Indexing::scalar) to.run = whole.run;
      if constexpr (kIndexing == Indexing::by_row) to.run = row.run;
      if constexpr (kIndexing == Indexing::by_column) to.run = from_lane(holder, columns.run);
      fill(to.rest, whole.rest, row.rest, columns.rest, holder);
    }
  }

  Held by_row_[C::kBlocks * 2];  // of the thread's own rows
  Held by_column_[kColumnSets];  // lane l holds the pair at column 2 l of each 64
};

}  // namespace ck_jit::device::hopper

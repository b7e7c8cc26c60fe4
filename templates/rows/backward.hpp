// The backward pass of a row operation: dx, and the parts of the gradients of weight and bias.
#pragma once

#include "templates/rows/column_sums.hpp"
#include "templates/rows/epilogue.hpp"
#include "templates/rows/row.hpp"

namespace ck_jit::device::rows {

template <class C>
class Backward {
  using Real = typename C::Real;
  using Function = typename C::Function;
  using Total = typename Function::GradientTotal;

 public:
  static CK_DEVICE void run(const Params& p) {
    CK_LDS(lds, C::kLdsBytes);
    Row<C> row(p, lds);
    if (row.is_idle()) return;
    if constexpr (C::kSumsColumns) {
      take_many_rows(p, row, lds);
    } else {
      Inputs in = load(p, row);
      differentiate(p, row, in, [](u32, u32, Real, Real) CK_INLINE {});
    }
  }

  // A kernel of its own for the parts, where run() cannot hold a row's sums or has no workspace.
  // Its grid's z says which part.
  static CK_DEVICE void sum_columns(const Params& p) {
    constexpr u32 kAcross = C::kColumnLanes, kDown = C::kColumnThreads / kAcross;
    CK_LDS(lds, C::kColumnThreads * C::kWidth * sizeof(Real));
    const u32 first = block_index() * kAcross * C::kWidth;
    if (first >= column_count<C>(p)) return;
    const u32 column =
        smaller(first + thread_index() % kAcross * C::kWidth, column_count<C>(p) - C::kWidth);
    PacketSums<C> sums = {};
#pragma unroll 4
    for (u32 row = block_z() * kDown + thread_index() / kAcross; row < p.m;
         row += p.columns.parts * kDown) {
      const Function function = Function::saved(p, row);
      const Factors<C, C::kX, true> x(p.x.address, row * p.x.ld + column);
      const Factors<C, C::kY, true> dy(p.dy.address, row * p.dy.ld + column);
      unroll<C::kWidth>([&](u32 i) CK_INLINE { sums.add(i, function(x[i]), dy[i]); });
    }
    sums.template store<C::kColumnThreads, kAcross>(p, block_z(), first, lds);
  }

 private:
  struct Inputs {
    Chunk<C, C::kX> x;
    Chunk<C, C::kY> dy;
    Chunk<C, C::kResidual> residual;
    Function function;
  };

  static CK_DEVICE Inputs load(const Params& p, const Row<C>& row) {
    Inputs in = {row.template load<C::kX>(p.x),
                 row.template load<C::kY>(p.dy),
                 {},
                 Function::saved(p, row.index())};
    if constexpr (C::kHasResidual) in.residual = row.template load<C::kResidual>(p.residual);
    return in;
  }

  // Calls `visit(packet, element, y, dy)` for each element, where y is the normalised value.
  template <class Visit>
  static CK_DEVICE void differentiate(const Params& p, Row<C>& row, Inputs& in, Visit&& visit) {
    const auto reload = [&]() CK_INLINE { in = load(p, row); };
    const auto total = row.template reduce<Total>(0, reload, [&]() CK_INLINE {
      Total sums = {};
      unroll<C::kPackets>([&](u32 k) CK_INLINE {
        const auto weights = weights_at<C, true>(p, row.walk.place(k));
        if (!row.walk.holds(k) || !row.exists()) return;
        unroll<C::kWidth>([&](u32 i) CK_INLINE {
          if (i >= row.walk.width(k)) return;
          const Real y = in.function(in.x(k, i));
          sums.absorb(Function::terms(y, in.dy(k, i) * weights[i]));
          visit(k, i, y, in.dy(k, i));
        });
      });
      return sums;
    });
    if constexpr (C::kResident) in.x.keep_packed(p.zero), in.dy.keep_packed(p.zero);

    const Real inverse_length = 1 / static_cast<Real>(Row<C>::length(p));
    row.walk.pass(reload, [&]() CK_INLINE {
      Chunk<C, C::kDx> out;
      unroll<C::kPackets>([&](u32 k) CK_INLINE {
        const auto weights = weights_at<C, true>(p, row.walk.place(k));
        Real dx[C::kWidth];
        unroll<C::kWidth>([&](u32 i) CK_INLINE {
          dx[i] = in.function.gradient(in.function(in.x(k, i)), in.dy(k, i) * weights[i], total,
                                       inverse_length);
          if constexpr (C::kHasResidual) dx[i] += in.residual(k, i);
        });
        out.packets[k] = Packed<C::kDx, C::kWidth>::of(dx);
      });
      row.store(p.dx, out);
    });
  }

  // A thread keeps its columns from row to row, and so can keep their sums in registers.
  static CK_DEVICE void take_many_rows(const Params& p, Row<C>& row, u8* lds) {
    PacketSums<C> sums[C::kPackets] = {};
    Inputs in = load(p, row);
#pragma unroll 1
    while (!row.is_idle()) {
      Row<C> next = row;
      next.share.unit += p.blocks;
      Inputs ahead;
      if (C::kLoadsAhead && !next.is_idle()) ahead = load(p, next);
      differentiate(p, row, in,
                    [&](u32 k, u32 i, Real y, Real dy) CK_INLINE { sums[k].add(i, y, dy); });
      if (!C::kLoadsAhead && !next.is_idle()) ahead = load(p, next);
      row.share.unit = next.share.unit;
      in = ahead;
    }
    if (p.columns.parts == 0) return;
    unroll<C::kPackets>([&](u32 k) CK_INLINE {
      sums[k].template store<C::kThreads, C::kTeam>(p, block_index(), k * C::kTeam * C::kWidth,
                                                    lds);
    });
  }
};

}  // namespace ck_jit::device::rows

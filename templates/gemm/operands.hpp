// Where the operands of one product lie: its member of the batch, and its group of rows.
#pragma once

#include "templates/gemm/kinds.hpp"
#include "templates/gemm/params.hpp"
#include "templates/tile/packed.hpp"

namespace ck_jit::device {

// The first row of a group, kept within A and D whatever the offsets hold.
CK_DEVICE u32 group_boundary(const GemmParams& p, u32 index) {
  const i32 row = load_constant<i32>(p.group_offsets + 4 * index);
  return smaller<u32>(larger(row, 0), p.m);
}

// The last group for which `is_reached` holds, or the first.
template <u32 Groups, class Predicate>
CK_DEVICE u32 last_group(Predicate is_reached) {
  u32 low = 0;
  for (u32 high = Groups; high - low > 1;) {
    const u32 middle = (low + high) / 2;
    (is_reached(middle) ? low : high) = middle;
  }
  return low;
}

template <class C>
struct GemmOperands {
  const GemmParams& p;
  u32 member;  // counts through both levels of the batch
  u32 inner, outer;
  u32 group = 0;
  bool by_pointers = p.pointer_arrays != 0;
  bool multiplies = p.k != 0;

  CK_DEVICE GemmOperands(const GemmParams& params, u32 index)
      : p(params), member(index), inner(index % params.batch), outer(index / params.batch) {}

  CK_DEVICE u32 m() const { return C::kM == kDynamic ? p.m : C::kM; }
  CK_DEVICE u32 n() const { return C::kN == kDynamic ? p.n : C::kN; }
  // p.k itself is 0 whenever A and B must stay unread.
  CK_DEVICE u32 k() const { return C::kK == kDynamic ? p.k : C::kK; }

  CK_DEVICE u32 row_begin() const { return C::kGroups > 0 ? group_boundary(p, group) : 0; }
  CK_DEVICE u32 row_end() const { return C::kGroups > 0 ? group_boundary(p, group + 1) : m(); }

  // A slot is a row of tiles in the grid. Group g starts at slot row_begin() / Rows + g. That
  // leaves room for its tiles and ascends, so bisection finds a slot's group with no prefix sum.
  template <u32 Rows>
  CK_DEVICE u32 row_slots() const {
    return C::kGroups > 0 ? m() / Rows + C::kGroups : ceil_div(m(), Rows);
  }

  // Sets the group, and gives the slot's first row. A spare slot's is row_end() or more.
  template <u32 Rows>
  CK_DEVICE u32 enter_slot(u32 slot) {
    if constexpr (C::kGroups == 0) return slot * Rows;
    group = last_group<C::kGroups>(
        [&](u32 g) CK_INLINE { return group_boundary(p, g) / Rows + g <= slot; });
    const u32 first_slot = row_begin() / Rows + group;
    return slot < first_slot ? m() : row_begin() + (slot - first_slot) * Rows;
  }

  // Sets the group. False for a row that lies in none.
  CK_DEVICE bool enter_row(u32 row) {
    if constexpr (C::kGroups > 0) {
      group = last_group<C::kGroups>([&](u32 g) CK_INLINE { return group_boundary(p, g) <= row; });
    }
    return row_begin() <= row && row < row_end();
  }

  template <Type T>
  CK_DEVICE Global strided(const MatrixRef& ref) const {
    return advance<T>(reinterpret_cast<Global>(ref.address),
                      inner * ref.stride + outer * ref.outer_stride);
  }

  // A, B, C or D.
  template <Type T>
  CK_DEVICE Global matrix(const MatrixRef& ref) const {
    if (!by_pointers) return strided<T>(ref);
    return reinterpret_cast<Global>(load_constant<u64>(ref.address + 8ULL * member));
  }

  CK_DEVICE Global a() const { return matrix<C::kA.type>(p.a); }
  CK_DEVICE Global b() const {
    return advance<C::kB.type>(matrix<C::kB.type>(p.b), group * p.b_group_stride);
  }

  // The factors and the zero point of a row of A or a column of B, at a place along k.
  CK_DEVICE Global a_scale(u32 row, u32 k) const {
    return scale_at<false>(p.a_scale.address, row, k);
  }
  CK_DEVICE Global b_scale(u32 column, u32 k) const {
    return scale_at<true>(p.b_scale.address, column, k);
  }
  CK_DEVICE Global b_zero(u32 column, u32 k) const { return scale_at<true>(p.b_zero, column, k); }

  template <bool OfB>
  CK_DEVICE Global scale_at(u64 address, u32 channel, u32 k) const {
    constexpr ScaleKind kKind = OfB ? C::kBScale : C::kAScale;
    const ScaleRef& ref = OfB ? p.b_scale : p.a_scale;
    i64 index = group * ref.group_stride + inner * ref.stride + outer * ref.outer_stride;
    if constexpr (kKind.scaling == Scaling::channel) index += channel;
    if constexpr (kKind.scaling >= Scaling::group) {
      const u32 block = kKind.scaling == Scaling::block ? channel / kKind.size : channel;
      index += block * ref.channel_step + k / kKind.size * ref.k_step;
    }
    return advance<kKind.type>(reinterpret_cast<Global>(address), index);
  }
};

}  // namespace ck_jit::device

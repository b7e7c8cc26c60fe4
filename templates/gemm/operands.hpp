// Where the operands of one product lie: its member of the batch, and its group of rows.
#pragma once

#include "templates/gemm/kinds.hpp"
#include "templates/gemm/params.hpp"
#include "templates/tile/packed.hpp"

namespace ck_jit::device {

// Where a group starts, kept within the matrices whatever the offsets hold.
CK_DEVICE u32 group_boundary(const GemmParams& p, u32 index, u32 extent) {
  const i32 start = load_constant<i32>(p.group_offsets + 4 * index);
  return smaller<u32>(larger(start, 0), extent);
}
CK_DEVICE u32 group_boundary(const GemmParams& p, u32 index) {
  return group_boundary(p, index, p.m);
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

template <class T>
CK_DEVICE void load_now([[maybe_unused]] T value) {
  CK_IN_SCALAR(value);
}

template <class... Values>
CK_DEVICE void load_together(Values... values) {
  (load_now(values), ...);
}

// Loads all the arguments that a kernel needs before its first tile, for one wait. The compiler
// would load each in the branch that first uses it. Unneeded neighbours are here too, as a wide
// load brings them along, and reusing their registers would take another wait.
template <class C>
CK_DEVICE void load_arguments(const GemmParams& p) {
  const auto of = [](bool needed, auto value) CK_INLINE { return needed ? value : 0; };
  constexpr bool kA = C::kAScale.scaling >= Scaling::group;
  constexpr bool kB = C::kBScale.scaling >= Scaling::group || C::kBScale.zero_points;
  const ScaleRef &a = p.a_scale, &b = p.b_scale;
  load_together(p.a.address, p.a.ld, p.a.stride, p.a.outer_stride, p.b.address, p.b.ld, p.b.stride,
                p.b.outer_stride, p.m, p.n, p.k, p.declared_k, p.batch, p.outer_batch,
                p.pointer_arrays, p.chiplets, p.first_tile, p.first_member, p.splits, p.k_per_split,
                p.whole_tiles, p.split_tiles, of(C::kGroups > 0, p.group_offsets),
                of(C::kGroups > 0, p.b_group_stride), of(kA, a.address), of(kA, a.channel_step),
                of(kA, a.k_step), of(kA, a.stride), of(kA, a.outer_stride), of(kB, b.address),
                of(kB, b.channel_step), of(kB, b.k_step), of(kB, b.stride), of(kB, b.outer_stride),
                of(C::kBScale.zero_points, p.b_zero));
}

// An implicit GEMM defines this: its k, which may differ between the outer members.
template <class C>
CK_DEVICE u32 implicit_depth(const GemmParams& p, u32 outer);

template <class C>
struct GemmOperands {
  const GemmParams& p;
  u32 member;  // counts through both levels of the batch
  u32 inner, outer;
  u32 group = 0;
  u32 group_depth = 0;   // where groups divide k, and each is a member of the batch
  mutable u32 amax = 0;  // the bits of the largest that this thread's epilogues have seen
  bool by_pointers = p.pointer_arrays != 0;
  bool multiplies = p.k != 0;
  Global a_start = strided<C::kA.type>(p.a), b_start = strided<C::kB.type>(p.b);

  CK_DEVICE GemmOperands(const GemmParams& params, u32 index)
      : p(params), member(index), inner(index % params.batch), outer(index / params.batch) {
    if (by_pointers && multiplies) a_start = pointed_at(p.a), b_start = pointed_at(p.b);
    if constexpr (C::kGroupsDepth) {
      const u32 begin = group_boundary(p, inner, p.k);
      group_depth = larger(group_boundary(p, inner + 1, p.k), begin) - begin;
      a_start = advance<C::kA.type>(a_start, begin * (C::kA.row_major ? 1 : p.a.ld));
      b_start = advance<C::kB.type>(b_start, begin * (C::kB.row_major ? p.b.ld : 1));
    }
  }

  CK_DEVICE u32 m() const { return C::kM == kDynamic ? p.m : C::kM; }
  CK_DEVICE u32 n() const { return C::kN == kDynamic ? p.n : C::kN; }
  // p.k itself is 0 whenever A and B must stay unread.
  CK_DEVICE u32 k() const {
    if constexpr (C::kIsImplicit) return implicit_depth<C>(p, outer);
    if constexpr (C::kGroupsDepth) return group_depth;
    return C::kK == kDynamic ? p.k : C::kK;
  }

  CK_DEVICE u32 row_begin() const { return C::kGroups > 0 ? group_boundary(p, group) : 0; }
  CK_DEVICE u32 row_end() const { return C::kGroups > 0 ? group_boundary(p, group + 1) : m(); }

  template <u32 Rows>
  CK_DEVICE u32 row_slots() const {
    return C::kGroups > 0 ? slots_before(m(), C::kGroups, Rows) : ceil_div(m(), Rows);
  }

  // Sets the group, and gives the slot's first row. A spare slot's is row_end() or more.
  template <u32 Rows>
  CK_DEVICE u32 enter_slot(u32 slot) {
    if constexpr (C::kGroups == 0) return slot * Rows;
    group = last_group<C::kGroups>(
        [&](u32 g) CK_INLINE { return slots_before(group_boundary(p, g), g, Rows) <= slot; });
    const u32 first_slot = slots_before(row_begin(), group, Rows);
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
    if constexpr (C::kScatters)
      return reinterpret_cast<Global>(ref.address);  // Place does the rest
    return advance<T>(reinterpret_cast<Global>(ref.address),
                      inner * ref.stride + outer * ref.outer_stride);
  }

  CK_DEVICE Global pointed_at(const MatrixRef& ref) const {
    return reinterpret_cast<Global>(load_constant<u64>(ref.address + 8ULL * member));
  }

  // C or D.
  template <Type T>
  CK_DEVICE Global matrix(const MatrixRef& ref) const {
    return by_pointers ? pointed_at(ref) : strided<T>(ref);
  }

  CK_DEVICE u32 source_row(u32 row) const {
    return C::kGathersRows ? load<u32>(reinterpret_cast<Global>(p.row_sources + 4 * u64{row}))
                           : row;
  }

  CK_DEVICE Global a() const { return a_start; }
  CK_DEVICE Global b() const { return advance<C::kB.type>(b_start, group * p.b_group_stride); }

  // The factors and the zero point of a row of A or a column of B, at a place along k.
  CK_DEVICE Global a_scale(u32 row, u32 k) const {
    return scale_at<false>(p.a_scale.address, row, k);
  }
  CK_DEVICE Global b_scale(u32 column, u32 k) const {
    return scale_at<true>(p.b_scale.address, column, k);
  }
  template <bool OfB>
  CK_DEVICE Global scale(u32 channel, u32 k) const {
    return OfB ? b_scale(channel, k) : a_scale(channel, k);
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

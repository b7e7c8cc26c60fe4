// The gradients of weight and bias. Each workgroup leaves one part of every column's sum, and a
// second kernel adds the parts in a fixed order.
#pragma once

#include "templates/rows/split.hpp"
#include "templates/rows/totals.hpp"

namespace ck_jit::device::rows {

// Index the two gradients, and are the order of a norm's GradientTotal too.
constexpr u32 kOfWeight = 0, kOfBias = 1;

template <class C>
constexpr bool has_gradient(u32 which) {
  return which == kOfWeight ? C::kHasWeight : C::kHasBias;
}

template <class C>
CK_DEVICE u32 column_count(const Params& p) {
  return C::kColumns == kDynamic ? p.n : C::kColumns;
}

template <class C>
CK_DEVICE void store_gradient(const Params& p, u32 which, u32 column, typename C::Real sum) {
  if (which == kOfWeight && p.dweight != 0) store_value<C::kWeight>(p.dweight, column, sum);
  if (which == kOfBias && p.dbias != 0) store_value<C::kBias>(p.dbias, column, sum);
}

template <class C>
CK_DEVICE i64 part_index(const Params& p, u32 part, u32 which, u32 column) {
  return (2 * i64{part} + which) * column_count<C>(p) + column;
}

template <class C, class Real>
CK_DEVICE void store_part(const Params& p, u32 part, u32 which, u32 column, Real sum) {
  if (p.columns.parts == 1) return store_gradient<C>(p, which, column, sum);
  store_value<kTypeOf<Real>>(p.columns.address, part_index<C>(p, part, which, column), sum);
}

// The threads form rows of `Across`, and each holds `Width` neighbouring columns. Calls
// `use(column, sum)` once for each column, with its sum over those rows.
template <u32 Threads, u32 Across, u32 Width, class Real, class Use>
CK_DEVICE void sum_down(const Sums<Real, Width>& own, u8* lds, Use&& use) {
  constexpr u32 kColumns = Across * Width;
  reinterpret_cast<Sums<Real, Width>*>(lds)[thread_index()] = own;
  sync_block();
  for (u32 column = thread_index(); column < kColumns; column += Threads) {
    Real sum = 0;
#pragma unroll 8
    for (u32 row = 0; row < Threads / Across; ++row) {
      sum += reinterpret_cast<const Real*>(lds)[row * kColumns + column];
    }
    use(column, sum);
  }
  sync_block();
}

// What a thread has summed for the columns of one packet.
template <class C>
struct PacketSums {
  using Real = typename C::Real;

  Sums<Real, C::kWidth> of[2];

  // `y` is the normalised value.
  CK_DEVICE void add(u32 i, Real y, Real dy) {
    of[kOfWeight][i] = multiply_add(dy, y, of[kOfWeight][i]);
    of[kOfBias][i] += dy;
  }

  // Stores the workgroup's sums for the `Across` packets from column `first` on.
  template <u32 Threads, u32 Across>
  CK_DEVICE void store(const Params& p, u32 part, u32 first, u8* lds) const {
    unroll<2>([&](u32 which) CK_INLINE {
      if (!has_gradient<C>(which)) return;
      sum_down<Threads, Across>(of[which], lds, [&](u32 column, Real sum) CK_INLINE {
        if (first + column < column_count<C>(p)) store_part<C>(p, part, which, first + column, sum);
      });
    });
  }
};

// The second kernel. Its grid's z says which gradient. With no parts it stores zeros.
template <class C>
CK_DEVICE void finish_columns(const Params& p) {
  using Real = typename C::Real;
  CK_LDS(lds, kFinishThreads * sizeof(Real));
  const u32 first = block_index() * kFinishColumns, which = C::kHasWeight ? block_z() : kOfBias;
  if (first >= column_count<C>(p)) return;
  const u32 own = smaller(first + thread_index() % kFinishColumns, column_count<C>(p) - 1);
  Sums<Real, 1> sum = {};
#pragma unroll 8
  for (u32 part = thread_index() / kFinishColumns; part < p.columns.parts;
       part += kFinishThreads / kFinishColumns) {
    sum[0] +=
        load_value<kTypeOf<Real>, Real>(p.columns.address, part_index<C>(p, part, which, own));
  }
  sum_down<kFinishThreads, kFinishColumns>(sum, lds, [&](u32 column, Real total) CK_INLINE {
    if (first + column < column_count<C>(p)) store_gradient<C>(p, which, first + column, total);
  });
}

}  // namespace ck_jit::device::rows

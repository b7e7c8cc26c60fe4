// The row that a team of threads works on. Short rows share a workgroup, and even a wave. If a row
// is `kResident`, one chunk holds it, and it is read once however many passes there are.
#pragma once

#include "templates/rows/split.hpp"
#include "templates/rows/walk.hpp"

namespace ck_jit::device::rows {

template <class C>
class Row {
 public:
  static constexpr u32 kTeams = C::kThreads / C::kTeam;

  using Elements = Walk<C, C::kTeam, C::kWidth, C::kResident>;

  Share<C, 1, !C::kResident> share;
  Elements walk;

  CK_DEVICE Row(const Params& p, u8* lds)
      : share(p.split), walk(walk_of(p, share.slice)), p_(p), lds_(lds) {}

  static CK_DEVICE u32 length(const Params& p) { return C::kN == kDynamic ? p.n : C::kN; }
  static CK_DEVICE u32 lane() { return thread_index() % C::kTeam; }

  // Of the whole workgroup.
  CK_DEVICE bool is_idle() const { return share.unit >= ceil_div(p_.m, kTeams); }
  // A team past the last row reads that one again, to keep in step, and writes nothing.
  CK_DEVICE bool exists() const { return kTeams == 1 || own_index() < p_.m; }
  CK_DEVICE u32 index() const { return smaller(own_index(), p_.m - 1); }
  // True for one of the threads that write the row.
  CK_DEVICE bool leads() const { return exists() && lane() == 0 && share.slice == 0; }

  template <Type T>
  CK_DEVICE Chunk<C, T> load(const RowsRef& rows) const {
    return walk.template load<T>(row_of<T>(rows, index()));
  }

  template <Type T>
  CK_DEVICE void store(const RowsRef& rows, const Chunk<C, T>& chunk) const {
    if (exists()) walk.store(row_of<T>(rows, index()), chunk);
  }

  // The row's total, from `of_chunk()` of each chunk.
  template <class Total, class Load, class OfChunk>
  CK_DEVICE Total reduce(u32 pass, Load&& load, OfChunk&& of_chunk) {
    if constexpr (C::kResident) {
      Total total = of_chunk();
      total.template merge<C::kTeam>(lds_);
      return total;
    } else {
      auto* const shared = reinterpret_cast<Total*>(lds_ + C::kLdsBytes - kSlotBytes);
      const auto measure = [&](bool /*is_own*/) CK_INLINE {
        Total total = Total::none();
        walk.pass(load, [&]() CK_INLINE { total.absorb(of_chunk()); });
        total.template merge<C::kTeam>(lds_);
        if (lane() == 0) *shared = total;
        sync_block();
      };
      share.reduce(pass, shared, lds_, measure,
                   [&](u32 slice) CK_INLINE { walk = walk_of(p_, slice), load(); });
      return *shared;
    }
  }

 private:
  CK_DEVICE Elements walk_of(const Params& p, u32 slice) const {
    return {lane(), share.begin(slice), share.end(slice, length(p)), skew(p)};
  }

  CK_DEVICE u32 own_index() const { return share.unit * kTeams + thread_index() / C::kTeam; }

  // Packets follow the addresses of x.
  CK_DEVICE u32 skew(const Params& p) const {
    const Global first = row_of<C::kX>(p.x, smaller(own_index(), p.m - 1));
    return reinterpret_cast<u64>(first) / (kBits<C::kX> / 8) % C::kWidth;
  }

  const Params& p_;
  u8* lds_;
};

}  // namespace ck_jit::device::rows

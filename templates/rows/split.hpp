// Shares long rows among workgroups, within one launch.
//
// A workgroup makes every pass over one slice, and so finds it again in its registers or the cache.
// Between passes the slices' totals meet in a mailbox, and are added in a fixed order.
//
// Nothing promises that a row's workgroups run together. One that has waited too long adopts the
// slices that have posted nothing, and gets the very bits that their owners would.
#pragma once

#include "templates/rows/chunk.hpp"
#include "templates/tile/grid.hpp"
#include "templates/tile/reduce.hpp"

namespace ck_jit::device::rows {

// A word of the mailbox holds this until it is written. So each word is its own flag, and nothing
// needs a fence, which on AMD's chiplets would write back the whole cache.
constexpr u32 kUnwritten = ~0U;

CK_DEVICE void clear_mailbox(const Params& p) {
  const u32 slot = block_index() * kClearThreads + thread_index();
  if (slot >= p.split.slots) return;
  const Words<4> unwritten = {kUnwritten, kUnwritten, kUnwritten, kUnwritten};
  unroll<kSlotBytes / 16>([&](u32 i) CK_INLINE {
    store(reinterpret_cast<Global>(p.split.mailbox) + slot * kSlotBytes + 16 * i, unwritten);
  });
}

// The most threads of one wave that each of so many jobs can have at once.
constexpr u32 team_size(u32 threads, u32 jobs) {
  u32 team = 1;
  while (team < kWaveSize && 2 * team * jobs <= threads) team *= 2;
  return team;
}

// The totals of one pass over one unit. Each cell has a slot for each slice, and one for their sum.
template <class C, class Total, u32 Cells>
class Mailbox {
  // The threads that add up a cell.
  static constexpr u32 kTeam = Cells == 1 ? C::kThreads : team_size(C::kThreads, Cells);

 public:
  static constexpr u32 kForever = ~0U;

  // `totals` has a cell's in LDS, and `lds` is free for reductions.
  CK_DEVICE Mailbox(const Split& split, u32 index, Total* totals, u8* lds)
      : first_(reinterpret_cast<Global>(split.mailbox) +
               index * Cells * (split.slices + 1) * kSlotBytes),
        slices_(split.slices),
        totals_(totals),
        lds_(lds) {}

  // Once a slice has posted, its owner may overwrite it. So what an adopter has read is only sure
  // while the slot is still empty.
  CK_DEVICE void post(u32 slice, bool is_adopted) const {
#pragma unroll 1
    for (u32 cell = thread_index(); cell < Cells; cell += C::kThreads) {
      Total posted;
      if (!is_adopted || !read(slot(cell, slice), posted)) write(slot(cell, slice), totals_[cell]);
    }
    sync_block();
  }

  CK_DEVICE void post_sums() const { post(slices_, false); }

  // These two fill `totals` with the sums of all slices, or give false after so many polls.

  CK_DEVICE bool add_up(u32 polls) const {
    constexpr u32 kAtOnce = 4;
    const u32 lane = thread_index() % kTeam;
#pragma unroll 1
    for (u32 first_cell = 0; first_cell < Cells; first_cell += C::kThreads / kTeam) {
      const u32 cell = first_cell + thread_index() / kTeam, count = cell < Cells ? slices_ : 0;
      Total total = Total::none();
#pragma unroll 1
      for (u32 first = lane; first < count; first += kAtOnce * kTeam) {
        Total parts[kAtOnce];
        poll(polls, [&]() CK_INLINE {
          bool written = true;
          // The compiler would merge a loop here with the one that waits, and not unroll it.
          for_each_index<0, kAtOnce>([&](auto i) CK_INLINE {
            const u32 slice = first + i.value * kTeam;
            if (slice < count) written &= read(slot(cell, slice), parts[i.value]);
          });
          return written;
        });
        unroll<kAtOnce>([&](u32 i) CK_INLINE {
          if (first + i * kTeam < count) total.absorb(parts[i]);
        });
      }
      total.template merge<kTeam>(lds_);
      if (lane == 0 && cell < Cells) totals_[cell] = total;
    }
    return none_gave_up(polls);
  }

  CK_DEVICE bool await_sums(u32 polls) const {
#pragma unroll 1
    for (u32 cell = thread_index(); cell < Cells; cell += C::kThreads) {
      Total total;
      poll(polls, [&]() CK_INLINE { return read(slot(cell, slices_), total); });
      totals_[cell] = total;
    }
    return none_gave_up(polls);
  }

  // A slice that has not posted and that no other has adopted, or else the count of slices.
  CK_DEVICE u32 adopt() const {
    const Global adopted = slot(0, slices_) + kSlotBytes - 4;
    u32 slice = 0;
    if (thread_index() == 0) {
      do {
        slice = smaller(atomic_add(adopted, 1U) - kUnwritten, slices_);
      } while (slice < slices_ && atomic_load<u32>(slot(0, slice)) != kUnwritten);
    }
    return broadcast(block_reduce<Max, C::kThreads>(slice, lds_));
  }

 private:
  struct Parts {
    static_assert(sizeof(Total) < kSlotBytes);
    u32 words[sizeof(Total) / 4];
  };

  template <class IsThere>
  static CK_DEVICE void poll(u32& polls, IsThere&& is_there) {
    while (!is_there() && polls != 0) polls -= polls == kForever ? 0 : 1;
  }

  CK_DEVICE bool none_gave_up(u32 polls) const {
    sync_block();
    return broadcast(block_reduce<Max, C::kThreads>(polls == 0 ? 1U : 0U, lds_)) == 0;
  }

  CK_DEVICE Global slot(u32 cell, u32 slice) const {
    return first_ + (cell * (slices_ + 1) + slice) * kSlotBytes;
  }

  // A word that is kUnwritten by chance is a NaN, and stays one, or a double's last 32 bits.
  static CK_DEVICE void write(Global slot, const Total& total) {
    const auto parts = bit_cast<Parts>(total);
    unroll<sizeof(Total) / 4>([&](u32 i) CK_INLINE {
      atomic_store(slot + 4 * i, smaller(parts.words[i], kUnwritten - 1));
    });
  }

  static CK_DEVICE bool read(Global slot, Total& total) {
    Parts parts;
    bool written = true;
    for_each_index<0, sizeof(Total) / 4>([&](auto i) CK_INLINE {
      parts.words[i.value] = atomic_load<u32>(slot + 4 * i.value);
      written &= parts.words[i.value] != kUnwritten;
    });
    total = bit_cast<Total>(parts);
    return written;
  }

  Global first_;
  u32 slices_;
  Total* totals_;
  u8* lds_;
};

// A workgroup's share of a launch. A unit is what is sliced: a row, or `Cells` groups that lie
// together. Every pass but the last leaves a total for each cell.
template <class C, u32 Cells, bool MaySplit>
class Share {
  static constexpr u32 kFewTotals = 64;

 public:
  u32 unit = block_index(), slice = 0;

  CK_DEVICE explicit Share(const Split& split) : split_(split) {
    if (is_split()) slice = unit % split.slices, unit /= split.slices;
  }

  CK_DEVICE u32 begin(u32 of_slice) const { return MaySplit ? of_slice * split_.slice_length : 0; }
  CK_DEVICE u32 end(u32 of_slice, u32 length) const {
    return MaySplit ? smaller(begin(of_slice) + split_.slice_length, length) : length;
  }

  // Leaves the unit's totals in LDS. `measure(is_own)` makes the pass over the slice at hand, and
  // leaves that slice's there, behind a barrier. `seek(slice)` starts on another.
  template <class Total, class Measure, class Seek>
  CK_DEVICE void reduce(u32 pass, Total* totals, u8* lds, Measure&& measure, Seek&& seek) const {
    const Mailbox<C, Total, Cells> mailbox(split_, unit * (C::kPasses - 1) + pass, totals, lds);
    // Where there are many totals, one workgroup adds them for all.
    const bool all_add = split_.slices * Cells <= kFewTotals;
    bool adds = all_add || slice == split_.slices - 1;
    u32 at = slice, polls = split_.patience;
#pragma unroll 1
    while (true) {
      if (at < split_.slices) {
        measure(at == slice);
        if (!is_split()) return;
        mailbox.post(at, at != slice);
      }
      if (at == slice || at == split_.slices) {
        if (adds ? mailbox.add_up(polls) : mailbox.await_sums(polls)) break;
        adds = true, polls = mailbox.kForever;
      }
      at = mailbox.adopt();
      seek(at < split_.slices ? at : slice);
    }
    if (adds && !all_add) mailbox.post_sums();
  }

 private:
  CK_DEVICE bool is_split() const { return MaySplit && split_.slices > 1; }

  const Split& split_;
};

}  // namespace ck_jit::device::rows

// Shares long rows among workgroups, within one launch.
//
// A workgroup draws a ticket, which names one pass over one slice. Each pass trails the one before
// by a little more than a row, so it finds its slice in the cache. The slices' totals meet in a
// mailbox, where the workgroup of the last slice adds them in a fixed order. A workgroup waits only
// for those with earlier tickets, which are running or done, so any number of them may fit the
// card.
#pragma once

#include "templates/rows/chunk.hpp"

namespace ck_jit::device::rows {

CK_DEVICE u32 block_index() { return block_y() * kGridWidth + block_x(); }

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

// A workgroup's share of a launch. A unit is what is sliced: a row, or `Cells` groups that lie
// together. Every pass but the last leaves a total for each cell.
template <u32 Passes, u32 Cells, bool MaySplit>
class Share {
 public:
  u32 unit = block_index(), slice = 0;

  CK_DEVICE Share(const Split& split, u8* lds) : split_(split) {
    if (!is_split()) return;
    u32 ticket = block_index();
    if constexpr (Passes > 1) ticket = draw_ticket(lds);
    pass_ = ticket % Passes;
    // Before a pass begins, this wraps around to a unit that does not exist.
    const u32 work = ticket / Passes - pass_ * split.lag;
    unit = work / split.slices, slice = work % split.slices;
  }

  CK_DEVICE bool is_split() const { return MaySplit && split_.slices > 1; }
  // Whether other workgroups make this pass for this one.
  CK_DEVICE bool follows(u32 pass) const { return is_split() && pass_ > pass; }
  CK_DEVICE bool has_last_slice() const { return slice == split_.slices - 1; }

  CK_DEVICE u32 begin() const { return MaySplit ? slice * split_.slice_length : 0; }
  CK_DEVICE u32 end(u32 length) const {
    return MaySplit ? smaller(begin() + split_.slice_length, length) : length;
  }

  // Posts this slice's total. One thread calls it.
  template <class Total>
  CK_DEVICE void post(u32 cell, const Total& total) const {
    write(slot(pass_, cell, slice), total);
  }

  // Adds the totals of all slices and posts that. Teams call it, after a barrier that follows
  // post().
  template <class Total, u32 Team>
  CK_DEVICE void gather(u32 cell, u8* lds) const {
    constexpr u32 kAtOnce = 4;
    const u32 lane = thread_index() % Team;
    Total total = Total::none();
#pragma unroll 1
    for (u32 first = lane; first < split_.slices; first += kAtOnce * Team) {
      Total parts[kAtOnce];
      for (bool written = false; !written;) {
        written = true;
        // The compiler would merge a loop here with the one that waits, and not unroll it.
        for_each_index<0, kAtOnce>([&](auto i) CK_INLINE {
          const u32 from = smaller(first + i.value * Team, split_.slices - 1);
          written &= read(slot(pass_, cell, from), parts[i.value]);
        });
      }
      unroll<kAtOnce>([&](u32 i) CK_INLINE {
        if (first + i * Team < split_.slices) total.absorb(parts[i]);
      });
    }
    total.template merge<Team>(lds);
    if (lane == 0) write(slot(pass_, cell, split_.slices), total);
  }

  // Waits for what gather() posted in an earlier pass.
  template <class Total>
  CK_DEVICE Total await(u32 pass, u32 cell) const {
    Total total;
    while (!read(slot(pass, cell, split_.slices), total)) {
    }
    return total;
  }

 private:
  template <class Total>
  struct WordsOf {
    static_assert(sizeof(Total) <= kSlotBytes);
    u32 words[sizeof(Total) / 4];
  };

  CK_DEVICE u32 draw_ticket(u8* lds) const {
    u32& shared = *reinterpret_cast<u32*>(lds);
    if (thread_index() == 0) {
      shared = atomic_add(reinterpret_cast<Global>(split_.mailbox), 1U) - kUnwritten;
    }
    sync_block();
    const u32 ticket = broadcast(shared);
    sync_block();
    return ticket;
  }

  // After a cell's slices comes the slot of their total.
  CK_DEVICE Global slot(u32 pass, u32 cell, u32 of_slice) const {
    const u32 index =
        ((unit * (Passes - 1) + pass) * Cells + cell) * (split_.slices + 1) + of_slice;
    return reinterpret_cast<Global>(split_.mailbox) + (1 + index) * kSlotBytes;
  }

  // A word that is kUnwritten by chance is a NaN, and stays one, or a double's last 32 bits.
  template <class Total>
  static CK_DEVICE void write(Global slot, const Total& total) {
    const auto parts = bit_cast<WordsOf<Total>>(total);
    unroll<sizeof(Total) / 4>([&](u32 i) CK_INLINE {
      atomic_store(slot + 4 * i, smaller(parts.words[i], kUnwritten - 1));
    });
  }

  template <class Total>
  static CK_DEVICE bool read(Global slot, Total& total) {
    WordsOf<Total> parts;
    bool written = true;
    for_each_index<0, sizeof(Total) / 4>([&](auto i) CK_INLINE {
      parts.words[i.value] = atomic_load<u32>(slot + 4 * i.value);
      written &= parts.words[i.value] != kUnwritten;
    });
    total = bit_cast<Total>(parts);
    return written;
  }

  const Split& split_;
  u32 pass_ = 0;
};

}  // namespace ck_jit::device::rows

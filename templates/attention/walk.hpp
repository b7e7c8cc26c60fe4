// The tiles of the other side that a workgroup meets: those that its window and the mask leave.
#pragma once

#include "templates/attention/leaves.hpp"
#include "templates/attention/ranges.hpp"
#include "templates/tile/reduce.hpp"

namespace ck_jit::device::attention {

template <class C>
struct Tile {
  static constexpr bool kIsOnePage = C::kPageSize % C::kTokens == 0;

  bool exists;
  bool is_whole;  // none of its scores is hidden
  u32 first, head;
  // The tokens that may be read, counted from `first`. Unused slots of a cache may hold NaN, which
  // a weight of 0 would not cancel, so the nearest of these is read in their place.
  u32 low, high;
  u32 page;  // if it has several, lane n has the nth

  CK_DEVICE u32 readable(u32 token) const { return clamp(token, low, high); }
};

template <class C>
class Walk {
  static constexpr u32 kTokens = C::kTokens;
  // An operand's gradient has zeros to be written where the mask hides it.
  static constexpr bool kVisitsAll = C::kOwnsKeys && C::kHasGradient;
  // A score such as ALiBi grows towards the last keys, and would raise the top with every tile.
  static constexpr bool kDescends = !C::kBackward && C::kHasScore && !C::kHasMask;

 public:
  CK_DEVICE Walk(const Params& p, const Block<C>& block)
      : p_(p), block_(block), own_{block.token(0).index, block.token(C::kRows).index + 1} {
    const Span of_first = block.window(own_.begin), of_last = block.window(own_.end - 1);
    seen_ = {of_first.begin, of_last.end};
    if (C::kOwnsKeys && own_.begin >= block.sequence.kv_len) seen_ = {};
    if (kVisitsAll) seen_ = {0, block.sequence.q_len};
    seen_by_all_ = {of_last.begin, of_first.end};

    const u32 first = seen_.begin / kTokens;
    const u32 count = seen_.size() == 0 ? 0 : ceil_div(seen_.end, kTokens) - first;
    const u32 share = p.by_splits.quotient(count + p.splits - 1);
    left_ = {first + block.split * share, first + smaller((block.split + 1) * share, count)};
  }

  CK_DEVICE bool is_empty() const { return left_.begin >= left_.end; }

  // Past the end it gives tiles that do not exist, but can be loaded.
  CK_DEVICE Tile<C> next() {
    if constexpr (C::kHasMask) {
      if (member_ == 0) skip_hidden();
    }
    Tile<C> tile;
    tile.exists = !is_empty();
    tile.first =
        (kDescends ? larger(left_.begin + 1, left_.end) - 1 : smaller(left_.begin, left_.end - 1)) *
        kTokens;
    tile.head = C::kOwnsKeys ? block_.kv_head * p_.group + member_ : block_.kv_head;
    tile.is_whole = mask_shows_all_ && tile.first >= seen_by_all_.begin &&
                    tile.first + kTokens <= seen_by_all_.end;
    tile.low = larger(static_cast<i32>(seen_.begin - tile.first), 0);
    tile.high = tile.exists ? smaller(seen_.end - tile.first, kTokens) - 1 : tile.low;
    tile.page = page_of(tile);
    // Keys meet each tile of queries once for each head.
    member_ = C::kOwnsKeys && member_ + 1 < p_.group ? member_ + 1 : 0;
    if (kDescends) left_.end -= tile.exists ? 1 : 0;
    if (!kDescends && member_ == 0) ++left_.begin;
    return tile;
  }

 private:
  CK_DEVICE u32 page_of(const Tile<C>& tile) const {
    if constexpr (C::kPageSize == 0) {
      return 0;
    } else {
      const u32 own = tile.first / C::kPageSize + (tile.kIsOnePage ? 0 : lane_index());
      const u32 entry = smaller(own, (tile.first + tile.high) / C::kPageSize);
      return load_constant<u32>(p_.page_table + block_.sequence.index * p_.page_table_stride +
                                4 * u64{block_.sequence.kv_first + entry});
    }
  }

  // Each lane judges one of the coming tiles. Its code is 0 for a hidden one, and greatest for the
  // first.
  CK_DEVICE void skip_hidden() {
    while (!is_empty()) {
      if (left_.begin >= judged_) {
        const u32 own = left_.begin + lane_index();
        const ranges::Truth truth = judge(smaller(own, left_.end - 1));
        code_ = truth.possibly || kVisitsAll ? ~(2 * own + (truth.certainly ? 1 : 0)) : 0;
        judged_ = left_.begin + kWaveSize;
      }
      const u32 found = ~broadcast(wave_reduce<Max>(~code_ / 2 >= left_.begin ? code_ : 0));
      left_.begin = smaller(found / 2, judged_);
      mask_shows_all_ = found % 2 != 0;
      if (left_.begin < judged_) return;
    }
  }

  CK_DEVICE ranges::Truth judge(u32 tile) const {
    const Span other = {tile * kTokens, smaller((tile + 1) * kTokens, seen_.end)};
    const Span queries = C::kOwnsKeys ? other : own_, keys = C::kOwnsKeys ? own_ : other;
    const auto range_of = [](Span span, i32 shift) CK_INLINE {
      return ranges::Range{static_cast<float>(static_cast<i32>(span.begin) + shift),
                           static_cast<float>(static_cast<i32>(span.end - 1) + shift)};
    };
    const u32 head = block_.kv_head * p_.group;
    Leaves<ranges::Range> at = {ranges::unknown(),
                                ranges::exactly(static_cast<float>(block_.sequence.index)),
                                range_of({head, head + p_.group}, 0),
                                range_of(queries, block_.sequence.shift),
                                range_of(keys, 0),
                                {}};
    for_each_index<0, C::kMaskOperands>([&](auto which) CK_INLINE {
      at.x[decltype(which)::value] = operand_range<decltype(which)::value>(head, other);
    });
    return C::mask_range(at);
  }

  template <int Which>
  CK_DEVICE ranges::Range operand_range(u32 head, Span other) const {
    constexpr u32 kAxes = C::kOperands[Which].axes;
    constexpr bool kByOwn = kAxes & (C::kOwnsKeys ? kKeyAxis : kQueryAxis);
    constexpr bool kByOther = kAxes & (C::kOwnsKeys ? kQueryAxis : kKeyAxis);
    if ((kByOwn && kByOther) || (kAxes & kHeadAxis && p_.group > 1)) return ranges::unknown();

    const auto read = [&](u32 token) CK_INLINE {
      return ranges::Extent::of(read_operand<C, Which>(p_, block_.sequence, {head, token, token}));
    };
    ranges::Extent all;
    if constexpr (kByOther) {
      // Eight lanes read each of their tiles together, and so share cache lines.
      constexpr u32 kTeam = 8;
      const u32 rank = lane_index() % kTeam;
#pragma unroll 2
      for (u32 turn = 0; turn < kTeam; ++turn) {
        const Span span = shuffle(other, lane_index() - rank + turn);
        ranges::Extent part;
#pragma unroll
        for (u32 i = 0; i < kTokens; i += kTeam)
          part = part + read(smaller(span.begin + i + rank, span.end - 1));
        part = wave_reduce<Add, kTeam>(part);
        if (turn == rank) all = part;
      }
    } else if constexpr (kByOwn) {
#pragma unroll
      for (u32 i = 0; i < C::kRows; i += kWaveSize) {
        all = all + read(smaller(own_.begin + i + lane_index(), own_.end - 1));
      }
      all = wave_reduce<Add>(all);
    } else {
      all = read(0);
    }
    return all.range();
  }

  const Params& p_;
  const Block<C>& block_;
  Span own_, seen_, seen_by_all_;  // tokens
  Span left_;                      // tiles
  u32 member_ = 0;
  u32 judged_ = 0, code_ = 0;
  bool mask_shows_all_ = true;
};

}  // namespace ck_jit::device::attention

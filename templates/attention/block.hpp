// What a workgroup owns: a tile of one sequence's queries, or in the keys' backward pass of its
// keys. Lengths and offsets are read here, and clamped so that no value leads outside the tensors.
#pragma once

#include "templates/attention/params.hpp"
#include "templates/tile/grid.hpp"

namespace ck_jit::device::attention {

template <class T>
CK_DEVICE T clamp(T x, T low, T high) {
  return smaller(larger(x, low), high);
}

struct Span {
  u32 begin, end;

  CK_DEVICE u32 size() const { return end - begin; }
};

CK_DEVICE u32 read_within(u64 array, u32 index, u32 low, u32 high) {
  return clamp<u32>(larger(load_constant<i32>(array + 4 * u64{index}), 0), low, high);
}

// A sequence's part of `length` packed entries, or all of them if there are no offsets.
CK_DEVICE Span section(u64 offsets, u32 sequence, u32 length) {
  if (offsets == 0) return {0, length};
  const u32 begin = read_within(offsets, sequence, 0, length);
  return {begin, read_within(offsets, sequence + 1, begin, length)};
}

CK_DEVICE Global address_in(const TensorRef& tensor, u32 batch, u32 head, u32 token) {
  return reinterpret_cast<Global>(tensor.address) + batch * tensor.batch + head * tensor.head +
         token * tensor.token;
}

template <class C>
struct Sequence {
  u32 index;
  u32 q_first, q_len;
  u32 kv_first;  // a token, or an entry of the page table
  u32 kv_room, kv_len;
  i32 shift;  // a query's place among the keys, less its own index

  CK_DEVICE Sequence(const Params& p, u32 sequence) : index(sequence) {
    constexpr u32 kEntry = larger(C::kPageSize, 1U);
    const Span queries = section(p.q_offsets, index, p.q_len);
    const Span entries = section(p.kv_offsets, index, ceil_div(p.kv_len, kEntry));
    q_first = queries.begin, q_len = queries.size();
    kv_first = entries.begin, kv_room = smaller(entries.size() * kEntry, p.kv_len);
    kv_len = p.kv_lens == 0 ? kv_room : read_within(p.kv_lens, index, 0, kv_room);
    shift = p.top_left != 0 ? 0 : static_cast<i32>(kv_len - q_len);
  }

  // Where its keys start along the tensors' axis of tokens.
  CK_DEVICE u32 first_key() const { return C::kPageSize == 0 ? kv_first : 0; }
};

// A query or a key.
struct Token {
  u32 index, head;
};

// The queries of all heads that share a KV head are rows of one matrix, token by token. So a tile
// reads its keys once for all of them, and decoding fills more than one row.
template <class C>
class Block {
  // A unit is a sequence's KV head, or a split of its keys.
  struct Place {
    u32 sequence, kv_head, split, tile;
  };

 public:
  Sequence<C> sequence;
  u32 kv_head, split;
  u32 rows;  // 0 for a workgroup with no work

  CK_DEVICE Block(const Params& p, u32 index) : Block(p, locate(p, index)) {}

  // Rows past the last repeat it.
  CK_DEVICE Token token(u32 row) const {
    const u32 packed = first_row_ + smaller(row, rows - 1);
    if (C::kOwnsKeys) return {packed, kv_head};
    return {group_.quotient(packed), kv_head * group_.value + group_.remainder(packed)};
  }

  CK_DEVICE Global address(const TensorRef& tensor, Token token) const {
    const u32 first = C::kOwnsKeys ? sequence.kv_first : sequence.q_first;
    return address_in(tensor, sequence.index, token.head, first + token.index);
  }

  // The other side's tokens that lie in a token's window, of the `count` from `first` on and
  // counted from there. Both ends ascend with the token.
  CK_DEVICE Span window(u32 token, u32 first = 0, u32 count = kMaxLength) const {
    const i32 end = smaller((C::kOwnsKeys ? sequence.q_len : sequence.kv_len) - first, count);
    return {static_cast<u32>(clamp<i32>(token + (low_ - first), 0, end)),
            static_cast<u32>(clamp<i32>(token + (high_ - first), 0, end))};
  }

 private:
  CK_DEVICE Block(const Params& p, Place place)
      : sequence(p, place.sequence),
        kv_head(place.kv_head),
        split(place.split),
        group_(p.by_group),
        first_row_(place.tile * C::kRows),
        low_(reach(C::kOwnsKeys ? -p.right - sequence.shift : sequence.shift - p.left)),
        high_(reach(1 + (C::kOwnsKeys ? p.left - sequence.shift : sequence.shift + p.right))) {
    const u32 all = C::kOwnsKeys ? sequence.kv_room : sequence.q_len * p.group;
    rows = place.tile < ceil_div(all, C::kRows) ? smaller(all - first_row_, C::kRows) : 0;
  }

  static CK_DEVICE i32 reach(i64 tokens) {
    return static_cast<i32>(clamp<i64>(tokens, -i64{kMaxLength}, kMaxLength));
  }

  static CK_DEVICE Place locate(const Params& p, u32 index) {
    // Workgroups go to the chiplets in turn, so in bands of 8 units each unit keeps to one L2.
    constexpr u32 kBand = 8;
    const u32 first_unit = p.by_tiles.quotient(index) / kBand * kBand;
    if (index >= p.tiles * p.units) return {0, 0, 0, ~0U};
    const u32 width = smaller(kBand, p.units - first_unit), within = index - first_unit * p.tiles;
    const u32 rank = width == kBand ? within / kBand : within / width;
    const u32 unit = first_unit + within - rank * width, of_heads = p.by_kv_heads.quotient(unit);
    // Under a causal mask, the last queries and the first keys take longest, and so start first.
    const u32 tile = C::kOwnsKeys ? rank : p.tiles - 1 - rank;
    Place place = {p.by_splits.quotient(of_heads), p.by_kv_heads.remainder(unit),
                   p.by_splits.remainder(of_heads), tile};
    if (const u64 offsets = C::kOwnsKeys ? p.kv_offsets : p.q_offsets; offsets != 0) {
      find_packed(p, offsets, place);
    }
    return place;
  }

  // The host knows no packed lengths. Each sequence gets a spare tile, so that where its tiles
  // start follows from its own offset.
  static CK_DEVICE void find_packed(const Params& p, u64 offsets, Place& place) {
    const auto first_tile = [&](u32 sequence) CK_INLINE {
      const u32 offset = read_within(offsets, sequence, 0, C::kOwnsKeys ? p.kv_len : p.q_len);
      return offset * (C::kOwnsKeys ? 1 : p.group) / C::kRows + sequence;
    };
    Span left = {0, p.batch};
    while (left.size() > 1) {
      const u32 middle = left.begin + left.size() / 2;
      left = first_tile(middle) <= place.tile ? Span{middle, left.end} : Span{left.begin, middle};
    }
    place.sequence = left.begin;
    place.tile -= first_tile(left.begin);
  }

  Divisor group_;
  u32 first_row_;
  i32 low_, high_;  // of the window of token 0
};

}  // namespace ck_jit::device::attention

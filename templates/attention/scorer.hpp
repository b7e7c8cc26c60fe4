// From dot products to scores: the scale, the user's expressions, the window and dropout.
#pragma once

#include "templates/attention/lanes.hpp"
#include "templates/attention/random.hpp"
#include "templates/attention/walk.hpp"

namespace ck_jit::device::attention {

CK_DEVICE float read_scale(const ScaleRef& scale, u32 kv_head) {
  return scale.address == 0 ? scale.value
                            : load_constant<float>(scale.address + u64{kv_head} * scale.stride);
}

// A bit for each of a lane's scores, which is set if it is hidden.
template <class C>
struct Hidden {
  u32 words[ceil_div(Scores<C>::kCount, 32)] = {};

  CK_DEVICE bool operator[](Cell at) const { return (words[at.index / 32] >> at.index % 32) & 1; }

  // A mask with a value for each score cannot be judged by ranges, so each wave looks for itself.
  CK_DEVICE bool leaves_any() const {
    if (!C::kMaskHasTable) return true;
    constexpr u32 kAll = ~0U >> (32 - smaller(Scores<C>::kCount, 32));
    bool any = false;
#pragma unroll
    for (const u32 word : words) any |= word != kAll;
    return wave_any(any);
  }
};

template <class C>
class Scorer {
  using S = Scores<C>;

 public:
  // Otherwise apply() leaves the scale, which is positive, for the softmax's own multiplication.
  static constexpr bool kScales =
      C::kBackward || C::kHasScore || C::kMaskReadsScore || C::kGeneric || C::kKvType != C::kType;

  float scale;

  CK_DEVICE Scorer(const Params& p, const Block<C>& block)
      : scale(p.scale), p_(p), block_(block), seed_(p.seed) {
    if (C::kKvType != C::kType) scale *= read_scale(p.k_scale, block.kv_head);
    if (C::kDropout && p.device_seed != 0) {
      seed_ ^= u64{load_constant<u32>(p.device_seed + 4)} << 32 | load_constant<u32>(p.device_seed);
    }
    S::each_slot([&](int slot) CK_INLINE {
      own_[slot] = block.token(S::row(slot));
      windows_[slot] = block.window(own_[slot].index);
    });
  }

  CK_DEVICE Pair pair(const Tile<C>& tile, Cell at) const {
    const u32 other = tile.first + (C::kOperandCount > 0 ? tile.readable(at.column) : at.column);
    const Token own = own_[at.slot];
    return C::kOwnsKeys ? Pair{tile.head, other, own.index} : Pair{own.head, own.index, other};
  }

  CK_DEVICE Leaves<float> leaves(const Tile<C>& tile, Cell at, float product) const {
    return leaves_of(p_, block_.sequence, pair(tile, at), product * scale);
  }

  CK_DEVICE Hidden<C> hidden(const Tile<C>& tile) const {
    Hidden<C> hidden;
    if (tile.is_whole) return hidden;
    S::each([&](Cell at) CK_INLINE {
      const Span window = windows_[at.slot];
      bool seen = tile.first - window.begin + at.column < window.size();
      if (!C::kMaskReadsScore) seen &= C::mask(leaves(tile, at, 0));
      hidden.words[at.index / 32] |= seen ? 0 : 1U << at.index % 32;
    });
    return hidden;
  }

  // Hidden scores are replaced, not added to, as they may be NaN.
  CK_DEVICE float score(const Tile<C>& tile, const Hidden<C>& hidden, Cell at,
                        float product) const {
    const Leaves<float> values = leaves(tile, at, product);
    bool seen = !hidden[at];
    if (C::kMaskReadsScore) seen &= C::mask(values);
    const float value = C::score(values);
    return seen ? value : -infinity();
  }

  CK_DEVICE void apply(const Tile<C>& tile, const Hidden<C>& hidden, S& s) const {
    if constexpr (C::kHasScore || C::kMaskReadsScore) {
      S::each([&](Cell at) CK_INLINE { s.set(at, score(tile, hidden, at, s[at])); });
    } else {
      if (kScales) S::each([&](Cell at) CK_INLINE { s.set(at, s[at] * scale); });
      if (tile.is_whole) return;
      keep_branch();
      S::each([&](Cell at) CK_INLINE { s.set(at, hidden[at] ? -infinity() : s[at]); });
    }
  }

  CK_DEVICE bool is_dropped(const Tile<C>& tile, Cell at) const {
    if (!C::kDropout) return false;
    const auto [head, query, key] = pair(tile, at);
    return random_word(seed_, block_.sequence.index, head, query, key) < p_.drop_below;
  }

 private:
  const Params& p_;
  const Block<C>& block_;
  u64 seed_;
  Token own_[S::kSlots];
  Span windows_[S::kSlots];
};

}  // namespace ck_jit::device::attention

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
  static constexpr u32 kWords = ceil_div(Scores<C>::kCount, 32), kSlots = Scores<C>::kSlots;

  u32 words[kWords] = {};

  // Hides all of a row's but those in this span of the lane's own.
  CK_DEVICE void leave_only(int slot, Span seen) {
    constexpr u32 kOfFirstRow = ~0U / ((1 << kSlots) - 1);
#pragma unroll
    for (u32 word = 0; word < kWords; ++word) {
      const auto from = [&](u32 own) CK_INLINE {
        const auto bit = static_cast<i32>(own * kSlots - 32 * word);
        return bit >= 32 ? 0 : ~0U << larger(bit, 0);
      };
      words[word] |= (~from(seen.begin) | from(seen.end)) & kOfFirstRow << slot;
    }
  }

  CK_DEVICE bool operator[](Cell at) const { return (words[at.index / 32] >> at.index % 32) & 1; }

  // A mask with a value for each score cannot be judged by ranges, so each wave looks for itself.
  CK_DEVICE bool leaves_any() const {
    if (!C::kMaskHasTable) return true;
    bool any = false;
#pragma unroll
    for (const u32 word : words) any |= word != ~0U;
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
    S::each_slot([&](int slot) CK_INLINE { own_[slot] = block.token(S::row(slot)); });
  }

  CK_DEVICE Pair pair(const Tile<C>& tile, Cell at) const {
    const u32 other = tile.first + (reads_by_other() ? tile.readable(at.column) : at.column);
    const Token own = own_[at.slot];
    return C::kOwnsKeys ? Pair{tile.head, other, own.index} : Pair{own.head, own.index, other};
  }

  CK_DEVICE Leaves<float> leaves(const Tile<C>& tile, Cell at, float product) const {
    return leaves_of(p_, block_.sequence, pair(tile, at), product * scale);
  }

  CK_DEVICE Hidden<C> hidden(const Tile<C>& tile) const {
    Hidden<C> hidden;
    if (CK_MOSTLY(tile.is_whole)) return hidden;
    S::each_slot([&](int slot) CK_INLINE {
      const Span seen = block_.window(block_.token(S::row(slot)).index, tile.first, C::kTokens);
      hidden.leave_only(slot, {S::count_before(seen.begin), S::count_before(seen.end)});
    });
    if constexpr (C::kHasMask && !C::kMaskReadsScore) {
      S::each([&](Cell at) CK_INLINE {
        hidden.words[at.index / 32] |= C::mask(leaves(tile, at, 0)) ? 0 : 1U << at.index % 32;
      });
    }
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
    if constexpr (C::kMaskReadsScore) {
      S::each([&](Cell at) CK_INLINE { s.set(at, score(tile, hidden, at, s[at])); });
    } else {
      if (kScales)
        S::each([&](Cell at) CK_INLINE { s.set(at, C::score(leaves(tile, at, s[at]))); });
      if (CK_MOSTLY(tile.is_whole)) return;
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
  static constexpr bool reads_by_other() {
    for (int i = 0; i < C::kOperandCount; ++i) {
      if (C::kOperands[i].axes & (C::kOwnsKeys ? kQueryAxis : kKeyAxis)) return true;
    }
    return false;
  }

  const Params& p_;
  const Block<C>& block_;
  u64 seed_;
  Token own_[S::kSlots];
};

}  // namespace ck_jit::device::attention

// Where the tokens of Q, K, V and the result's gradient lie.
#pragma once

#include "templates/attention/walk.hpp"

namespace ck_jit::device::attention {

// A pass pairs its own tensors with the other side's: q with k, and dout with v.
enum Part : int { kHeads, kValues };

template <class C>
constexpr u32 width_of(int part) {
  return part == kHeads ? C::kHeadDim : C::kValueDim;
}

CK_DEVICE const TensorRef& tensor_of(const Params& p, bool of_keys, int part) {
  return of_keys ? (part == kHeads ? p.k : p.v) : (part == kHeads ? p.q : p.dout);
}

// Which of the other side's parts a pass takes dot products with, and which it sums.
template <class C>
constexpr int kDottedParts = C::kBackward ? 2 : 1;

template <class C>
constexpr bool is_summed(int part) {
  return C::kOwnsKeys || (part == kHeads) == C::kBackward;
}

// The longest run of up to `most` elements that divides `length`. Both are powers of two.
template <class C>
constexpr u32 run_length(u32 length, u32 most) {
  return C::kGeneric ? 1 : smaller(length & (0 - length), most);
}

// A token's elements. Where the lanes share the base, it stays in scalar registers.
struct Line {
  Global base;
  u32 offset;
};

// The workgroup's own tokens in a tensor.
template <class C>
struct OwnTokens {
  const TensorRef& tensor;
  const Block<C>& block;

  CK_DEVICE Line line(u32 row) const { return {block.address(tensor, block.token(row)), 0}; }
};

// A tile of the other side's.
template <class C>
class OtherTokens {
 public:
  const TensorRef& tensor;
  Tile<C> tile;

  CK_DEVICE OtherTokens(const Params& p, const TensorRef& ref, const Sequence<C>& sequence)
      : tensor(ref),
        base_(address_in(ref, C::kPageSize == 0 ? sequence.index : 0, 0,
                         C::kOwnsKeys ? sequence.q_first : sequence.first_key())),
        last_page_(p.pages - 1) {}

  CK_DEVICE Line line(u32 token) const { return unclamped_line(tile.readable(token)); }

  CK_DEVICE Line unclamped_line(u32 token) const {
    const Global head = base_ + tile.head * tensor.head;
    if constexpr (C::kPageSize == 0) {
      return advanced(head + tile.first * tensor.token, token);
    } else if constexpr (Tile<C>::kIsOnePage) {
      return advanced(page(head, tile.page) + tile.first % C::kPageSize * tensor.token, token);
    } else {
      const u32 place = tile.first % C::kPageSize + token;
      const Global start = page(head, shuffle(tile.page, place / C::kPageSize));
      return {start + place % C::kPageSize * tensor.token, 0};
    }
  }

 private:
  CK_DEVICE Global page(Global head, u32 number) const {
    return head + smaller(number, last_page_) * tensor.batch;
  }

  CK_DEVICE Line advanced(Global start, u32 token) const {
    if (C::kGeneric) return {start + token * tensor.token, 0};
    return {start, token % C::kTokens * static_cast<u32>(tensor.token & (kLongStride - 1))};
  }

  Global base_;
  u32 last_page_;
};

}  // namespace ck_jit::device::attention

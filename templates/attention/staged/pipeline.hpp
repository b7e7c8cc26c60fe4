// The pipeline for any card, type and layout. Panels of a tile pass through registers into two
// buffers in LDS. While one is multiplied, the next is stored and a third loads, across products
// and tiles.
#pragma once

#include "templates/attention/feed.hpp"
#include "templates/attention/staged/kept_keys.hpp"
#include "templates/attention/terms.hpp"

namespace ck_jit::device::attention {

// The products in their order, with their panels counted through.
template <class... None>
struct Products {
  static constexpr int kPanels = 0;

  template <class C>
  CK_DEVICE Products(const Params& /*p*/, const Block<C>& /*block*/) {}
  CK_DEVICE void start(u8* /*lds*/) {}
};

template <class First, class... Rest>
struct Products<First, Rest...> {
  static constexpr int kPanels = First::kPanels + Products<Rest...>::kPanels;

  First first;
  Products<Rest...> rest;

  template <class C>
  CK_DEVICE Products(const Params& p, const Block<C>& block) : first(p, block), rest(p, block) {}

  CK_DEVICE void start(u8* lds) { first.start(lds), rest.start(lds); }

  // Calls body(product, Index<its own panel>).
  template <int Panel, class Body>
  CK_DEVICE void with_panel(Body body) {
    if constexpr (Panel < First::kPanels) {
      body(first, Index<Panel>());
    } else {
      rest.template with_panel<Panel - First::kPanels>(body);
    }
  }

  static constexpr int first_panel(int product) {
    constexpr int kCounts[] = {First::kPanels, Rest::kPanels...};
    int panel = 0;
    for (int i = 0; i < product; ++i) panel += kCounts[i];
    return panel;
  }
};

template <class C>
class StagedPipeline {
  using HeadDots = DotProducts<C, kHeads>;
  using ValueDots = DotProducts<C, kValues>;
  using HeadSums = SumProducts<C, kHeads>;
  using ValueSums = SumProducts<C, kValues>;
  using Backward = Choose<C::kOwnsKeys, Products<HeadDots, ValueDots, ValueSums, HeadSums>,
                          Products<HeadDots, ValueDots, HeadSums>>;
  using All = Choose<C::kBackward, Backward, Products<HeadDots, ValueSums>>;
  static constexpr int kPanels = All::kPanels;

 public:
  CK_DEVICE StagedPipeline(const Params& p, const Block<C>& block, u8* lds, Walk<C>& walk,
                           Sums<C>& sums)
      : p_(p),
        block_(block),
        lds_(lds),
        walk_(walk),
        sums_(sums),
        products_(p, block),
        keys_(p, block),
        now_(walk.next()),
        next_(walk.next()) {
    load<0>();
    products_.start(lds);
    store<0>();
    load<1>();
  }

  CK_DEVICE const Tile<C>& tile() const { return now_; }
  CK_DEVICE u8* terms() const { return lds_ + 2 * C::kBufferBytes; }

  CK_DEVICE void dots(bool active, Scores<C>& of_heads, [[maybe_unused]] Scores<C>& of_values) {
    // A tile's page numbers are loaded a whole turn before its panels.
    later_ = walk_.next();
    run<0>(active, of_heads);
    if constexpr (C::kBackward) run<1>(active, of_values);
  }

  CK_DEVICE void await_sums() {}

  CK_DEVICE void sum(bool active, [[maybe_unused]] const Weights<C>& of_heads,
                     [[maybe_unused]] const Weights<C>& of_values) {
    if constexpr (is_summed<C>(kValues)) run<kDottedParts<C>>(active, of_values, sums_.values);
    if constexpr (is_summed<C>(kHeads)) run<C::kOwnsKeys ? 3 : 2>(active, of_heads, sums_.heads);
  }

  CK_DEVICE void advance() {
    now_ = next_, next_ = later_;
    if (kPanels % 2 != 0) parity_ ^= 1;
  }

 private:
  CK_DEVICE u8* buffer(int panel) const { return lds_ + (panel + parity_) % 2 * C::kBufferBytes; }

  template <int Product, class... Operands>
  CK_DEVICE void run(bool active, Operands&... operands) {
    for_each_index<All::first_panel(Product), All::first_panel(Product + 1)>(
        [&](auto index) CK_INLINE {
          constexpr int kPanel = decltype(index)::value;
          sync_block();
          store<kPanel + 1>();
          load<kPanel + 2>();
          keep_order();
          if (!active) return;
          products_.template with_panel<kPanel>([&](auto& product, auto own) CK_INLINE {
            product.template multiply<decltype(own)::value>(buffer(kPanel), operands...);
          });
        });
  }

  // Panels past the last are the next tile's.

  template <int Panel>
  CK_DEVICE void load() {
    const Tile<C>& tile = Panel < kPanels ? now_ : next_;
    constexpr int kOfTile = Panel % kPanels;
    if (kOfTile == 0) terms_.load(p_, block_.sequence, tile);
    if constexpr (C::kKeepsKeys && kOfTile < HeadDots::kPanels) {
      keys_.template load<kOfTile>(tile);
    } else if (C::kKeepsKeys && p_.v_is_k != 0) {
      return;
    }
    products_.template with_panel<kOfTile>(
        [&](auto& product, auto own) CK_INLINE { product.load(tile, decltype(own)::value); });
  }

  template <int Panel>
  CK_DEVICE void store() {
    constexpr int kOfTile = Panel % kPanels;
    if (kOfTile == 0) terms_.store(terms());
    if constexpr (C::kKeepsKeys && kOfTile < HeadDots::kPanels) {
      keys_.template store_keys<kOfTile>(buffer(Panel));
    } else if constexpr (C::kKeepsKeys) {
      if (p_.v_is_k != 0)
        return keys_.template store_values<kOfTile - HeadDots::kPanels>(buffer(Panel));
    }
    products_.template with_panel<kOfTile>([&](auto& product, auto /*own*/)
                                               CK_INLINE { product.store(buffer(Panel)); });
  }

  const Params& p_;
  const Block<C>& block_;
  u8* lds_;
  Walk<C>& walk_;
  Sums<C>& sums_;
  All products_;
  KeptKeys<C> keys_;
  TermsStager<C> terms_;
  Tile<C> now_, next_, later_;
  u32 parity_ = 0;
};

}  // namespace ck_jit::device::attention

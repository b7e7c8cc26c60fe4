// Brings the panels of a pass's products through two buffers in LDS. While one panel is multiplied,
// the next goes from registers to LDS and a third loads, across products and across tiles.
#pragma once

#include "templates/attention/walk.hpp"

namespace ck_jit::device::attention {

// The products in their order, with their panels counted through.
template <class... None>
struct Products {
  static constexpr int kPanels = 0;

  CK_DEVICE void start(u8* /*lds*/) const {}
};

template <class First, class... Rest>
struct Products<First, Rest...> {
  static constexpr int kPanels = First::kPanels + Products<Rest...>::kPanels;

  First& first;
  Products<Rest...> rest;

  CK_DEVICE explicit Products(First& one, Rest&... others) : first(one), rest{others...} {}

  CK_DEVICE void start(u8* lds) const { first.start(lds), rest.start(lds); }

  // Calls body(product, Index<its own panel>).
  template <int Panel, class Body>
  CK_DEVICE void with_panel(Body body) const {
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

// For each tile, run() each product in turn, and advance().
template <class C, class... Each>
class Pipeline {
  using All = Products<Each...>;
  static constexpr int kPanels = All::kPanels;

 public:
  CK_DEVICE Pipeline(u8* lds, Walk<C>& walk, Each&... products)
      : lds_(lds), walk_(walk), products_(products...), now_(walk.next()), next_(walk.next()) {
    load<0>();
    products_.start(lds);
    store<0>();
    load<1>();
  }

  CK_DEVICE const Tile<C>& tile() const { return now_; }

  // A wave that is not `active` only moves its share of the panels.
  template <int Product, class Operand>
  CK_DEVICE void run(bool active, Operand&& operand) {
    // A tile's page numbers are loaded a whole turn before its panels.
    if (Product == 0) later_ = walk_.next();
    for_each_index<All::first_panel(Product), All::first_panel(Product + 1)>(
        [&](auto index) CK_INLINE {
          constexpr int kPanel = decltype(index)::value;
          sync_block();
          store<kPanel + 1>();
          load<kPanel + 2>();
          keep_order();
          if (!active) return;
          products_.template with_panel<kPanel>([&](auto& product, auto own) CK_INLINE {
            product.template multiply<decltype(own)::value>(buffer(kPanel), operand);
          });
        });
  }

  CK_DEVICE void advance() {
    now_ = next_, next_ = later_;
    if (kPanels % 2 != 0) parity_ ^= 1;
  }

 private:
  CK_DEVICE u8* buffer(int panel) const { return lds_ + (panel + parity_) % 2 * C::kBufferBytes; }

  // Panels past the last are the next tile's.

  template <int Panel>
  CK_DEVICE void load() {
    products_.template with_panel<Panel % kPanels>([&](auto& product, auto own) CK_INLINE {
      product.load(Panel < kPanels ? now_ : next_, decltype(own)::value);
    });
  }

  template <int Panel>
  CK_DEVICE void store() {
    products_.template with_panel<Panel % kPanels>([&](auto& product, auto /*own*/)
                                                       CK_INLINE { product.store(buffer(Panel)); });
  }

  u8* lds_;
  Walk<C>& walk_;
  All products_;
  Tile<C> now_, next_, later_;
  u32 parity_ = 0;
};

}  // namespace ck_jit::device::attention

// In MLA the values are the keys' first columns. So each panel of keys stays in registers after it
// is stored for the dot products, and is stored again, transposed, for the sums.
#pragma once

#include "templates/attention/staged/products.hpp"

namespace ck_jit::device::attention {

// From the panel First on. It stands in for the loads of DotProducts and SumProducts.
template <class C, int First = 0,
          bool Exists = C::kKeepsKeys && First * C::kDepth<C::kHeadDim> class KeptKeys {
  using KeyLds = typename DotProducts<C, kHeads>::OtherLds;
  using ValueLds = typename SumProducts<C, kValues>::Lds;
  using Placing = typename SumProducts<C, kValues>::Placing;
  using View = HeadView<C, C::kKvType, C::kHeadDim, C::kDepth, OtherTokens<C>, Placing, false>;
  static_assert(C::kDepth == C::kValuePanel);

 public:
  CK_DEVICE KeptKeys(const Params& p, const Block<C>& block)
      : panel_({p, tensor_of(p, true, kHeads), block.sequence}, 0, {}), rest_(p, block) {}

  template <int Panel>
  CK_DEVICE void load(const Tile<C>& tile) {
    at<Panel>().view().tokens.tile = tile;
    at<Panel>().load_global(Panel * C::kDepth);
  }

  template <int Panel>
  CK_DEVICE void store_keys(u8* buffer) {
    at<Panel>().for_each_load([&](u32 column, u32 place, const auto& load) CK_INLINE {
      const u32 byte = column * kBits<KeyLds::kType> / 8;
      write_lds(buffer + KeyLds::offset(Placing::token(place), 0, byte),
                bit_cast<Words<4>>(convert<KeyLds::kType>(load)));
    });
  }

  template <int Panel>
  CK_DEVICE void store_values(u8* buffer) {
    at<Panel>().aim(buffer), at<Panel>().store_lds();
  }

  template <int Panel>
  CK_DEVICE auto& at() {
    if constexpr (Panel == First) {
      return panel_;
    } else {
      return rest_.template at<Panel>();
    }
  }

 private:
  Stager<View, ValueLds, C::kThreads> panel_;
  KeptKeys<C, First + 1> rest_;
};

template <class C, int First>
class KeptKeys<C, First, false> {
 public:
  CK_DEVICE KeptKeys(const Params& /*p*/, const Block<C>& /*block*/) {}
};

}  // namespace ck_jit::device::attention

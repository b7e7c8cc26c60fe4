// Runs a pass where all waves both bring the tiles and multiply them, and a workgroup has one
// block.
#pragma once

#include "templates/attention/sums.hpp"

namespace ck_jit::device::attention {

// C::Pipeline is that of staged/ or of copied/.
template <class C>
class Feed {
 public:
  const Params& p;

  template <void (*Pass)(Feed&)>
  static CK_DEVICE void run(const Params& p) {
    CK_LDS(lds, C::kLdsBytes);
    Feed feed(p, lds);
    if (feed.block_.rows != 0) Pass(feed);
  }

  CK_DEVICE const Block<C>& block() const { return block_; }

  // For each tile, `body(tile, products)` calls the products' dots(), await_sums() and sum().
  //
  // - Each takes an operand for the heads and one for the values, and ignores one that the pass has
  //   no use for. A wave that is not `active` only brings its share of the tile.
  // - terms() are the tile's QueryTerms, until sum().
  // - The body may scale the sums between await_sums() and sum().
  template <class Body>
  CK_DEVICE void for_each_tile(Sums<C>& sums, Body&& body) {
    Walk<C> walk(p, block_);
    if (walk.is_empty()) return;
    typename C::template Pipeline<C> pipeline(p, block_, lds_, walk, sums);
    for (; pipeline.tile().exists; pipeline.advance()) body(pipeline.tile(), pipeline);
  }

 private:
  CK_DEVICE Feed(const Params& params, u8* lds) : p(params), block_(p, block_index()), lds_(lds) {}

  Block<C> block_;
  u8* lds_;
};

}  // namespace ck_jit::device::attention

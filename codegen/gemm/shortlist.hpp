// The few tiles of a signature that are ever compiled untuned, and which of them each bucket has.
// They do not depend on the card that is there, so what was pre-warmed serves any card.
#pragma once

#include <vector>

#include "codegen/gemm/main_loop.hpp"

namespace ck_jit::codegen {

/// Those of every main loop that may run the signature.
std::vector<Tile> all_tiles(const Target& target, const Signature& signature);

class Shortlist {
 public:
  /// Ranks the whole menu for a few hundred launches, which takes some milliseconds.
  Shortlist(const Target& target, const Signature& signature);

  std::size_t size() const { return tiles_.size(); }
  /// A launch takes the fastest of these. Each is right for every size.
  std::vector<Tile> of_bucket(int bucket) const;

 private:
  std::vector<Case> cases(int bucket, int on_leading_card, int on_each_other,
                          int of_each_batch = 1) const;
  void add_small_batches(std::vector<Case>& sample) const;
  std::vector<std::vector<double>> seconds(const std::vector<Case>& cases) const;
  void drop_unlikely();

  GemmKernel kernel_;  // with no tile
  std::vector<Tile> tiles_;
  int buckets_;
  std::size_t most_of_bucket_ = 0;
};

}  // namespace ck_jit::codegen

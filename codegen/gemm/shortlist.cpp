#include "codegen/gemm/shortlist.hpp"

#include <algorithm>
#include <array>

#include "codegen/common/cover.hpp"
#include "codegen/gemm/bands.hpp"

namespace ck_jit::codegen {
namespace {

// These bound what pre-warming compiles, and how many estimates a launch of new sizes makes.
constexpr std::size_t kMostTiles = 15, kMostOfBucket = 5;
constexpr std::size_t kMostHopperTiles = 12;  // each takes twice as long to compile

constexpr std::array<std::int64_t, 3> kBatches = {6, 100, 20000};

std::vector<Tile> rows_of(const std::vector<Tile>& tiles, const std::vector<std::size_t>& rows) {
  std::vector<Tile> picked;
  picked.reserve(rows.size());
  for (const std::size_t row : rows) picked.push_back(tiles[row]);
  return picked;
}

/// The rows that are best in the first `count` cases, each once.
std::vector<std::size_t> winners(const CostTable& costs, std::size_t count) {
  std::vector<std::size_t> rows;
  for (std::size_t i = 0; i < count; ++i) {
    const auto faster = [i](const auto& x, const auto& y) { return x[i] < y[i]; };
    const std::size_t row = std::min_element(costs.begin(), costs.end(), faster) - costs.begin();
    if (std::find(rows.begin(), rows.end(), row) == rows.end()) rows.push_back(row);
  }
  return rows;
}

}  // namespace

std::vector<Tile> all_tiles(const Target& target, const Signature& signature) {
  const Menu menu = bucket_count(signature.sizes) > kBands ? Menu::short_list : Menu::full;
  std::vector<Tile> tiles;
  for (const MainLoop* loop : main_loops()) {
    const std::vector<Tile> own = loop->tiles(target, signature, menu);
    tiles.insert(tiles.end(), own.begin(), own.end());
    if (loop->is_general() && !own.empty()) break;
  }
  return tiles;
}

Shortlist::Shortlist(const Target& target, const Signature& signature)
    : kernel_{target, signature, {}},
      tiles_(all_tiles(target, signature)),
      buckets_(bucket_count(signature.sizes)) {
  const bool few_bands = buckets_ <= kBands;
  const bool hopper = target.hardware.isa == Isa::hopper;
  std::size_t most = hopper && few_bands ? kMostHopperTiles : kMostTiles;
  if (buckets_ > (hopper ? kBands : kBands * kBands)) most = kShortMenu;
  // Of two dynamic sizes, one mostly stays in its band. Hopper's kernels take long to compile, so
  // the other's range gets one for each band.
  most_of_bucket_ = hopper && buckets_ == kBands * kBands ? 1 : kMostOfBucket;
  if (tiles_.size() <= most || buckets_ == 1) return;
  if (few_bands) drop_unlikely();

  // Most time goes to decoding and to the two largest bands, so their ends get their very best.
  std::vector<Case> sample;
  for (int bucket = 0; few_bands && bucket < buckets_; ++bucket) {
    if (bucket == 0 || bucket >= kBands - 2)
      sample.push_back({band_ends(signature.sizes, bucket), 1, target.hardware.compute_units});
  }
  const std::size_t exact = sample.size();
  // Steps that share no factor with kBands visit every band of every size.
  const int step = few_bands ? 1 : buckets_ > kBands * kBands ? 17 : 2;
  for (int bucket = 0; bucket < buckets_; bucket += step) {
    const std::vector<Case> own = cases(bucket, few_bands ? 12 : 3, few_bands ? 1 : 0);
    sample.insert(sample.end(), own.begin(), own.end());
  }
  if (buckets_ > kBands * kBands) add_small_batches(sample);
  const CostTable costs = seconds(sample);
  tiles_ = rows_of(tiles_, cover(costs, most, winners(costs, exact)));
}

std::vector<Tile> Shortlist::of_bucket(int bucket) const {
  // Batches come mostly with all sizes dynamic, and one case of each says little of such a bucket.
  const int of_each_batch = buckets_ > kBands * kBands ? 5 : 1;
  const CostTable costs =
      seconds(buckets_ == 1 ? cases(bucket, 1, 1) : cases(bucket, 24, 2, of_each_batch));
  return rows_of(tiles_, cover(costs, most_of_bucket_, winners(costs, 1)));
}

std::vector<Case> Shortlist::cases(int bucket, int on_leading_card, int on_each_other,
                                   int of_each_batch) const {
  const std::vector<Card> cards = kernel_.target.cards();
  std::vector<Case> cases;
  const auto add = [&](std::int64_t members, Card card) {
    const int index = static_cast<int>(cases.size());
    cases.push_back(
        {sample_in(kernel_.signature.sizes, bucket, index), members, card.compute_units});
  };
  for (int i = 0; i < on_leading_card; ++i) add(1, cards.front());
  for (int i = 0; i < of_each_batch; ++i) {
    for (const std::int64_t members : kBatches) add(members, cards.front());
  }
  for (std::size_t card = 1; card < cards.size(); ++card) {
    for (int i = 0; i < on_each_other; ++i) add(1, cards[card]);
  }
  return cases;
}

// Small matrices mostly come in long batches, whose time depends much on how a tile pads them.
void Shortlist::add_small_batches(std::vector<Case>& sample) const {
  constexpr std::int64_t kSmall = 128;
  const Sizes& compiled = kernel_.signature.sizes;
  for (int bucket = 0; bucket < buckets_; ++bucket) {
    const Sizes ends = band_ends(compiled, bucket);
    if (std::max({ends.m, ends.n, ends.k}) > kSmall) continue;
    for (const int index : {bucket + 1, bucket + 2}) {
      sample.push_back({sample_in(compiled, bucket, index), kBatches.back(),
                        kernel_.target.hardware.compute_units});
    }
  }
}

CostTable Shortlist::seconds(const std::vector<Case>& cases) const {
  GemmKernel kernel = kernel_;
  CostTable costs;
  costs.reserve(tiles_.size());
  for (const Tile& tile : tiles_) {
    kernel.tile = tile;
    costs.push_back(tile.loop->seconds_of_each(kernel, cases));
  }
  return costs;
}

// A tile that is far from the best in a few cases of every bucket is not worth ranking in many.
void Shortlist::drop_unlikely() {
  constexpr double kLikely = 1.12;
  const int units = kernel_.target.hardware.compute_units;
  std::vector<Case> sample;
  for (int bucket = 0; bucket < buckets_; ++bucket) {
    for (const int index : {0, 1, 2}) {
      sample.push_back({sample_in(kernel_.signature.sizes, bucket, index),
                        index == 2 ? kBatches[bucket % kBatches.size()] : 1, units});
    }
  }
  const CostTable costs = seconds(sample);
  const std::vector<double> best = least_times(costs);
  std::vector<std::size_t> likely;
  for (std::size_t row = 0; row < costs.size(); ++row) {
    const auto far = [](double own, double least) { return own > kLikely * least; };
    if (!std::equal(costs[row].begin(), costs[row].end(), best.begin(), far)) likely.push_back(row);
  }
  tiles_ = rows_of(tiles_, likely);
}

}  // namespace ck_jit::codegen

#include "codegen/gemm/family.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

#include "codegen/common/cover.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/arguments.hpp"
#include "codegen/gemm/main_loop.hpp"
#include "codegen/gemm/overlap.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/tiled/menu.hpp"

namespace ck_jit::codegen {
namespace {

constexpr int kBands = 11;
constexpr std::size_t kMostSharedTiles = 15;

/// Where the bands of one size end. The last goes on, and its kernel is chosen for 8192.
struct Dimension {
  std::int64_t Sizes::* size;
  std::array<std::int64_t, kBands> ends;

  int band_of(const Sizes& sizes) const {
    int band = 0;
    while (band < kBands - 1 && ends[band] < sizes.*size) ++band;
    return band;
  }
};

// n is seldom tiny, and its bands are narrower where a tile's width decides how full the device is.
constexpr std::array<Dimension, 3> kDimensions = {{
    {&Sizes::m, {8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192}},
    {&Sizes::n, {32, 128, 256, 512, 768, 1024, 1536, 2048, 3072, 4096, 8192}},
    {&Sizes::k, {8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192}},
}};

// A bucket's number has one digit to the base kBands for each dynamic size.
int bucket_at(const Sizes& compiled, const Sizes& sizes) {
  int bucket = 0;
  for (const Dimension& dimension : kDimensions) {
    if (compiled.*dimension.size == kDynamic) bucket = bucket * kBands + dimension.band_of(sizes);
  }
  return bucket;
}

Sizes typical_sizes(Sizes sizes, int bucket) {
  for (auto dimension = kDimensions.rbegin(); dimension != kDimensions.rend(); ++dimension) {
    if (sizes.*dimension->size != kDynamic) continue;
    sizes.*dimension->size = dimension->ends[bucket % kBands];
    bucket /= kBands;
  }
  return sizes;
}

Sizes compiled_sizes(const GemmProblem& p) {
  const auto compiled = [](std::int64_t size, const SizeRange& range, bool outer) {
    const bool automatic = range.sizing == Sizing::automatic;
    return range.sizing == Sizing::dynamic || (automatic && outer) ? kDynamic : size;
  };
  const bool by_columns = p.d.layout == Layout::col_major;
  return {compiled(p.m, p.m_range, !by_columns), compiled(p.n, p.n_range, by_columns),
          compiled(p.k, p.k_range, false)};
}

Sizes range_ends(const GemmProblem& p, std::int64_t SizeRange::* end) {
  const auto pick = [&](std::int64_t size, const SizeRange& range) {
    return range.sizing == Sizing::dynamic ? range.*end : size;
  };
  return {pick(p.m, p.m_range), pick(p.n, p.n_range), pick(p.k, p.k_range)};
}

// D = A * B is stored column-major exactly as B' * A' is stored row-major.
void transpose(Signature& s) {
  std::swap(s.sizes.m, s.sizes.n);
  std::swap(s.a, s.b);
  std::swap(s.a_scale, s.b_scale);
  for (MatrixType* matrix : {&s.a, &s.b, &s.c, &s.d}) matrix->layout = flipped(matrix->layout);
  for (Scale* scale : {&s.a_scale, &s.b_scale}) scale->layout = flipped(scale->layout);
  for (ExpressionOperand& operand : s.epilogue.operands) {
    operand.layout = flipped(operand.layout);
    if (operand.indexing == Indexing::by_row) {
      operand.indexing = Indexing::by_column;
    } else if (operand.indexing == Indexing::by_column) {
      operand.indexing = Indexing::by_row;
    }
  }
}

bool operator==(const Scale& x, const Scale& y) {
  return x.scaling == y.scaling && x.size == y.size && x.dtype == y.dtype && x.layout == y.layout &&
         x.zero_points == y.zero_points;
}

bool same_type(const Matrix& x, const Matrix& y) {
  return x.dtype == y.dtype && x.layout == y.layout;
}

std::int64_t type_code(const Matrix& matrix) {
  return static_cast<std::int64_t>(matrix.dtype) * 4 + static_cast<std::int64_t>(matrix.layout);
}

}  // namespace

GemmFamily::GemmFamily(Target target, const GemmProblem& problem, Card card)
    : target_(std::move(target)), card_(card), spelling_(problem) {
  const GemmProblem p = resolve(problem);
  const auto type_of = [](const Matrix& matrix) { return MatrixType{matrix.dtype, matrix.layout}; };
  signature_ = {compiled_sizes(p), type_of(p.a), type_of(p.b), type_of(p.c),  type_of(p.d), p.math,
                p.a_scale,         p.b_scale,    p.groups,     epilogue_of(p)};
  signature_.wide_sums = signature_.may_wrap(signature_.sizes.k);
  written_ = signature_;
  transposed_ = p.d.layout == Layout::col_major && !signature_.epilogue.gated &&
                p.groups.grouping == Grouping::none && !has_quantised_weights(p.a.dtype, p.b.dtype);
  if (transposed_) transpose(signature_);
}

std::uint64_t GemmFamily::hash(const GemmProblem& p) {
  const Sizes sizes = compiled_sizes(p);
  const std::array<std::int64_t, 8> words = {
      sizes.m,        sizes.n,        sizes.k,        type_code(p.a),
      type_code(p.b), type_code(p.d), p.groups.count, static_cast<int>(p.b_scale.scaling)};
  const std::uint64_t hash = XXH3_64bits(words.data(), sizeof(words));
  return p.epilogue.empty() ? hash : hash ^ XXH3_64bits(p.epilogue.data(), p.epilogue.size());
}

bool GemmFamily::contains(const GemmProblem& p) const {
  const GemmProblem& own = spelling_;
  const Sizes sizes = compiled_sizes(p);
  const auto same_operand = [](const OperandType& x, const OperandType& y) {
    return x.name == y.name && x.dtype == y.dtype && x.layout == y.layout;
  };
  return sizes.m == written_.sizes.m && sizes.n == written_.sizes.n &&
         sizes.k == written_.sizes.k && same_type(p.a, own.a) && same_type(p.b, own.b) &&
         same_type(p.c, own.c) && same_type(p.d, own.d) && p.math == own.math &&
         p.a_scale == own.a_scale && p.b_scale == own.b_scale &&
         p.groups.grouping == own.groups.grouping && p.groups.count == own.groups.count &&
         p.epilogue == own.epilogue &&
         std::equal(p.operand_types.begin(), p.operand_types.end(), own.operand_types.begin(),
                    own.operand_types.end(), same_operand);
}

bool GemmFamily::bind(const GemmProblem& problem, const ck_jit_gemm_args& args,
                      GemmParams& call) const {
  if (!bind_arguments(written_, problem, args, call)) return false;
  call.chiplets = card_.chiplets;
  if (transposed_) {
    std::swap(call.m, call.n);
    std::swap(call.a, call.b);
    std::swap(call.a_scale, call.b_scale);
  }
  return true;
}

int GemmFamily::bucket_of(const GemmParams& call) const {
  // Not call.k, which an alpha of 0 sets to 0: that must not ask for a kernel out of the range.
  return bucket_at(signature_.sizes, {call.m, call.n, call.declared_k});
}

int GemmFamily::planned_bucket(const GemmProblem& problem, const GemmParams& call) const {
  const Sizes low = oriented(range_ends(problem, &SizeRange::min));
  const Sizes high = oriented(range_ends(problem, &SizeRange::max));
  return bucket_at(signature_.sizes,
                   {std::clamp<std::int64_t>(call.m, low.m, high.m),
                    std::clamp<std::int64_t>(call.n, low.n, high.n), call.declared_k});
}

std::pair<int, int> GemmFamily::corner_buckets(const GemmProblem& problem) const {
  return {bucket_at(signature_.sizes, oriented(range_ends(problem, &SizeRange::min))),
          bucket_at(signature_.sizes, oriented(range_ends(problem, &SizeRange::max)))};
}

void GemmFamily::check_overlap(const GemmParams& call) const {
  codegen::check_overlap(signature_, call, transposed_);
}

Sizes GemmFamily::oriented(Sizes sizes) const {
  if (transposed_) std::swap(sizes.m, sizes.n);
  return sizes;
}

int GemmFamily::bucket_count() const {
  return bucket_at(signature_.sizes, {max_size, max_size, max_size}) + 1;
}

std::vector<int> GemmFamily::buckets(const GemmProblem& problem) const {
  const Sizes low = oriented(range_ends(problem, &SizeRange::min));
  const Sizes high = oriented(range_ends(problem, &SizeRange::max));
  std::vector<int> buckets;
  for (int bucket = 0; bucket < bucket_count(); ++bucket) {
    const Sizes sizes = typical_sizes(signature_.sizes, bucket);
    const auto within = [&](const Dimension& dimension) {
      const int band = dimension.band_of(sizes);
      return dimension.band_of(low) <= band && band <= dimension.band_of(high);
    };
    if (std::all_of(kDimensions.begin(), kDimensions.end(), within)) buckets.push_back(bucket);
  }
  return buckets;
}

Sizes GemmFamily::largest_sizes(const GemmProblem& problem, int bucket) const {
  Sizes largest = oriented(range_ends(problem, &SizeRange::max));
  const Sizes typical = typical_sizes(signature_.sizes, bucket);
  for (const Dimension& dimension : kDimensions) {
    if (dimension.band_of(typical) == kBands - 1) continue;
    largest.*dimension.size = std::min(largest.*dimension.size, typical.*dimension.size);
  }
  return largest;
}

std::string GemmFamily::bucket_name(int bucket) const {
  const Sizes sizes = typical_sizes(signature_.sizes, bucket);
  return fmt::format("gemm_{}_at_{}x{}x{}", to_text(signature_), sizes.m, sizes.n, sizes.k);
}

std::vector<Tile> GemmFamily::tiles() const {
  const Menu menu = bucket_count() > kBands ? Menu::short_list : Menu::full;
  std::vector<Tile> tiles;
  for (const MainLoop* loop : main_loops()) {
    const std::vector<Tile> own = loop->tiles(target_, signature_, menu);
    tiles.insert(tiles.end(), own.begin(), own.end());
    if (loop->is_general() && !own.empty()) break;
  }
  return tiles;
}

std::vector<double> GemmFamily::seconds(const std::vector<Tile>& tiles, int bucket,
                                        Card card) const {
  const Sizes sizes = typical_sizes(signature_.sizes, bucket);
  GemmKernel kernel{target_, signature_, {}};
  std::vector<double> seconds;
  for (const Tile& tile : tiles) {
    kernel.tile = tile;
    seconds.push_back(kernel.seconds(sizes, 1, card.compute_units));
  }
  return seconds;
}

// With one dynamic size, the best of every card and bucket would be too many to pre-warm.
std::vector<Tile> GemmFamily::shared_tiles() const {
  std::vector<Tile> menu = tiles();
  const std::vector<Card> cards = target_.cards();
  if (bucket_count() != kBands || cards.size() == 1) return menu;
  CostTable costs;
  for (const Card& card : cards) {
    for (int bucket = 0; bucket < kBands; ++bucket) costs.push_back(seconds(menu, bucket, card));
  }
  std::vector<std::size_t> picked = cover(costs, kBands, kMostSharedTiles);
  std::sort(picked.begin(), picked.end());  // so that ties fall as they do on the whole menu
  std::vector<Tile> shared;
  shared.reserve(picked.size());
  for (const std::size_t i : picked) shared.push_back(menu[i]);
  return shared;
}

std::vector<Tile> GemmFamily::listed_tiles(int bucket, const std::vector<Tile>& shared) const {
  CostTable costs;
  for (const Card& card : target_.cards()) costs.push_back(seconds(shared, bucket, card));
  std::vector<Tile> listed;
  for (const std::size_t i : cover(costs, 1, costs.size())) listed.push_back(shared[i]);
  return listed;
}

std::vector<GemmKernel> GemmFamily::for_every_card(const GemmProblem& problem) const {
  const std::vector<Tile> shared = shared_tiles();
  std::vector<GemmKernel> kernels;
  std::set<std::string> seen;
  const auto add = [&](const Tile& tile) {
    if (seen.insert(to_text(tile)).second) kernels.push_back({target_, signature_, tile});
  };
  std::vector<std::vector<Tile>> by_bucket;
  for (const int bucket : buckets(problem)) {
    by_bucket.push_back(listed_tiles(bucket, shared));
    add(by_bucket.back().front());
  }
  for (const auto& tiles : by_bucket) std::for_each(tiles.begin(), tiles.end(), add);
  return kernels;
}

GemmKernel GemmFamily::kernel(int bucket) const {
  // The leading card's own best is always listed, which spares it the ranking for the others.
  const bool leads = card_.compute_units == target_.hardware.compute_units;
  const std::vector<Tile> choices = leads ? tiles() : listed_tiles(bucket, shared_tiles());
  return {target_, signature_, choices.at(index_of_least(seconds(choices, bucket, card_)))};
}

std::vector<GemmKernel> GemmFamily::candidates(int bucket) const {
  const std::vector<Tile> menu = tiles();
  const std::vector<double> times = seconds(menu, bucket, card_);
  std::vector<std::size_t> ranking(menu.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::sort(ranking.begin(), ranking.end(), [&](std::size_t x, std::size_t y) {
    return std::pair(times[x], x) < std::pair(times[y], y);
  });

  std::vector<GemmKernel> kernels = {kernel(bucket)};
  const std::string chosen = to_text(kernels[0].tile);
  for (const std::size_t i : ranking) {
    if (to_text(menu[i]) != chosen) kernels.push_back({target_, signature_, menu[i]});
  }
  return kernels;
}

GemmKernel GemmFamily::generic_kernel() const {
  Signature signature = signature_;
  signature.wide_sums |= signature.sizes.k == kDynamic && signature.may_wrap(max_size);
  signature.sizes = {kDynamic, kDynamic, kDynamic};
  return {target_, signature, generic_tile(target_, signature)};
}

std::vector<GemmKernel> list_kernels(const Target& target, const GemmProblem& problem) {
  const GemmFamily family(target, problem);
  std::vector<GemmKernel> kernels = family.for_every_card(problem);
  kernels.push_back(family.generic_kernel());
  return kernels;
}

}  // namespace ck_jit::codegen

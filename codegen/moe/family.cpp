#include "codegen/moe/family.hpp"

#include <algorithm>
#include <map>

#include "codegen/gemm/bands.hpp"
#include "codegen/gemm/shortlist.hpp"
#include "codegen/gemm/tiled/menu.hpp"
#include "codegen/moe/arguments.hpp"
#include "codegen/moe/kernel.hpp"

namespace ck_jit::codegen::moe {
namespace {

using std::int64_t;

// The tokens have the bands of a product's rows.
constexpr Sizes kByTokens = {kDynamic, 1, 1};
constexpr std::size_t kCandidates = 8;

SizeRange tokens_range(const Description& p) {
  return p.m_range.sizing == CK_JIT_SIZE_DYNAMIC ? range_of(p.m_range) : dynamic(p.m, p.m);
}

class LayerFamily final : public Family {
 public:
  LayerFamily(std::shared_ptr<const MoeProblem> problem, Target target, Card card)
      : problem_(std::move(problem)),
        layer_(std::make_shared<Layer>(problem_->description())),
        target_(std::move(target)),
        card_(card) {}

  bool contains(const Problem& problem) const override {
    return problem_->shares_kernels_with(static_cast<const MoeProblem&>(problem));
  }

  bool bind(const Problem& problem, const void* args, Call& call) const override {
    const auto& launch = *static_cast<const ck_jit_moe_args*>(args);
    const int64_t tokens = tokens_of(description_of(problem), launch);
    call.bucket = bucket_for(tokens), call.card = card_;
    call.workspace = launch.workspace, call.workspace_size = launch.workspace_size;
    return bind_arguments(*layer_, tokens, launch, call.make<Bound>());
  }

  void check_overlap(const Call& call) const override {
    moe::check_overlap(*layer_, call.params<Bound>());
  }

  // Every kernel takes every count of tokens.
  int planned_bucket(const Problem& problem, const Call& call) const override {
    const SizeRange range = tokens_range(description_of(problem));
    return std::clamp(call.bucket, bucket_for(range.min), bucket_for(range.max));
  }

  int bucket_count() const override { return kBands; }

  std::vector<int> buckets(const Problem& problem) const override {
    const SizeRange range = tokens_range(description_of(problem));
    std::vector<int> list;
    for (int bucket = bucket_for(range.min); bucket <= bucket_for(range.max); ++bucket)
      list.push_back(bucket);
    return list;
  }

  std::string bucket_name(int bucket) const override {
    return fmt::format("{}_at_{}", layer_->name(), band_ends(kByTokens, bucket).m);
  }

  ProblemPtr sample(const Problem& problem, int bucket) const override {
    const SizeRange range = tokens_range(description_of(problem));
    return static_cast<const MoeProblem&>(problem).with_tokens(
        std::clamp(band_ends(kByTokens, bucket).m, range.min, range.max));
  }

  // An open range has no bound, so a plan's own size stands for it.
  std::size_t workspace_bound(const Problem& problem, int bucket,
                              const Kernel& /*kernel*/) const override {
    const Description& p = description_of(problem);
    return workspace_bytes(*layer_,
                           largest_in(kByTokens, bucket, {largest(p.m, p.m_range), 1, 1}).m);
  }

  Kernels kernels(int bucket) const override {
    const auto& [first, second] = layer_->signatures;
    return {ranked(bucket, 1).front(),
            kernel_of({generic_tile(target_, first), generic_tile(target_, second)})};
  }

  Kernels candidates(int bucket) const override { return ranked(bucket, kCandidates); }

 private:
  KernelPtr kernel_of(const std::array<Tile, 2>& tiles) const {
    return std::make_shared<LayerKernel>(layer_, target_, tiles);
  }

  // For the target's leading card, so that one file serves all its cards. Both the end of the band
  // and its middle count.
  std::vector<Tile> best_tiles(const Signature& s, int bucket) const {
    const int64_t end = band_ends(kByTokens, bucket).m;
    std::multimap<double, Tile> by_time;
    for (const Tile& tile : all_tiles(target_, s)) {
      double seconds = 0;
      for (const int64_t tokens : {end, end * 3 / 4}) {
        const Sizes sizes = {layer_->expected_rows(tokens), s.sizes.n, s.sizes.k};
        seconds +=
            GemmKernel{target_, s, tile}.seconds(sizes, 1, target_.leading_card().compute_units);
      }
      by_time.emplace(seconds, tile);
    }
    std::vector<Tile> tiles;
    tiles.reserve(by_time.size());
    for (const auto& [seconds, tile] : by_time) tiles.push_back(tile);
    return tiles;
  }

  // The two products' tiles are paired by rank.
  Kernels ranked(int bucket, std::size_t most) const {
    const std::vector<Tile> first = best_tiles(layer_->signatures[0], bucket),
                            second = best_tiles(layer_->signatures[1], bucket);
    Kernels list;
    for (std::size_t i = 0; i < std::min({most, first.size(), second.size()}); ++i)
      list.push_back(kernel_of({first[i], second[i]}));
    return list;
  }

  std::shared_ptr<const MoeProblem> problem_;
  std::shared_ptr<const Layer> layer_;
  Target target_;
  Card card_;
};

}  // namespace

int bucket_for(int64_t tokens) { return bucket_at(kByTokens, {tokens, 1, 1}); }

FamilyPtr layer_family(std::shared_ptr<const MoeProblem> problem, const Target& target, Card card) {
  return std::make_shared<LayerFamily>(std::move(problem), target, card);
}

}  // namespace ck_jit::codegen::moe

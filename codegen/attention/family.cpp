#include "codegen/attention/family.hpp"

#include <algorithm>
#include <array>

#include "codegen/attention/kernel.hpp"

namespace ck_jit::codegen::attention {
namespace {

using std::int64_t;

// The rows that each bucket's tile is chosen for, which but for the last are its most.
constexpr std::array<int64_t, 3> kBucketRows = {kStreamingRows, 64, 3072};
constexpr int kMiddle = 1, kLast = 2;
constexpr std::size_t kCandidates = 6;

int bucket_of(const Description& p, int64_t q_len, int64_t batch) {
  if (p.op != CK_JIT_ATTENTION) return kLast;
  if (p.batch_invariant != 0) return kMiddle;
  const int64_t queries = ceil_div(q_len, p.packed != 0 ? std::max<int64_t>(batch, 1) : 1);
  const int64_t rows = queries * (p.heads / kv_heads_of(p));
  return rows <= kBucketRows[0] ? 0 : rows <= kBucketRows[kMiddle] ? kMiddle : kLast;
}

SizeRange sizes_of(int64_t usual, const ck_jit_size_range& range) {
  return range.sizing == CK_JIT_SIZE_DYNAMIC ? range_of(range) : dynamic(usual, usual);
}

class AttentionFamily : public Family {
 public:
  AttentionFamily(std::shared_ptr<const AttentionProblem> problem, Target target, Card card)
      : problem_(std::move(problem)),
        target_(std::move(target)),
        card_(card),
        signature_(signature_of(problem_->description())) {}

  bool contains(const Problem& problem) const override {
    return problem_->shares_kernels_with(static_cast<const AttentionProblem&>(problem));
  }

  bool bind(const Problem& problem, const void* args, Call& call) const override {
    const auto& launch = *static_cast<const ck_jit_attention_args*>(args);
    auto& bound = call.make<Bound>();
    const bool has_work = bind_arguments(signature_, description_of(problem), launch, bound);
    call.bucket = bucket_of(description_of(problem), bound.params.q_len, bound.params.batch);
    call.card = card_;
    call.workspace = launch.workspace, call.workspace_size = launch.workspace_size;
    return has_work;
  }

  void check_overlap(const Call& call) const override {
    attention::check_overlap(signature_, call.params<Bound>().params);
  }

  // Every kernel takes every length.
  int planned_bucket(const Problem& problem, const Call& call) const override {
    const auto [first, last] = buckets_of(description_of(problem));
    return std::clamp(call.bucket, first, last);
  }

  int bucket_count() const override { return kBucketRows.size(); }

  std::vector<int> buckets(const Problem& problem) const override {
    std::vector<int> list;
    const auto [first, last] = buckets_of(description_of(problem));
    for (int bucket = first; bucket <= last; ++bucket) list.push_back(bucket);
    return list;
  }

  std::string bucket_name(int bucket) const override {
    return fmt::format("{}_rows{}", signature_.name(), kBucketRows.at(bucket));
  }

  ProblemPtr sample(const Problem& problem, int bucket) const override {
    Description p = description_of(problem);
    if (bucket_of(p, p.q_len, p.batch) != bucket) {
      const int64_t queries =
          std::max<int64_t>(kBucketRows.at(bucket) * kv_heads_of(p) / p.heads, 1);
      const SizeRange range = sizes_of(p.q_len, p.q_len_range);
      p.q_len = std::clamp(queries * (p.packed != 0 ? p.batch : 1), range.min, range.max);
    }
    // An open range has 1 as its usual size, which times nothing but the launch.
    const SizeRange keys = sizes_of(p.kv_len, p.kv_len_range);
    if (p.kv_len <= 1) p.kv_len = std::clamp<int64_t>(4096, keys.min, keys.max);
    return AttentionProblem::owning(p);
  }

  std::size_t workspace_bound(const Problem& /*problem*/, int /*bucket*/,
                              const Kernel& kernel) const override {
    return static_cast<const AttentionKernel&>(kernel).workspace_bound(card_);
  }

  Kernels kernels(int bucket) const override {
    Kernels list = ranked(bucket, false, 1);
    for (const Tiling& rival : rivals_in(bucket)) list.push_back(kernel_of({{rival}}));
    return list;
  }

  Tuned tuned_kernel() const override { return Tuned::replaces_all; }

  // Another tile would round otherwise.
  Kernels candidates(int bucket) const override {
    return ranked(bucket, false, signature_.batch_invariant ? 1 : kCandidates);
  }

  KernelPtr generic() const override { return ranked(kMiddle, true, 1).front(); }

 private:
  std::vector<Tiling> tilings(Pass pass, int bucket, bool generic) const {
    return rank_tilings({signature_, pass, target_.hardware, generic}, kBucketRows.at(bucket));
  }

  /// Of the best tiling, for the launches that suit it better.
  std::vector<Tiling> rivals_in(int bucket) const {
    if (bucket == kMiddle || signature_.op != CK_JIT_ATTENTION) return {};
    const std::vector<Tiling> all = tilings(Pass::forward, bucket, false);
    if (bucket == 0) {
      // Hopper's persistent workgroups stream many keys more evenly. But their threads cannot copy
      // a narrow head's odd pages as fast as memory gives them.
      const Tiling larger = tilings(Pass::forward, kMiddle, false).front();
      const bool lags = box_tokens_of(signature_, larger) == 0 && signature_.head_dim < 128;
      if (larger.feed == Feed::hopper && all[0].feed != Feed::hopper && !lags) return {larger};
      return {};
    }
    std::vector<Tiling> rivals;
    const auto add_best = [&](auto suits) {
      const auto found = std::find_if(all.begin(), all.end(), suits);
      if (found != all.end()) rivals.push_back(*found);
    };
    // Fewer rows may fill the card better.
    add_best([&](const Tiling& t) {
      return t.rows() < all[0].rows() && t.rows() >= kBucketRows[kMiddle];
    });
    // Few keys leave nothing to overlap, and pad a shorter tile less.
    add_best([&](const Tiling& t) {
      return all[0].overlaps && !t.overlaps && t.rows() == all[0].rows() && t.tokens < 128;
    });
    return rivals;
  }

  KernelPtr kernel_of(const Blueprint& blueprint) const {
    return std::make_shared<AttentionKernel>(signature_, blueprint, target_);
  }

  // A backward pass pairs the tiles of its two kernels by rank.
  Kernels ranked(int bucket, bool generic, std::size_t most) const {
    std::vector<std::vector<Tiling>> passes;
    const auto add = [&](Pass pass) {
      passes.push_back(tilings(pass, bucket, generic));
      most = std::min(most, passes.back().size());
    };
    if (signature_.is_merge()) most = 1;
    if (signature_.op == CK_JIT_ATTENTION) add(Pass::forward);
    if (signature_.is_backward()) add(Pass::query_gradients), add(Pass::key_gradients);

    Kernels list;
    for (std::size_t rank = 0; rank < most; ++rank) {
      Blueprint blueprint = {{}, generic};
      for (const std::vector<Tiling>& tilings : passes) blueprint.passes.push_back(tilings[rank]);
      list.push_back(kernel_of(blueprint));
    }
    return list;
  }

  std::shared_ptr<const AttentionProblem> problem_;
  Target target_;
  Card card_;
  Signature signature_;
};

}  // namespace

FamilyPtr make_family(std::shared_ptr<const AttentionProblem> problem, const Target& target,
                      Card card) {
  return std::make_shared<AttentionFamily>(std::move(problem), target, card);
}

std::pair<int, int> buckets_of(const Description& p) {
  const SizeRange queries = sizes_of(p.q_len, p.q_len_range),
                  batch = sizes_of(p.batch, p.batch_range);
  return {bucket_of(p, queries.min, batch.max), bucket_of(p, queries.max, batch.min)};
}

}  // namespace ck_jit::codegen::attention

#include "codegen/conv/family.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/conv/direct.hpp"
#include "codegen/conv/implicit.hpp"
#include "codegen/conv/product.hpp"
#include "codegen/conv/shortlist.hpp"

namespace ck_jit::codegen::conv {
namespace {

// Every bucket has the same kernels. They only keep apart what was tuned for launches whose pixels
// differ by a factor of 4.
constexpr int kBuckets = 12;

int bucket_of(const Extent& extent) {
  int bucket = 0;
  while (bucket < kBuckets - 1 && extent.images * volume(extent.y) > int64_t{64} << 2 * bucket)
    ++bucket;
  return bucket;
}

void append(ConvKernels& to, const ConvKernels& more) {
  to.insert(to.end(), more.begin(), more.end());
}

class ConvFamily final : public Family {
 public:
  ConvFamily(std::shared_ptr<const ConvProblem> problem, Target target, Card card)
      : problem_(std::move(problem)),
        target_(std::move(target)),
        card_(card),
        layer_(std::make_shared<Layer>(layer_of(problem_->description()))) {}

  bool contains(const Problem& problem) const override {
    return problem_->shares_kernels_with(static_cast<const ConvProblem&>(problem));
  }

  bool bind(const Problem& problem, const void* args, Call& call) const override {
    const auto& launch = *static_cast<const ck_jit_conv_args*>(args);
    auto& bound = call.make<Bound>();
    if (!bind_arguments(*layer_, description_of(problem), launch, bound)) return false;
    call.bucket = bucket_of(bound.extent), call.card = card_;
    call.workspace = launch.workspace, call.workspace_size = launch.workspace_size;
    return true;
  }

  void check_overlap(const Call& call) const override {
    conv::check_overlap(*layer_, call.params<Bound>());
  }

  int bucket_count() const override { return kBuckets; }
  std::vector<int> buckets(const Problem& problem) const override {
    return {usual_bucket(problem)};
  }
  int planned_bucket(const Problem& problem, const Call& /*call*/) const override {
    return usual_bucket(problem);
  }
  std::string bucket_name(int bucket) const override {
    return fmt::format("{}_pixels{}", layer_->name(), int64_t{64} << 2 * bucket);
  }

  std::size_t workspace_bound(const Problem& /*problem*/, int /*bucket*/,
                              const Kernel& kernel) const override {
    return static_cast<const ConvKernel&>(kernel).workspace_bound(card_.compute_units);
  }

  Kernels kernels(int /*bucket*/) const override {
    std::shared_ptr<const ConvKernels> list = std::atomic_load(&shortlist_);
    if (!list) {
      list = std::make_shared<ConvKernels>(shortlist_of(*layer_, target_, all_kernels()));
      std::atomic_store(&shortlist_, list);
    }
    return {list->begin(), list->end()};
  }

  Tuned tuned_kernel() const override { return Tuned::joins; }
  bool loads_buckets_whole() const override { return true; }

  Kernels candidates(int bucket) const override {
    const ConvKernels all = all_kernels();
    const Description& p = problem_->description();
    Extent extent = layer_->extent(p.batch, p.size);
    if (bucket_of(extent) != bucket) extent = extent_near(*layer_, 1, std::ldexp(40, 2 * bucket));
    std::vector<std::pair<double, std::size_t>> times;
    for (const auto& kernel : all)
      times.emplace_back(kernel->plan(extent, card_.compute_units).seconds, times.size());
    std::sort(times.begin(), times.end());
    Kernels ranked;
    ranked.reserve(times.size());
    for (const auto& time : times) ranked.push_back(all[time.second]);
    return ranked;
  }

  KernelPtr generic() const override {
    const KernelPtr direct = is_narrow(*layer_) ? generic_direct_kernel(layer_, target_) : nullptr;
    return direct ? direct : generic_implicit_kernel(layer_, target_);
  }

 private:
  int usual_bucket(const Problem& problem) const {
    return bucket_of(layer_->extent(description_of(problem).batch, description_of(problem).size));
  }

  ConvKernels all_kernels() const {
    ConvKernels direct = is_narrow(*layer_) ? direct_kernels(layer_, target_) : ConvKernels();
    // Such groups would fill next to nothing of a matrix instruction.
    if (!direct.empty() && layer_->groups > 1) return direct;
    ConvKernels all = product_kernels(layer_, target_);
    // Where GEMM's own kernels take every size, they are all that is needed.
    const auto is_total = [&](const auto& kernel) { return takes_any_size(*layer_, *kernel); };
    if (std::none_of(all.begin(), all.end(), is_total) || !layer_->channels_last)
      append(all, implicit_kernels(layer_, target_));
    append(all, direct);
    return all;
  }

  std::shared_ptr<const ConvProblem> problem_;
  Target target_;
  Card card_;
  LayerPtr layer_;
  mutable std::shared_ptr<const ConvKernels> shortlist_;  // made when it is first needed
};

}  // namespace

FamilyPtr make_family(std::shared_ptr<const ConvProblem> problem, const Target& target, Card card) {
  return std::make_shared<ConvFamily>(std::move(problem), target, card);
}

}  // namespace ck_jit::codegen::conv

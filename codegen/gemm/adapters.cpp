// GemmFamily and GemmKernel, as the runtime sees any family and kernel.
#include <algorithm>
#include <array>

#include "codegen/common/last_result.hpp"
#include "codegen/gemm/family.hpp"
#include "codegen/gemm/main_loop.hpp"
#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {
namespace {

using std::int64_t;

constexpr int64_t kLargestTimed = 8192;  // of a size whose range has no useful end

const GemmProblem& gemm_of(const Problem& problem) {
  return static_cast<const Gemm&>(problem).get();
}

class KernelAdapter final : public Kernel {
 public:
  explicit KernelAdapter(GemmKernel kernel) : kernel_(std::move(kernel)) {}

  const GemmKernel& get() const { return kernel_; }

  const Operation& operation() const override { return gemm_operation(); }
  const Target& target() const override { return kernel_.target; }
  std::string name() const override { return kernel_.name(); }
  std::string variant() const override { return to_text(kernel_.tile); }
  Source source() const override { return kernel_.source(); }

  std::vector<Figure> figures(const Problem& problem, Card card) const override {
    const GemmProblem& p = gemm_of(problem);
    const Sizes sizes = GemmFamily(kernel_.target, p).oriented({p.m, p.n, p.k});
    return kernel_.tile.loop->figures(kernel_, sizes, p.batch * p.outer_batch, card.compute_units);
  }

  bool accepts(const Call& call) const override {
    return kernel_.accepts(call.params<GemmParams>());
  }
  double seconds(const Call& call) const override { return schedule(call).seconds; }
  std::size_t workspace_bytes(const Call& call) const override {
    return kernel_.workspace_bytes(call.params<GemmParams>(), schedule(call));
  }
  bool workspace_is_optional(const Call& call) const override {
    return kernel_.workspace_is_optional(call.params<GemmParams>());
  }
  void launch(Call& call, Launcher& launcher) const override {
    auto& params = call.params<GemmParams>();
    params.workspace = reinterpret_cast<std::uintptr_t>(call.workspace);
    kernel_.launch(params, schedule(call), launcher);
  }

 private:
  // A launch asks up to three times, and the next one mostly has the same sizes.
  Schedule schedule(const Call& call) const {
    const auto& p = call.params<GemmParams>();
    const int units = call.card.compute_units;
    return schedules_.get(
        {p.m, p.n, p.k, p.batch, p.outer_batch, static_cast<std::uint32_t>(units)},
        [&] { return kernel_.schedule(p, units); });
  }

  GemmKernel kernel_;
  mutable LastResult<std::array<std::uint32_t, 6>, Schedule> schedules_;
};

Kernels adapted(std::vector<GemmKernel> kernels) {
  Kernels result;
  result.reserve(kernels.size());
  for (GemmKernel& kernel : kernels) result.push_back(make_kernel(std::move(kernel)));
  return result;
}

class FamilyAdapter final : public Family {
 public:
  FamilyAdapter(const Target& target, const GemmProblem& problem, Card card)
      : family_(target, problem, card),
        card_(card),
        generic_(make_kernel(family_.generic_kernel())) {}

  bool contains(const Problem& problem) const override {
    return family_.contains(gemm_of(problem));
  }

  bool bind(const Problem& problem, const void* args, Call& call) const override {
    const auto& x = *static_cast<const ck_jit_gemm_args*>(args);
    auto& params = call.make<GemmParams>();
    if (!family_.bind(gemm_of(problem), x, params)) return false;
    call.bucket = family_.bucket_of(params);
    call.card = card_;
    call.workspace = x.workspace, call.workspace_size = x.workspace_size;
    return true;
  }

  void check_overlap(const Call& call) const override {
    family_.check_overlap(call.params<GemmParams>());
  }

  int planned_bucket(const Problem& problem, const Call& call) const override {
    return family_.planned_bucket(gemm_of(problem), call.params<GemmParams>());
  }

  // A bucket has few kernels for batches, and a loop for special sizes may be alone to take a call.
  bool prefers_generic(const Kernel& kernel, const Call& call) const override {
    const bool may_suit_badly =
        batch_of(call.params<GemmParams>()) > 1 || !as_gemm(kernel)->tile.loop->is_general();
    return may_suit_badly && generic_->seconds(call) < kernel.seconds(call);
  }

  int bucket_count() const override { return family_.bucket_count(); }
  std::vector<int> buckets(const Problem& problem) const override {
    return family_.buckets(gemm_of(problem));
  }
  std::string bucket_name(int bucket) const override { return family_.bucket_name(bucket); }

  ProblemPtr sample(const Problem& problem, int bucket) const override {
    GemmProblem p = gemm_of(problem);
    const Sizes largest = family_.oriented(family_.largest_sizes(p, bucket));
    const auto set = [](int64_t& size, int64_t end, const SizeRange& range) {
      if (range.sizing == Sizing::dynamic) size = std::min(end, std::max(kLargestTimed, range.min));
    };
    set(p.m, largest.m, p.m_range), set(p.n, largest.n, p.n_range), set(p.k, largest.k, p.k_range);
    return make_gemm(std::move(p));
  }

  std::size_t workspace_bound(const Problem& problem, int bucket,
                              const Kernel& kernel) const override {
    const GemmProblem& p = gemm_of(problem);
    return as_gemm(kernel)->workspace_bound(family_.largest_sizes(p, bucket),
                                            p.batch * p.outer_batch, card_.compute_units);
  }

  Kernels kernels(int bucket) const override { return adapted(family_.kernels(bucket)); }
  Tuned tuned_kernel() const override { return Tuned::replaces_all; }
  bool is_planned(const Problem& problem, const Kernel& kernel) const override {
    const GemmProblem& p = gemm_of(problem);
    const auto is_range = [](const SizeRange& x) {
      return x.sizing == Sizing::dynamic && x.min < x.max;
    };
    return is_range(p.m_range) || is_range(p.n_range) || is_range(p.k_range) ||
           to_text(family_.usual_kernel(p).tile) == kernel.variant();
  }
  Kernels candidates(int bucket) const override { return adapted(family_.candidates(bucket)); }
  KernelPtr generic() const override { return generic_; }
  Kernels for_every_card(const Problem& problem) const override {
    return adapted(family_.for_every_card(gemm_of(problem)));
  }

 private:
  GemmFamily family_;
  Card card_;
  KernelPtr generic_;
};

}  // namespace

KernelPtr make_kernel(GemmKernel kernel) {
  return std::make_shared<KernelAdapter>(std::move(kernel));
}

const GemmKernel* as_gemm(const Kernel& kernel) {
  if (&kernel.operation() != &gemm_operation()) return nullptr;
  return &static_cast<const KernelAdapter&>(kernel).get();
}

FamilyPtr Gemm::family(const Target& target, Card card) const {
  return std::make_shared<FamilyAdapter>(target, get(), card);
}

}  // namespace ck_jit::codegen

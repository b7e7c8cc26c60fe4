#include "codegen/moe/route.hpp"

#include <cmath>

#include "codegen/common/binding.hpp"
#include "codegen/common/dtype.hpp"
#include "codegen/common/grid.hpp"
#include "codegen/common/overlap.hpp"
#include "codegen/common/source.hpp"
#include "codegen/gemm/problem.hpp"
#include "templates/moe/params.hpp"

namespace ck_jit::codegen::moe {
namespace {

using device::moe::RouteParams;
using std::int64_t;

// A wave holds all of a token's scores in its registers.
constexpr int64_t kMostExperts = 1024;

class RouteKernel final : public Kernel {
 public:
  RouteKernel(std::shared_ptr<const MoeProblem> problem, Target target)
      : problem_(std::move(problem)), p_(problem_->description()), target_(std::move(target)) {}

  const Operation& operation() const override { return problem_->operation(); }
  const Target& target() const override { return target_; }

  std::string name() const override {
    return fmt::format(
        "moe_route_{}_top{}of{}_groups{}of{}{}{}{}", name_of(static_cast<DType>(p_.dtype)), p_.topk,
        p_.experts, p_.topk_groups, p_.groups, p_.sigmoid != 0 ? "_sigmoid" : "",
        p_.renormalize != 0 ? "_renormalized" : "", p_.has_choice_bias != 0 ? "_biased" : "");
  }

  Source source() const override {
    SourceWriter writer(target_, name());
    writer.include("moe/route.hpp");
    writer.declare(fmt::format(R"(struct Config {{
  static constexpr Type kType = Type::{};
  static constexpr u32 kExperts = {}, kTopk = {}, kGroups = {}, kTopkGroups = {};
  static constexpr bool kSigmoid = {}, kRenormalize = {}, kHasChoiceBias = {};
}};
)",
                               name_of(static_cast<DType>(p_.dtype)), p_.experts, p_.topk,
                               p_.groups, p_.topk_groups, p_.sigmoid != 0, p_.renormalize != 0,
                               p_.has_choice_bias != 0));
    writer.add_entry("ck_jit_moe_route", exchanging_lanes(target_.hardware), 1, "moe::RouteParams",
                     "moe::Router<Config>::run");
    return writer.finish();
  }

  void launch(Call& call, Launcher& launcher) const override {
    const auto& params = call.params<RouteParams>();
    const auto lds_bytes = static_cast<int>(device::moe::route_lds_bytes(p_.experts, p_.groups));
    launcher.launch(
        0, listed_grid(target_, params.tokens, exchanging_lanes(target_.hardware), lds_bytes),
        &params, sizeof params);
  }

 private:
  std::shared_ptr<const MoeProblem> problem_;
  const Description& p_;
  Target target_;
};

class RouteFamily final : public Family {
 public:
  RouteFamily(std::shared_ptr<const MoeProblem> problem, const Target& target)
      : problem_(std::move(problem)), kernel_(std::make_shared<RouteKernel>(problem_, target)) {}

  bool contains(const Problem& problem) const override {
    return problem_->shares_kernels_with(static_cast<const MoeProblem&>(problem));
  }

  bool bind(const Problem& problem, const void* args, Call& call) const override {
    const Description& p = description_of(problem);
    const auto& x = *static_cast<const ck_jit_moe_args*>(args);
    const int64_t tokens = tokens_of(p, x);
    if (tokens == 0) return false;
    if (!std::isfinite(static_cast<float>(x.scale)))
      reject("scale is {}; it must be finite", x.scale);
    if (p.has_choice_bias == 0 && x.choice_bias != nullptr)
      reject("choice_bias is given, but the problem has none");
    const int64_t ld = checked_ld("ldx", x.ldx, Layout::row_major, {tokens, p.experts});
    extent("x", 0, tokens, ld);
    call.make<RouteParams>() = {
        address_of("x", x.x, bytes_of(static_cast<DType>(p.dtype))),
        p.has_choice_bias != 0 ? address_of("choice_bias", x.choice_bias, 4) : 0,
        address_of("topk_ids", x.topk_ids, 4),
        address_of("topk_weights", x.topk_weights, 4),
        ld,
        static_cast<device::u32>(tokens),
        static_cast<float>(x.scale)};
    return true;
  }

  void check_overlap(const Call& call) const override {
    const Description& p = problem_->description();
    const auto& x = call.params<RouteParams>();
    const auto type = static_cast<DType>(p.dtype);
    const std::pair<const char*, StridedView> tensors[] = {
        {"topk_ids", {x.ids, 4 * p.topk * x.tokens}},
        {"topk_weights", {x.weights, 4 * p.topk * x.tokens}},
        {"x", {x.logits, bytes_of(type, p.experts), {{{x.tokens, bytes_of(type, x.ld)}}}}},
        {"choice_bias", {x.choice_bias, 4 * p.experts}}};
    for (const auto* output = tensors; output != tensors + 2; ++output) {
      for (const auto* other = output + 1; other != std::end(tensors); ++other) {
        if (other->second.address == 0 ||
            overlap_of(output->second, other->second) == Overlap::none)
          continue;
        reject("{0} overlaps {1}, so the result would depend on timing. Give {0} memory of its own",
               output->first, other->first);
      }
    }
  }

  std::string bucket_name(int /*bucket*/) const override { return kernel_->name(); }
  Kernels kernels(int /*bucket*/) const override { return {kernel_}; }

 private:
  std::shared_ptr<const MoeProblem> problem_;
  KernelPtr kernel_;
};

}  // namespace

void check_route(const Description& p) {
  if (p.experts < p.topk || p.experts > kMostExperts)
    reject("experts is {}; it must be from topk, {}, to {}", p.experts, p.topk, kMostExperts);
  if (p.groups == 0 && p.topk_groups == 0) return;
  if (p.groups < 1 || p.experts % p.groups != 0)
    reject("{} experts cannot form {} equal groups", p.experts, p.groups);
  if (p.topk_groups < 1 || p.topk_groups > p.groups ||
      p.topk_groups * (p.experts / p.groups) < p.topk) {
    reject(
        "topk_groups is {}; it must be at most the {} groups, and they must hold topk experts, {}",
        p.topk_groups, p.groups, p.topk);
  }
}

FamilyPtr route_family(std::shared_ptr<const MoeProblem> problem, const Target& target) {
  return std::make_shared<RouteFamily>(std::move(problem), target);
}

}  // namespace ck_jit::codegen::moe

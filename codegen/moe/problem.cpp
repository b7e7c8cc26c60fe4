#include "codegen/moe/problem.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/bands.hpp"
#include "codegen/moe/family.hpp"
#include "codegen/moe/layer.hpp"
#include "codegen/moe/problem_text.hpp"
#include "codegen/moe/route.hpp"

namespace ck_jit::codegen::moe {
namespace {

using std::int64_t;

constexpr int64_t kMostTopk = 1024;

// The numbers that the kernels depend on, in three parts: those of both operations, and each one's
// own.
auto shared_key(const Description& p) {
  return std::array<int64_t, 4>{p.op, p.dtype, p.experts, p.topk};
}

auto layer_key(const Description& p) {
  return std::array<int64_t, 14>{p.hidden,         p.inter,        p.interleaved,  p.global_experts,
                                 p.bias,           p.has_factors,  p.math,         p.w_dtype,
                                 p.w_layout,       p.w_scaling,    p.w_scale_size, p.w_scale_dtype,
                                 p.w_scale_layout, p.w_zero_points};
}

auto route_key(const Description& p) {
  return std::array<int64_t, 5>{p.sigmoid, p.renormalize, p.has_choice_bias, p.groups,
                                p.topk_groups};
}

}  // namespace

MoeProblem::MoeProblem(const Description& description) : description_(description) {
  if (description_.activation == nullptr) description_.activation = "";
}

std::shared_ptr<const MoeProblem> MoeProblem::owning(const Description& description) {
  const auto problem = std::make_shared<MoeProblem>(description);
  problem->activation_ = std::make_shared<std::string>(problem->description_.activation);
  problem->description_.activation = problem->activation_->c_str();
  return problem;
}

bool MoeProblem::shares_kernels_with(const MoeProblem& other) const {
  const Description &x = description_, &y = other.description_;
  return shared_key(x) == shared_key(y) && layer_key(x) == layer_key(y) &&
         route_key(x) == route_key(y) && std::string_view(x.activation) == y.activation;
}

ProblemPtr MoeProblem::with_tokens(int64_t m) const {
  Description resized = description_;
  resized.m = m;
  return owning(resized);
}

std::uint64_t MoeProblem::family_hash() const {
  std::uint64_t hash = std::hash<std::string_view>()(description_.activation);
  for (const int64_t value : shared_key(description_)) hash = mix_hash(hash, value);
  for (const int64_t value : layer_key(description_)) hash = mix_hash(hash, value);
  return hash;
}

std::uint64_t MoeProblem::launch_hash(const void* args) const {
  if (description_.op == CK_JIT_MOE_ROUTE) return 0;
  return bucket_for(tokens_of(description_, *static_cast<const ck_jit_moe_args*>(args)));
}

Fields MoeProblem::fields() const { return write_problem(description_); }

FamilyPtr MoeProblem::family(const Target& target, Card card) const {
  check(description_);
  if (description_.op == CK_JIT_MOE_ROUTE) return route_family(owning(description_), target);
  return layer_family(owning(description_), target, card);
}

// As if the tokens went to as many experts as they can.
Work MoeProblem::work() const {
  const Description& p = description_;
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const double tokens = real(p.m), element = real(bytes_of(static_cast<DType>(p.dtype)));
  const double choices = 8 * tokens * real(p.topk);
  if (p.op == CK_JIT_MOE_ROUTE) return {0, tokens * real(p.experts) * element + choices};
  const Layer layer(p);
  const double pairs = real(layer.expected_rows(p.m));
  const double weights = real(p.hidden) * real(p.inter) * (layer.activation.gated ? 3 : 2);
  return {2 * pairs * weights,
          std::min(pairs, real(p.experts)) * weights * bits_of(layer.products[0].b.dtype) / 8 +
              2 * tokens * real(p.hidden) * element + choices};
}

ProblemPtr MoeProblem::as_launched(const void* args) const {
  return with_tokens(tokens_of(description_, *static_cast<const ck_jit_moe_args*>(args)));
}

ProblemPtr MoeProblem::at_largest() const {
  return with_tokens(largest(description_.m, description_.m_range));
}

void check(const Description& p) {
  const std::string_view name = operation_of(p.op).name;
  const DType type = known_type("dtype", p.dtype);
  if (type != DType::f32 && !is_half(type))
    reject("dtype is {}; it must be f32, f16 or bf16", name_of(type));
  check_range("m", range_of(p.m_range));
  tokens_of(p, CK_JIT_MOE_ARGS_INIT);
  if (p.topk < 1 || p.topk > kMostTopk)
    reject("topk is {}; it must be from 1 to {}", p.topk, kMostTopk);

  const bool routes = p.op == CK_JIT_MOE_ROUTE;
  if (routes ? layer_key(p) != layer_key({}) || *p.activation != 0 : route_key(p) != route_key({}))
    reject("this {} has fields of {} set", name, routes ? "the layer" : "the routing");
  if (routes) {
    check_route(p);
  } else {
    static_cast<void>(Layer(p));
  }
}

int64_t tokens_of(const Description& p, const ck_jit_moe_args& args) {
  const int64_t m = launch_size("m", args.m, p.m, range_of(p.m_range), kDynamic);
  check_size("m * topk", m * std::clamp<int64_t>(p.topk, 1, kMostTopk));
  return m;
}

}  // namespace ck_jit::codegen::moe

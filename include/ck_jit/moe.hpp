// Mixtures of experts in C++17: inline code over <ck_jit/moe.h>, which describes the fields.
#pragma once

#include <ck_jit/moe.h>

#include <ck_jit/operation.hpp>
#include <cstdint>
#include <string>

namespace ck_jit {
inline namespace v0_2 {
namespace detail {
struct MoeBinding;
}  // namespace detail

struct MoeProblem {
  using Binding = detail::MoeBinding;

  DType dtype = DType::unspecified;
  std::int64_t m = 0, hidden = 0, inter = 0, experts = 0, topk = 0;
  std::string activation = "swiglu";
  bool interleaved = false;
  std::int64_t global_experts = 0;
  DType bias = DType::unspecified;
  DType w_dtype = DType::unspecified;
  Layout w_layout = Layout::unspecified;
  Scale w_scale{};
  bool has_factors = false;
  Math math = Math::standard;
  SizeRange m_range{};
};

struct MoeRouteProblem {
  using Binding = detail::MoeBinding;

  DType dtype = DType::unspecified;
  std::int64_t m = 0, experts = 0, topk = 0;
  bool sigmoid = false, renormalize = false, has_choice_bias = false;
  std::int64_t groups = 0, topk_groups = 0;
  SizeRange m_range{};
};

struct MoeArgs : ck_jit_moe_args {
  MoeArgs() : ck_jit_moe_args(CK_JIT_MOE_ARGS_INIT) {}
};

namespace detail {

struct MoeBinding {
  using Args = MoeArgs;
  using Description = ck_jit_moe_problem;
  static constexpr auto run = ck_jit_moe;
  static constexpr auto workspace_size = ck_jit_moe_get_workspace_size;
  static constexpr auto create = ck_jit_moe_problem_create;
  static constexpr auto run_plan = ck_jit_moe_plan_run;

  static ck_jit_moe_args to_c(const Args& x) { return x; }

  static Description describe(const MoeProblem& p) {
    using detail::to_c;
    Description c = common(CK_JIT_MOE, p);
    c.hidden = p.hidden, c.inter = p.inter, c.global_experts = p.global_experts;
    c.activation = c_text(p.activation, "the activation"), c.interleaved = p.interleaved;
    c.bias = to_c(p.bias), c.has_factors = p.has_factors, c.math = to_c(p.math);
    c.w_dtype = to_c(p.w_dtype), c.w_layout = to_c(p.w_layout);
    c.w_scaling = to_c(p.w_scale.scaling), c.w_scale_size = p.w_scale.size;
    c.w_scale_dtype = to_c(p.w_scale.dtype), c.w_scale_layout = to_c(p.w_scale.layout);
    c.w_zero_points = p.w_scale.zero_points;
    return c;
  }

  static Description describe(const MoeRouteProblem& p) {
    Description c = common(CK_JIT_MOE_ROUTE, p);
    c.sigmoid = p.sigmoid, c.renormalize = p.renormalize, c.has_choice_bias = p.has_choice_bias;
    c.groups = p.groups, c.topk_groups = p.topk_groups;
    return c;
  }

 private:
  template <class Problem>
  static Description common(ck_jit_moe_op op, const Problem& p) {
    Description c{};
    c.op = op, c.dtype = detail::to_c(p.dtype), c.m = p.m, c.m_range = range_to_c(p.m_range);
    c.experts = p.experts, c.topk = p.topk;
    return c;
  }
};

}  // namespace detail

/// Each is called as gemm() is: moe([context,] problem, args[, stream]).
inline constexpr detail::Function<MoeProblem> moe{};
inline constexpr detail::Function<MoeRouteProblem> moe_route{};

using MoePlan = BasicPlan<detail::MoeBinding>;

}  // namespace v0_2
}  // namespace ck_jit

#include "src/ops/moe/reference.hpp"

#include "codegen/moe/problem.hpp"

namespace ck_jit::check {
namespace {

// clang-format off
constexpr SuiteCase kSuite[] = {
    {CK_JIT_MOE,       "plain",            "m=70; dtype=bf16; hidden=256; inter=192; experts=6; topk=2"},
    {CK_JIT_MOE,       "on one rank",      "m=40; dtype=f16; hidden=136; inter=72; experts=3; topk=4; global_experts=8; w_layout=r"},
    {CK_JIT_MOE,       "as in gpt-oss",    "m=5; dtype=bf16; hidden=288; inter=288; experts=8; topk=4; w_dtype=f4e2m1; w_scale=group:32:f8e8m0; bias=bf16; interleaved=true"},
    {CK_JIT_MOE_ROUTE, "by a softmax",     "m=70; dtype=bf16; experts=128; topk=8; renormalize=true"},
    {CK_JIT_MOE_ROUTE, "as in DeepSeek-V3", "m=70; dtype=f32; experts=256; topk=8; sigmoid=true; renormalize=true; has_choice_bias=true; groups=8; topk_groups=4"},
};
// clang-format on

class MoeReference : public Reference {
 public:
  explicit MoeReference(ck_jit_moe_op op) : op_(op) {}

  OperandsPtr usual(const codegen::Problem& problem) const override {
    return moe_operands(problem, {});
  }

  std::vector<OperandsPtr> launches(const codegen::Problem& problem, std::uint64_t seed,
                                    bool quick) const override {
    const auto& p = codegen::moe::description_of(problem);
    std::vector<OperandsPtr> list;
    const auto add = [&](MoeTrialOptions options) {
      options.seed = seed + list.size();
      list.push_back(moe_operands(problem, options));
    };
    for (const std::int64_t m : sizes_to_try(p.m, codegen::range_of(p.m_range))) add({m});
    if (quick) return list;
    add({p.m, MoeTrialOptions::hostile, 1, 3});
    add({p.m, MoeTrialOptions::one_expert, 0, 16});
    return list;
  }

  std::vector<SuiteEntry> suite() const override {
    return suite_of(kSuite, op_, codegen::moe::operation_of(op_).name);
  }

 private:
  ck_jit_moe_op op_;
};

}  // namespace

OperandsPtr moe_operands(const codegen::Problem& problem, MoeTrialOptions options) {
  const auto& p = codegen::moe::description_of(problem);
  if (options.m == unset) options.m = p.m;
  return p.op == CK_JIT_MOE ? layer_operands(problem, options) : route_operands(problem, options);
}

const Reference& moe_reference(ck_jit_moe_op op) {
  // Never destroyed, as threads may outlive the statics at exit.
  static const auto &layer = *new MoeReference(CK_JIT_MOE),
                    &route = *new MoeReference(CK_JIT_MOE_ROUTE);
  return op == CK_JIT_MOE ? layer : route;
}

}  // namespace ck_jit::check

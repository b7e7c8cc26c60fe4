// The layer and its routing against float64.
#include <gmock/gmock.h>

#include <ck_jit/moe.hpp>
#include <cmath>

#include "codegen/moe/problem.hpp"
#include "src/check/trial.hpp"
#include "src/ops/moe/reference.hpp"
#include "src/ops/operations.hpp"
#include "src/options.hpp"
#include "src/platform/launcher.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

using Options = check::MoeTrialOptions;
using testing::ElementsAre;

bool runs_all() { return !runtime::environment("CK_JIT_TEST_ALL").empty(); }

codegen::ProblemPtr parse(const std::string& text) {
  return ops::parse_problem(codegen::split_fields(text));
}

testing::AssertionResult verdict_on(const check::Trial& trial, const std::string& text) {
  const check::Verdict verdict = trial.check();
  if (verdict.ok() && verdict.checked > 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << text << "\n"
                                     << trial.operands().remark() << "\n"
                                     << verdict.message;
}

class CountingLauncher final : public codegen::Launcher {
 public:
  CountingLauncher(runtime::Platform& platform, const runtime::Module& module)
      : real_(platform, module, nullptr) {}

  void launch(int entry, const codegen::Grid& grid, const void* argument,
              std::size_t bytes) override {
    ++launches;
    real_.launch(entry, grid, argument, bytes);
  }
  codegen::TensorMap encode(const codegen::TensorView& view) override { return real_.encode(view); }

  int launches = 0;

 private:
  runtime::StreamLauncher real_;
};

class Moe : public OnDevice {
 protected:
  /// Through the public API, with the kernel that it chooses.
  testing::AssertionResult is_right(const std::string& text, const Options& options = {}) {
    const codegen::ProblemPtr problem = parse(text);
    const check::Trial trial(rig.platform(), check::moe_operands(*problem, options));
    detail::check(ck_jit_moe(rig.context().get(), &codegen::moe::description_of(*problem),
                             static_cast<const ck_jit_moe_args*>(trial.args()), nullptr));
    return verdict_on(trial, text);
  }

  /// With the kernel of so many tokens or the generic one, in four launches, on a workspace of
  /// NaNs.
  testing::AssertionResult is_right_by_kernel_for(int bucket, bool generic,
                                                  const std::string& text) {
    const codegen::ProblemPtr problem = parse(text);
    const check::Trial trial(rig.platform(),
                             check::moe_operands(*problem, {unset, Options::hostile}));
    const codegen::FamilyPtr family = problem->family(rig.target(), rig.target().leading_card());
    codegen::Call call;
    family->bind(*problem, trial.args(), call);
    const codegen::KernelPtr kernel = family->kernels(bucket).at(generic ? 1 : 0);
    if (!kernel->accepts(call))
      return testing::AssertionFailure() << kernel->name() << " refuses it";

    const runtime::Binary binary = runtime::Compiler().compile(rig.target(), kernel->source());
    const auto module = rig.platform().load(binary.code, binary.entries);
    const Buffer workspace(rig.platform(), DType::i8,
                           std::vector<double>(kernel->workspace_bytes(call), -1));
    call.workspace = workspace.data();
    CountingLauncher launcher(rig.platform(), *module);
    kernel->launch(call, launcher);
    EXPECT_EQ(launcher.launches, 4);
    return verdict_on(trial, kernel->name());
  }
};

constexpr const char* kGptOss =
    "op=moe; m=21; dtype=bf16; hidden=288; inter=352; experts=5; topk=2; w_dtype=f4e2m1; "
    "w_scale=group:32:f8e8m0; bias=bf16; interleaved=true; "
    "activation=min(gate, 7) * sigmoid(1.702 * min(gate, 7)) * (clamp(up, -7, 7) + 1)";

using EveryCard = Moe;

TEST_P(EveryCard, RunsGptOssLayerOnBothLoops) {
  EXPECT_TRUE(is_right_by_kernel_for(0, false, kGptOss));
  EXPECT_TRUE(is_right_by_kernel_for(8, false, kGptOss));
}

TEST_P(EveryCard, RoutesAsDeepSeekV3Does) {
  const std::string text =
      "op=moe_route; m=40; dtype=f32; experts=160; topk=6; sigmoid=true; renormalize=true; "
      "has_choice_bias=true; groups=8; topk_groups=3";
  EXPECT_TRUE(is_right(text));
  EXPECT_TRUE(is_right(text, {unset, Options::hostile, 1, 3}));
}

INSTANTIATE_TEST_SUITE_P(
    , EveryCard,
    testing::ValuesIn(devices(runs_all() ? simulated_families()
                                         : std::vector<std::string>{"sim:gfx950", "sim:gfx1100"})),
    name_of_device);

TEST_P(Moe, TakesAnyRoutingAndWidth) {
  const std::string text = "op=moe; m=50; dtype=bf16; hidden=133; inter=77; experts=7; topk=3";
  EXPECT_TRUE(is_right(text));
  EXPECT_TRUE(is_right(text, {unset, Options::hostile, 1, 3}));
  EXPECT_TRUE(is_right(text, {unset, Options::one_expert}));
  EXPECT_TRUE(is_right(text, {1}));
}

TEST_P(Moe, SortsMorePairsThanItHasThreads) {
  EXPECT_TRUE(is_right(
      "op=moe; m=400; dtype=f16; hidden=32; inter=32; experts=40; topk=5; global_experts=96"));
}

TEST_P(Moe, TakesWeightsOfEveryKind) {
  const std::string sizes = "op=moe; m=9; hidden=256; inter=192; experts=3; topk=2; ";
  std::vector<std::string> kinds = {
      "dtype=f16; w_layout=r; activation=relu(acc) * relu(acc); bias=f32",
      "dtype=f16; w_dtype=u4; w_scale=group:128:f16:zeros; activation=geglu",
      "dtype=bf16; w_dtype=i8; w_scale=channel; interleaved=true",
      "dtype=bf16; w_dtype=f4e2m1; w_scale=group:16:f8e4m3; has_factors=true; bias=f16"};
  if (runs_all()) {
    kinds.insert(kinds.end(),
                 {"dtype=bf16; w_dtype=f8e4m3; w_scale=block:128; interleaved=true", "dtype=f32",
                  "dtype=f32; w_dtype=bf16", "dtype=bf16; w_dtype=f8e5m2; w_scale=tensor"});
  }
  for (const std::string& kind : kinds) {
    EXPECT_TRUE(is_right(sizes + kind));
    if (runs_all()) {
      EXPECT_TRUE(is_right_by_kernel_for(9, false, sizes + kind));
    }
  }
}

TEST_P(Moe, HasAGenericKernel) { EXPECT_TRUE(is_right_by_kernel_for(0, true, kGptOss)); }

TEST_P(Moe, RoutesByEachRule) {
  for (const char* rule :
       {"dtype=bf16; experts=8; topk=2", "dtype=f16; experts=130; topk=8; renormalize=true",
        "dtype=f32; experts=1; topk=1; sigmoid=true",
        "dtype=bf16; experts=96; topk=70; groups=6; topk_groups=5"}) {
    const std::string text = std::string("op=moe_route; m=30; ") + rule;
    EXPECT_TRUE(is_right(text));
    EXPECT_TRUE(is_right(text, {unset, Options::hostile}));
  }
}

TEST_P(Moe, TiesGoToTheLowerExpertAndNanComesLast) {
  const Buffer logits(rig.platform(), DType::f32,
                      std::vector<double>{1, 3, 3, 3, NAN, -200, -HUGE_VAL, NAN, -0.0, HUGE_VAL, 0,
                                          NAN, NAN, NAN, NAN, NAN});
  const Buffer ids(rig.platform(), DType::i32, 8), weights(rig.platform(), DType::f32, 8);
  MoeArgs args;
  args.x = logits.data(), args.topk_ids = static_cast<std::int32_t*>(ids.data());
  args.topk_weights = static_cast<float*>(weights.data());
  plan(rig.context(), MoeRouteProblem{DType::f32, 4, 4, 2, false, true}).run(args);
  EXPECT_THAT(ids.get(), ElementsAre(1, 2, 1, 0, 1, 0, 0, 1));
  EXPECT_THAT(weights.get(), ElementsAre(0.5, 0.5, 1, 0, 1, 0, 0, 0));
}

TEST_P(Moe, APlanTakesAnyTokensInItsWorkspaceAndRepeatsItsBits) {
  MoeProblem problem = {DType::bf16, 16, 64, 48, 4, 2};
  problem.m_range = dynamic(0, 16);
  const MoePlan planned = plan(rig.context(), problem);
  const Buffer workspace(rig.platform(), DType::i8,
                         static_cast<std::int64_t>(planned.workspace_size()));
  const codegen::ProblemPtr parsed =
      parse("op=moe; m=16; dtype=bf16; hidden=64; inter=48; experts=4; topk=2");
  for (const std::int64_t tokens : {0, 3, 16}) {
    const check::Trial trial(rig.platform(), check::moe_operands(*parsed, {tokens}));
    MoeArgs args;
    static_cast<ck_jit_moe_args&>(args) = *static_cast<const ck_jit_moe_args*>(trial.args());
    args.workspace = workspace.data(), args.workspace_size = planned.workspace_size();
    planned.run(args);
    EXPECT_TRUE(trial.check().ok()) << tokens;

    const Buffer first(rig.platform(), DType::bf16, 16L * 64),
        second(rig.platform(), DType::bf16, 16L * 64);
    for (const Buffer* out : {&first, &second}) args.out = out->data(), planned.run(args);
    EXPECT_EQ(first.get(0, tokens * 64), second.get(0, tokens * 64));
  }
}

INSTANTIATE_TEST_SUITE_P(, Moe, testing::ValuesIn(devices({"sim:gfx942"})), name_of_device);

using MoeCompiles = ForTarget;

TEST_P(MoeCompiles, WithNoScratch) {
  const std::string tokens = runs_all() ? "m=1..8192; " : "m=16; ";
  for (const char* text :
       {"op=moe; dtype=bf16; hidden=2880; inter=2880; experts=32; topk=4; w_dtype=f4e2m1; "
        "w_scale=group:32:f8e8m0; bias=bf16; interleaved=true",
        "op=moe; dtype=bf16; hidden=512; inter=256; experts=8; topk=2; w_dtype=f8e4m3; "
        "w_scale=block:128",
        "op=moe_route; dtype=f32; experts=1024; topk=8; has_choice_bias=true; groups=8; "
        "topk_groups=4"}) {
    for (const codegen::KernelPtr& kernel : list_kernels(target, *parse(tokens + text))) {
      for (const runtime::Resources& used : compiler.compile(target, kernel->source()).resources)
        EXPECT_EQ(used.spills + used.scratch_bytes, 0) << kernel->name();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, MoeCompiles, testing::Values("gfx942", "gfx950", "gfx1201", "sm_90"),
                         name_of_device);

}  // namespace
}  // namespace ck_jit::test

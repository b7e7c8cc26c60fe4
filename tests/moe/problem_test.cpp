// What a mixture of experts takes and refuses, with no device.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ck_jit/moe.hpp>

#include "codegen/moe/problem.hpp"
#include "src/ops/operations.hpp"

namespace ck_jit::test {
namespace {

codegen::ProblemPtr parse(const std::string& text) {
  return ops::parse_problem(codegen::split_fields(text));
}

auto rejects(const char* words) { return testing::ThrowsMessage<Error>(testing::HasSubstr(words)); }

TEST(MoeProblem, SurvivesItsText) {
  for (const char* text :
       {"op=moe; m=1..8192; dtype=bf16; experts=32; topk=4; hidden=2880; inter=2880; "
        "activation=geglu; "
        "interleaved=true; global_experts=128; bias=f32; w_dtype=f4e2m1; "
        "w_scale=group:16:f8e4m3:r; "
        "has_factors=true; math=flush_denormals",
        "op=moe; m=5; dtype=f16; experts=2; topk=1; hidden=8; inter=3; w_layout=r",
        "op=moe_route; m=1..; dtype=f32; experts=256; topk=8; sigmoid=true; renormalize=true; "
        "has_choice_bias=true; groups=8; topk_groups=4"}) {
    EXPECT_EQ(to_text(*parse(text)), text);
  }
}

TEST(MoeProblem, NamesWhatIsWrong) {
  const std::string layer = "op=moe; m=4; dtype=bf16; experts=4; topk=2; hidden=64; ";
  const std::string route = "op=moe_route; m=4; dtype=f32; ";
  const std::pair<std::string, const char*> cases[] = {
      {layer + "inter=0", "inter is 0"},
      {layer + "inter=7; w_dtype=f4e2m1", "k is 7"},
      {layer + "inter=8; activation=gate * s", "reads 's'"},
      {layer + "inter=8; activation=gelu(acc); interleaved=true", "has no gate"},
      {layer + "inter=8; interleaved=true; w_layout=r", "w_layout cannot be r"},
      {layer + "inter=8; w_dtype=f32", "B is f32"},
      {"op=moe; m=2000000000; dtype=bf16; experts=4; topk=2; hidden=8; inter=8", "m * topk"},
      {"op=moe; m=1; dtype=i8; experts=4; topk=2; hidden=8; inter=8", "dtype is i8"},
      {route + "experts=4; topk=5", "from topk, 5"},
      {route + "experts=10; topk=2; groups=4; topk_groups=1", "cannot form 4 equal groups"},
      {route + "experts=8; topk=3; groups=4; topk_groups=1", "must hold topk"}};
  for (const auto& each : cases) EXPECT_THAT([&] { parse(each.first); }, rejects(each.second));
}

TEST(MoeProblem, RefusesALaunchThatWouldGoWrong) {
  const auto problem =
      parse("op=moe; m=4; dtype=bf16; experts=4; topk=2; hidden=64; inter=8; bias=bf16");
  const codegen::Target target = codegen::parse_target("gfx942");
  const codegen::FamilyPtr family = problem->family(target, target.leading_card());
  static float input[256], output[256];
  static std::int32_t ids[8];
  MoeArgs right;
  right.x = right.w1.data = right.w2.data = right.w1.bias = right.w2.bias = right.topk_weights =
      input;
  right.out = output, right.topk_ids = ids;
  const auto bind = [&](auto change) {
    return [&, change] {
      MoeArgs args = right;
      change(args);
      codegen::Call call;
      family->bind(*problem, static_cast<const ck_jit_moe_args*>(&args), call);
      family->check_overlap(call);
    };
  };
  EXPECT_NO_THROW(bind([](MoeArgs& x) { x.x = x.out; })());
  EXPECT_THAT(bind([](MoeArgs& x) { x.w2.bias = nullptr; }), rejects("w2: the bias is null"));
  EXPECT_THAT(bind([](MoeArgs& x) { x.w1.scale = x.x; }), rejects("w1: the scale is given"));
  EXPECT_THAT(bind([](MoeArgs& x) { x.expert_map = x.topk_ids; }), rejects("expert_map is given"));
  EXPECT_THAT(bind([](MoeArgs& x) { x.ldx = 63; }), rejects("ldx is 63"));
  EXPECT_THAT(bind([](MoeArgs& x) { x.out = x.topk_weights; }),
              rejects("out overlaps topk_weights"));
}

}  // namespace
}  // namespace ck_jit::test

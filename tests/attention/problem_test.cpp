// Attention's problems and launches, with no device.
#include <gmock/gmock.h>

#include <set>

#include "tests/attention/fixture.hpp"

namespace ck_jit::test {
namespace {

using testing::HasSubstr;

const char* const kSizes = "dtype=bf16; heads=8; q_len=4; kv_len=9; head_dim=64; ";

/// The error's message, or nothing.
std::string fault_of(const std::string& fields, const AttentionArgs* args = nullptr) try {
  const codegen::ProblemPtr problem = parse_attention(fields);
  if (args == nullptr) return "";
  const codegen::Target target = codegen::parse_target("gfx942");
  const codegen::FamilyPtr family = problem->family(target, target.leading_card());
  const ck_jit_attention_args launch = detail::AttentionBinding::to_c(*args);
  codegen::Call call;
  if (family->bind(*problem, &launch, call)) family->check_overlap(call);
  return "";
} catch (const Error& error) {
  return error.what();
}

TEST(AttentionProblem, SurvivesItsText) {
  for (const auto op : {"attention", "attention_backward", "attention_merge"}) {
    for (const check::SuiteEntry& entry : ops::operation_named(op).reference.suite()) {
      const std::string text = to_text(*parse_attention(entry.problem));
      EXPECT_EQ(to_text(*parse_attention(text)), text);
    }
  }
}

TEST(AttentionProblem, NamesWhatIsWrong) {
  for (const auto& [fields, message] : std::vector<std::pair<const char*, const char*>>{
           {"kv_heads=3", "no multiple of kv_heads"},
           {"v_head_dim=577", "v_head_dim is 577"},
           {"kv_dtype=f16", "kv_dtype is f16"},
           {"window_left=-2", "window_left is -2"},
           {"dropout=1.5", "dropout is 1.5"},
           {"split_cache=true", "needs a page_size"},
           {"mask=i - j", "mask, column 1: the condition must be a comparison"},
           {"score=s > 0", "score, column 1: a comparison is no number"},
           {"score=s + x[j,i]", "expected some of [b,h,i,j], in order"},
           {"operand_types=x:f32", "which the score or mask does not use"}}) {
    EXPECT_THAT(fault_of(kSizes + std::string(fields)), HasSubstr(message));
  }
}

TEST(AttentionProblem, RefusesWhatALaunchWouldIgnoreOrSpoil) {
  std::vector<float> memory(1 << 16);
  const AttentionArgs good = {memory.data(), &memory[4096], &memory[8192], &memory[16384]};
  EXPECT_EQ(fault_of(kSizes, &good), "");
  const auto fault_with = [&](auto change) {
    AttentionArgs args = good;
    change(args);
    return fault_of(kSizes, &args);
  };
  const std::int32_t words[8] = {};
  EXPECT_THAT(fault_with([&](auto& x) { x.out = x.v; }), HasSubstr("out overlaps v"));
  EXPECT_THAT(fault_with([&](auto& x) { x.out.token_stride = 8; }), HasSubstr("overlaps itself"));
  EXPECT_THAT(fault_with([&](auto& x) { x.page_table = words; }), HasSubstr("no page_size"));
  EXPECT_THAT(fault_with([&](auto& x) { x.q_offsets = words; }), HasSubstr("is not packed"));
  EXPECT_THAT(fault_with([&](auto& x) { x.k_scale.value = 2; }), HasSubstr("no 8-bit type"));
  EXPECT_THAT(fault_with([&](auto& x) { x.dq = x.q; }), HasSubstr("dq is given"));
  EXPECT_THAT(fault_with([&](auto& x) { x.kv_len = max_size; }), HasSubstr("the limit is"));
}

TEST(AttentionProblem, AModelNeedsFiveKernelsAndABoundedWorkspace) {
  const codegen::Target target = codegen::parse_target("gfx942");
  const std::string model = "dtype=bf16; heads=32; kv_heads=8; head_dim=128; ";
  std::set<std::string> warmed;
  for (const auto& kernel :
       list_kernels(target, *parse_attention(model + "q_len=1..; kv_len=1.."))) {
    warmed.insert(kernel->name());
  }
  EXPECT_LE(warmed.size(), 5U);

  // No launch reads these.
  const auto far = [](std::uintptr_t n) { return reinterpret_cast<void*>(n << 44); };  // NOLINT
  AttentionArgs args = {far(1), far(2), far(3), far(4)};
  const auto problem = parse_attention(model + "q_len=1; kv_len=1; causal=true");
  for (const codegen::Card card : target.cards()) {
    const codegen::FamilyPtr family = problem->family(target, card);
    for (args.q_len = 1; args.q_len < 1'000'000; args.q_len = 3 * args.q_len + 1) {
      args.kv_len = 1'000'000;
      const ck_jit_attention_args launch = detail::AttentionBinding::to_c(args);
      codegen::Call call;
      ASSERT_TRUE(family->bind(*problem, &launch, call));
      const codegen::KernelPtr kernel = family->kernels(call.bucket).front();
      EXPECT_EQ(warmed.count(kernel->name()), 1U);
      EXPECT_LE(kernel->workspace_bytes(call),
                family->workspace_bound(*problem, call.bucket, *kernel));
      EXPECT_LT(kernel->workspace_bytes(call), 100U << 20);
    }
  }
}

TEST(AttentionProblem, CountsOnlyTheScoresThatAreSeen) {
  const auto pairs = [](const std::string& fields) {
    return parse_attention("dtype=f16; heads=1; head_dim=1; " + fields)->work().flop / 4;
  };
  EXPECT_EQ(pairs("q_len=3; kv_len=5"), 15);
  EXPECT_EQ(pairs("q_len=3; kv_len=5; causal=true"), 3 + 4 + 5);
  EXPECT_EQ(pairs("q_len=5; kv_len=3; causal=true"), 1 + 2 + 3);
  EXPECT_EQ(pairs("q_len=3; kv_len=5; top_left=true; window_left=1; window_right=1"), 2 + 3 + 3);
}

}  // namespace
}  // namespace ck_jit::test

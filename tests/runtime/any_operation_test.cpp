// The C functions that take any operation by text and by names.
#include <vector>

#include "tests/cache/earlier_tuning.hpp"
#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

using Arguments = std::vector<ck_jit_argument>;

void* address(std::uintptr_t value) { return reinterpret_cast<void*>(value); }

class AnyOperation : public OnMockHip {
 protected:
  static std::shared_ptr<ck_jit_problem> parse(const char* text) {
    ck_jit_problem* problem = nullptr;
    detail::check(ck_jit_problem_parse(text, &problem));
    return {problem, ck_jit_problem_destroy};
  }

  ck_jit_args with(const Arguments& more) {
    arguments_ = {{"a", address(0x10000000), 0},
                  {"b", address(0x20000000), 0},
                  {"d", address(0x30000000), 0}};
    arguments_.insert(arguments_.end(), more.begin(), more.end());
    ck_jit_args args = CK_JIT_ARGS_INIT;
    args.arguments = arguments_.data(), args.argument_count = arguments_.size();
    return args;
  }

 private:
  Arguments arguments_;
};

TEST_F(AnyOperation, RunsWhatTheTypedFunctionsRun) {
  Context context;
  const auto problem = parse(" op = gemm; m=16; n=64; k=64; dtype=f16");
  EXPECT_STREQ(ck_jit_problem_text(problem.get()), "m=16; n=64; k=64; dtype=f16; layout=rcr");
  GemmArgs typed = unread_operands();
  typed.alpha = 2.5, typed.m = 13, typed.lda = 80;
  const mock_hip::Launch expected = run(context, small_problem(), typed);

  const ck_jit_args args =
      with({{"alpha", nullptr, 2.5}, {"m", nullptr, 13}, {"lda", nullptr, 80}});
  detail::check(ck_jit_run(context.get(), problem.get(), &args, nullptr));
  EXPECT_EQ(context.counters().compiles, 1U);
  ck_jit_plan* made = nullptr;
  detail::check(ck_jit_plan_create(context.get(), problem.get(), &made));
  detail::check(ck_jit_plan_run(made, &args, nullptr));
  ck_jit_plan_destroy(made);

  const std::vector<mock_hip::Launch> launches = mock_hip::take_launches();
  ASSERT_EQ(launches.size(), 2U);
  for (const mock_hip::Launch& launch : launches) {
    const codegen::GemmParams params = params_of(launch);
    EXPECT_EQ(launch.module, expected.module);
    EXPECT_THAT(
        (std::vector<double>{params.alpha, 1.0 * params.m, static_cast<double>(params.a.ld)}),
        ElementsAre(2.5, 13, 80));
    EXPECT_EQ(params.d.address, 0x30000000U);
  }
}

TEST_F(AnyOperation, MistakesAreNamed) {
  const Context context;
  EXPECT_THAT([] { parse("op=gem; m=1"); },
              FailsWith(Status::invalid_argument, "is not one of gemm"));
  EXPECT_THAT([] { parse("m=1; n=1; dtype=f16"); },
              FailsWith(Status::invalid_argument, "k is missing"));
  const auto problem = parse("m=16; n=64; k=64; dtype=f16");
  const std::pair<ck_jit_argument, const char*> mistakes[] = {
      {{"alfa", nullptr, 1}, "gemm has no argument 'alfa'"},
      {{"a", address(8), 0}, "a is given twice"},
      {{"m", nullptr, 1.5}, "whole number"},
      {{"m", nullptr, NAN}, "whole number"},
      {{"m", address(8), 0}, "m is a number"},
      {{"c", nullptr, 8}, "c is a pointer"},
      {{nullptr, nullptr, 0}, "name is null"}};
  for (const auto& [argument, message] : mistakes) {
    const ck_jit_args args = with({argument});
    EXPECT_EQ(ck_jit_run(context.get(), problem.get(), &args, nullptr), CK_JIT_INVALID_ARGUMENT);
    EXPECT_THAT(ck_jit_last_error(), HasSubstr(message));
  }
  EXPECT_THAT(mock_hip::take_launches(), IsEmpty());
}

TEST_F(AnyOperation, AsksTheCallerForTheWorkspaceThatItsKernelNeeds) {
  const Context context;
  const auto problem = parse("m=3; n=5; k=40000; dtype=f16");
  struct Memory {
    void* address;
    std::vector<std::size_t> requests;
  } memory = {nullptr, {}};
  ck_jit_args args = with({});
  args.user_data = &memory;
  args.allocate = [](std::size_t bytes, void* user_data) {
    auto& own = *static_cast<Memory*>(user_data);
    own.requests.push_back(bytes);
    return own.address;
  };
  std::size_t needed = 0;
  detail::check(ck_jit_get_workspace_size(context.get(), problem.get(), &args, &needed));
  ASSERT_GT(needed, 0U);

  detail::check(ck_jit_run(context.get(), problem.get(), &args, nullptr));
  EXPECT_FALSE(mock_hip::take_launches().empty());
  memory.address = address(0x40000000);
  detail::check(ck_jit_run(context.get(), problem.get(), &args, nullptr));
  EXPECT_THAT(memory.requests, ElementsAre(needed, needed));
  EXPECT_EQ(params_of(mock_hip::take_launches().at(0)).workspace, 0x40000000U);
}

TEST_F(AnyOperation, ScansAnExpression) {
  std::vector<std::string> found;
  const auto note = [](const char* name, const char* axes, int is_written, void* list) {
    static_cast<std::vector<std::string>*>(list)->push_back(std::string(name) + "[" + axes + "]" +
                                                            (is_written != 0 ? " written" : ""));
  };
  int gated = 0;
  detail::check(ck_jit_expression_scan("gemm", "s * swiglu + w[ n ]", note, &found, &gated));
  EXPECT_EQ(gated, 1);
  detail::check(ck_jit_expression_scan("gemm", "save(h[m,n], acc)", note, &found, &gated));
  EXPECT_EQ(gated, 0);
  EXPECT_THAT(found, ElementsAre("s[]", "w[n]", "h[m,n] written"));
  EXPECT_EQ(ck_jit_expression_scan("gemm", "acc +", note, &found, nullptr),
            CK_JIT_INVALID_ARGUMENT);
}

TEST_F(AnyOperation, PrefetchTakesTheTunedKernelInThePlaceOfTheUntunedOne) {
  const std::string winner = cache::ranked_tile("gfx942", small_problem(), 5);
  cache::put_earlier_tuning(default_cache(), "gfx942", "AMD Instinct MI300X/304", small_problem(),
                            winner);
  Context context;
  detail::check(ck_jit_prefetch(context.get(), parse("m=16; n=64; k=64; dtype=f16").get()));
  context.wait();
  EXPECT_EQ(context.counters().compiles, 2U);  // and the generic one
  EXPECT_THAT(run(context).kernel, HasSubstr(winner));
  EXPECT_EQ(context.counters().compiles, 2U);
}

}  // namespace
}  // namespace ck_jit::runtime

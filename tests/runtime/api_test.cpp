// The C and C++ APIs themselves, and tuning, with real products on sim.
#include "src/ops/gemm/handle.hpp"
#include "src/ops/gemm/reference.hpp"
#include "src/ops/gemm/trial.hpp"
#include "src/run/tune.hpp"
#include "src/service/entries.hpp"
#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

TEST(Api, EveryFieldCrossesToTheLibraryAndIsResetAfterwards) {
  const GemmProblem rich = codegen::from_text(
      "m=7 in 1..99; n=8..256; k=256; dtype=i8; layout=crc; out_dtype=f32; c_dtype=f16; c_layout=r;"
      "fixed=k; batch=2; outer_batch=3; pointer_arrays=true; lda=300; ldb=301; ldc=302; ldd=303;"
      "stride_a=1; stride_b=2; stride_c=3; stride_d=4; outer_stride_a=5; outer_stride_b=6;"
      "outer_stride_c=7; outer_stride_d=8; math=keep_denormals; epilogue=acc + r[m,n];"
      "operand_types=r:bf16:r; a_scale=group:128:f16:r; b_scale=block:128:bf16:c; groups=4");
  const GemmProblem weights =
      codegen::from_text("m=1; n=8; k=64; dtype=f16; b_dtype=u4; b_scale=group:32:zeros");
  for (const GemmProblem& problem : {rich, weights, codegen::resolve(small_problem())}) {
    EXPECT_EQ(codegen::to_text(*detail::handle_of(problem)), codegen::to_text(problem));
  }
  detail::handle_of(rich);
  ck_jit_gemm_problem_reset(detail::thread_problem());
  EXPECT_EQ(codegen::to_text(*detail::thread_problem()), codegen::to_text(GemmProblem()));
}

TEST(Api, NullsAndWrongSizesAreErrors) {
  const auto expect_invalid = [](ck_jit_status status, const char* text) {
    EXPECT_EQ(status, CK_JIT_INVALID_ARGUMENT);
    EXPECT_THAT(ck_jit_last_error(), HasSubstr(text));
  };
  ck_jit_gemm_problem problem;
  ck_jit_gemm_args args = CK_JIT_GEMM_ARGS_INIT, zeroed = {};
  ck_jit_counters counters = {};
  ck_jit_context* context = nullptr;
  expect_invalid(ck_jit_gemm(nullptr, nullptr, &args, nullptr), "problem is null");
  expect_invalid(ck_jit_gemm(nullptr, &problem, nullptr, nullptr), "args is null");
  expect_invalid(ck_jit_gemm(nullptr, &problem, &zeroed, nullptr), "CK_JIT_GEMM_ARGS_INIT");
  ck_jit_weight_packing newer = {};
  newer.struct_size = sizeof newer + 8;
  expect_invalid(ck_jit_pack_weights(&newer), "no newer than this library");
  expect_invalid(ck_jit_gemm_plan_run(nullptr, &args, nullptr), "plan is null");
  expect_invalid(ck_jit_context_create(nullptr, 1, &context), "options is null");
  expect_invalid(ck_jit_context_get_counters(nullptr, &counters), "struct_size");
  expect_invalid(ck_jit_gemm_problem_set_matrix(&problem, 4, CK_JIT_F16, 0, 0), "CK_JIT_MATRIX_A");
  expect_invalid(ck_jit_gemm_problem_parse(&problem, "m=1; n=1; k=1; dtype=f17"), "f17");
  expect_invalid(ck_jit_gemm_tune(nullptr, &problem, -1, nullptr), "budget");

  GemmProblem cut = small_problem();
  cut.epilogue = std::string("acc\0 + 1", 8);
  EXPECT_THAT([&] { gemm(cut, unread_operands()); },
              FailsWith(Status::invalid_argument, "null character"));
}

TEST(Api, OptionsOverrideVariablesAndMistakesAreNamed) {
  rig::Sandbox sandbox;
  sandbox.set_variable("CK_JIT_ON_MISS", "sometimes");
  EXPECT_THAT([] { Context(); },
              FailsWith(Status::invalid_argument, "CK_JIT_ON_MISS is 'sometimes'"));
  EXPECT_EQ(Options::from_environment({{"on_miss", "Fail"}}).on_miss, OnMiss::fail);
  sandbox.set_variable("CK_JIT_ON_MISS", "");
  EXPECT_THAT(([] { Context{{"onmiss", "fail"}}; }),
              FailsWith(Status::invalid_argument, "on_miss"));
  EXPECT_THAT(([] { Context{{"lock_timeout", "nan"}}; }),
              FailsWith(Status::invalid_argument, "number"));
  EXPECT_EQ(parse_byte_size("", "1.5 GiB"), 3U << 29);
  EXPECT_EQ(parse_byte_size("", "4096"), 4096U);
  for (const char* bad : {"", "G", "-1", "1X", "1e30", "inf"})
    EXPECT_THROW(parse_byte_size("", bad), Error) << bad;
  Context unknown{{"device", "gfx942"}};
  EXPECT_THAT([&] { gemm(unknown, small_problem(), unread_operands()); },
              FailsWith(Status::invalid_argument, "sim:gfx942"));
}

struct OnSim : NeedsCompiler<codegen::Toolchain::host_clang> {
  OnSim() { set_variable("CK_JIT_DEVICE", "sim:gfx942"); }

  static Counters check_product(const std::vector<Option>& options, const GemmProblem& problem) {
    Context context(options);
    const check::GemmTrial trial(select_platform(Options::from_environment()), problem);
    ck_jit::gemm(context, problem, trial.args());
    EXPECT_EQ(trial.check().message, "");
    return context.counters();
  }
};

TEST_F(OnSim, TakesNothingFromASystemCache) {
  check_product({}, small_problem());
  EXPECT_EQ(check_product({}, small_problem()).user_cache_hits, 1U);
  EXPECT_EQ(check_product({{"cache", "off"}, {"system_cache", default_cache()}}, small_problem())
                .compiles,
            1U);
}

TEST_F(OnSim, TuningStoresAWinnerWithItsCodeForThisModelOnly) {
  GemmProblem problem = small_problem(24);
  problem.d.layout = Layout::col_major;
  const auto engine = std::make_unique<runtime::Engine>(Options::from_environment());
  // However small the budget, the model's own choice is checked and timed; nothing more is.
  const std::vector<TunedBucket> buckets =
      runtime::tune(*engine, codegen::Gemm(problem), check::gemm_reference(), 1e-9);
  ASSERT_EQ(buckets.size(), 1U);
  EXPECT_EQ(buckets[0].candidates.size(), 1U);
  EXPECT_EQ(buckets[0].sizes.at(1), 24);
  EXPECT_TRUE(buckets[0].stored);

  EXPECT_EQ(check_product({{"on_miss", "fail"}, {"helper", path("none")}}, problem).user_cache_hits,
            1U);
  set_variable("CK_JIT_DEVICE", "sim:gfx942/80");
  EXPECT_THAT(([&] { check_product({{"on_miss", "fail"}}, problem); }),
              FailsWith(Status::cache_miss, "no cache has"));
}

TEST_F(OnSim, TuningKeepsTheFastestOfSeveral) {
  const auto engine = std::make_unique<runtime::Engine>(Options::from_environment());
  const TunedBucket bucket =
      runtime::tune(*engine, codegen::Gemm(small_problem()), check::gemm_reference(), 4).at(0);
  EXPECT_LE(bucket.candidates[bucket.winner].seconds, bucket.candidates[0].seconds);
  rig::Strings variants;
  cache::File(default_cache(), cache::Access::read).for_each([&](const cache::Row& row) {
    variants.push_back(binary_of(row.entry).variant);
  });
  EXPECT_THAT(variants, ElementsAre(bucket.candidates[bucket.winner].variant));
  EXPECT_EQ(check_product({}, small_problem()).compiles, 0U);
}

using TuningOnHip = OnMockHip;

// The mock computes nothing, so every kernel is wrong.
TEST_F(TuningOnHip, AWrongKernelIsNeverStoredAndAllMemoryIsFreed) {
  const mock_hip::Controls& hip = mock_hip::controls();
  const long held = hip.allocations - hip.frees, loaded = hip.loads - hip.unloads;
  Context context;
  EXPECT_THAT([&] { ck_jit::tune(context, small_problem(), 1); },
              FailsWith(Status::compile_failed, "result is wrong"));
  EXPECT_EQ(hip.allocations - hip.frees, held);
  EXPECT_EQ(hip.loads - hip.unloads, loaded);
  EXPECT_FALSE(is_file(default_cache()));
}

}  // namespace
}  // namespace ck_jit::runtime

// Attention against float64.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "src/platform/launcher.hpp"
#include "src/platform/sim/sim_platform.hpp"
#include "tests/attention/fixture.hpp"
#include "tools/commands/loop_figures.hpp"

namespace ck_jit::test {
namespace {

using EveryLaneLayout = AttentionOnDevice;

TEST_P(EveryLaneLayout, IsRightForwardAndBackward) {
  const std::string sizes =
      "dtype=f16; batch=2; heads=4; kv_heads=2; q_len=70; kv_len=100; head_dim=40; v_head_dim=72; "
      "causal=true";
  EXPECT_TRUE(is_right(sizes));
  EXPECT_TRUE(is_right("op=attention_backward; " + sizes));
}

INSTANTIATE_TEST_SUITE_P(
    , EveryLaneLayout,
    testing::ValuesIn(devices(runs_all() ? simulated_families()
                                         : std::vector<std::string>{"sim:gfx906", "sim:gfx908",
                                                                    "sim:gfx950", "sim:gfx1030",
                                                                    "sim:gfx1100", "sim:gfx1201"})),
    name_of_device);

using Attention = AttentionOnDevice;

TEST_P(Attention, TakesAnyLengthsHeadsAndWindows) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  const auto below = [&](unsigned end) { return static_cast<int>(random() % end); };
  for (int i = 0; i < 60; ++i) {
    const int kv_heads = 1 + below(2), group = std::array{1, 2, 5, 7, 8, 71}.at(below(6));
    const std::string text = fmt::format(
        "op={}; dtype=bf16; head_dim=32; batch={}; heads={}; kv_heads={}; q_len={}; kv_len={}; "
        "causal={}; top_left={}; window_left={}; window_right={}; packed={}",
        i % 3 == 0 ? "attention_backward" : "attention", 1 + below(3), group * kv_heads, kv_heads,
        1 + below(i % 2 == 0 || group > 8 ? 4 : 90), below(i % 6 == 2 ? 1500 : 150), below(2),
        below(3) / 2, below(2) == 0 ? -1 : below(90), below(2) == 0 ? -1 : below(9), below(2));
    check::AttentionTrialOptions options = hard();
    options.seed = i;
    ASSERT_TRUE(is_right(text, options));
  }
}

TEST_P(Attention, TakesLargeAndOddHeads) {
  const std::string sizes = "heads=5; kv_heads=1; q_len=15; kv_len=70; causal=true; ";
  EXPECT_TRUE(is_right(sizes + "dtype=f32; head_dim=100; v_head_dim=7"));
  EXPECT_TRUE(is_right(sizes + "dtype=bf16; head_dim=576; v_head_dim=512", hard(1, 600)));
  if (!runs_all()) return;
  for (const char* op : {"op=attention; ", "op=attention_backward; "}) {
    for (const char* heads :
         {"1", "72", "192; v_head_dim=128", "256", "512", "576; v_head_dim=512"}) {
      EXPECT_TRUE(is_right(fmt::format("{}{}dtype=bf16; head_dim={}", op, sizes, heads)));
    }
  }
}

TEST_P(Attention, TakesAnyStridesAndScale) {
  for (const char* op : {"op=attention; ", "op=attention_backward; "}) {
    EXPECT_TRUE(is_right(fmt::format("{}dtype=bf16; heads=3; q_len=62; kv_len=62; head_dim=24", op),
                         {unset, unset, 1, true, true, true, false, -0.5}));
  }
}

TEST_P(Attention, TakesPagesOfAnySize) {
  for (const char* cache : {"1", "3; kv_dtype=f8e5m2", "16", "48", "544", "16; split_cache=true"}) {
    EXPECT_TRUE(is_right(
        fmt::format("dtype=f16; batch=3; heads=4; kv_heads=2; q_len=9; kv_len=1200; head_dim=32; "
                    "causal=true; window_left=700; packed=true; page_size={}",
                    cache)));
  }
}

TEST_P(Attention, TakesScoresAndMasks) {
  const std::string sizes =
      "dtype=bf16; batch=2; heads=4; kv_heads=2; q_len=150; kv_len=170; head_dim=16; ";
  for (const char* op : {"op=attention; ", "op=attention_backward; "}) {
    EXPECT_TRUE(
        is_right(op + sizes +
                 "score=3 * tanh(s / 3) - abs(slope[h] * (i - j)) / 64; operand_types=doc:i32; "
                 "mask=doc[i] == doc[j] && !(floor(j / 32) == 2) || j < 4"));
  }
  EXPECT_TRUE(
      is_right("op=attention_backward; " + sizes +
               "score=silu(s) * sigmoid(bias[h,i,j]) + max(gelu(s), 0.1) / 2; gradient_of=bias; "
               "mask=keep[b,i,j]; operand_types=keep:i8; dropout=0.3"));
  EXPECT_TRUE(is_right(sizes + "mask=keep[b,i,j] && j > 130; operand_types=keep:i8; dropout=0.3"));
}

TEST_P(Attention, MergesTwoResults) {
  EXPECT_TRUE(is_right("op=attention_merge; dtype=f16; batch=2; heads=3; q_len=11; head_dim=200"));
}

std::vector<double> wavy(std::int64_t count, double size = 1) {
  std::vector<double> values(count);
  for (std::int64_t i = 0; i < count; ++i)
    values[i] = size * std::sin(0.37 * static_cast<double>(i * i % 1009));
  return values;
}

TEST_P(Attention, ValuesMayBeTheFirstColumnsOfTheKeys) {
  constexpr std::int64_t kHeads = 5, kKeys = 150, kWidth = 576, kValueWidth = 512;
  const Buffer q(rig.platform(), DType::bf16, wavy(kHeads * kWidth));
  const Buffer k(rig.platform(), DType::bf16, wavy(kKeys * kWidth)),
      copy(rig.platform(), DType::bf16, k.get());
  const auto result_with = [&](const Buffer& v) {
    const Buffer out(rig.platform(), DType::bf16, kHeads * kValueWidth);
    AttentionArgs args = {q.data(), k.data(), v.data(), out.data()};
    args.v.token_stride = kWidth;
    attention(rig.context(), {DType::bf16, 1, kHeads, 1, 1, kKeys, kWidth, kValueWidth}, args);
    return out.get();
  };
  EXPECT_TRUE(result_with(k) == result_with(copy));
}

// Its scores are so large that a rounding of the highest would empty the row, or overflow.
TEST_P(Attention, HugeScoresPickOneKey) {
  constexpr std::int64_t kKeys = 150, kWidth = 32;
  std::vector<double> keys = wavy(kKeys * kWidth, 9e4), values = wavy(kKeys * kWidth);
  std::fill_n(&keys[140 * kWidth], kWidth, 1e5);
  const Buffer q(rig.platform(), DType::bf16, std::vector<double>(kWidth, 3e5));
  const Buffer k(rig.platform(), DType::bf16, keys), v(rig.platform(), DType::bf16, values);
  const Buffer out(rig.platform(), DType::bf16, kWidth);
  attention(rig.context(), {DType::bf16, 1, 1, 1, 1, kKeys, kWidth},
            {q.data(), k.data(), v.data(), out.data()});
  EXPECT_EQ(out.get(), v.get(140 * kWidth, kWidth));
}

// With more blocks than a card runs at once, and a workspace that is not clean.
TEST_P(Attention, ACapturedGraphFollowsItsLengths) {
  constexpr std::int64_t kBatch = 3, kHeads = 50, kQueries = 90, kKeys = 4, kWidth = 32;
  const Buffer q(rig.platform(), DType::bf16, std::vector<double>(kHeads * kQueries * kWidth, 0));
  const Buffer out(rig.platform(), DType::bf16, kHeads * kQueries * kWidth);
  // The mean of a sequence's first n values is n.
  std::vector<double> values(kBatch * kHeads * kKeys * kWidth);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<double>(2 * (i / kWidth % kKeys) + 1);
  const Buffer v(rig.platform(), DType::bf16, values);
  Buffer offsets(rig.platform(), DType::i32, kBatch + 1),
      lengths(rig.platform(), DType::i32, kBatch);

  AttentionProblem problem = {DType::bf16, kBatch, kHeads, kHeads, kQueries, kKeys, kWidth};
  problem.packed = true;
  const AttentionPlan planned = plan(rig.context(), problem);
  const Buffer workspace(rig.platform(), DType::i32,
                         std::vector<double>(planned.workspace_size() / 4 + 1, -1));
  AttentionArgs args = {q.data(), v.data(), v.data(), out.data()};
  args.q_offsets = static_cast<const std::int32_t*>(offsets.data());
  args.kv_lens = static_cast<const std::int32_t*>(lengths.data());
  args.workspace = workspace.data(), args.workspace_size = planned.workspace_size();
  const auto graph =
      rig.platform().capture([&](runtime::Stream stream) { planned.run(args, stream); });

  using Numbers = std::vector<double>;
  for (const auto& [ends, keys] :
       {std::pair<Numbers, Numbers>{{0, 88, 89, 90}, {4, 1, 2}}, {{0, 1, 1, 90}, {2, 3, 1}}}) {
    offsets.set(0, ends), lengths.set(0, keys);
    graph->replay();
    const Numbers found = out.get();
    for (std::int64_t row = 0; row < kHeads * kQueries; ++row) {
      const auto sequence =
          std::upper_bound(ends.begin(), ends.end(), row % kQueries) - ends.begin() - 1;
      ASSERT_EQ(found[row * kWidth], keys[sequence]) << "in row " << row;
    }
  }
}

// 8,401,239 pages of 1 KB, of which the first and the last are used.
TEST_P(Attention, ReachesPagesPastFourGigabytes) {
  constexpr std::int64_t kPages = 8'401'239, kHeads = 8, kWidth = 64, kPage = kHeads * kWidth;
  Buffer cache(rig.platform(), DType::f16, kPages * kPage);
  cache.set(0, std::vector<double>(kPage, 1));
  cache.set((kPages - 1) * kPage, std::vector<double>(kPage, 3));
  const Buffer q(rig.platform(), DType::f16, std::vector<double>(kPage, 0));
  const Buffer out(rig.platform(), DType::f16, kPage);
  // A page past the last is read as the last, and a length as the table's.
  const Buffer table(rig.platform(), DType::i32, {kPages - 1, 0, -7, kPages});
  const Buffer length(rig.platform(), DType::i32, std::vector<double>{1e9});

  AttentionProblem problem = {DType::f16, 1, kHeads, kHeads, 1, 4, kWidth};
  problem.page_size = 1;
  AttentionArgs args = {q.data(), cache.data(), cache.data(), out.data()};
  args.page_table = static_cast<const std::int32_t*>(table.data()), args.pages = kPages;
  args.kv_lens = static_cast<const std::int32_t*>(length.data());
  attention(rig.context(), problem, args);
  rig.platform().synchronize();
  EXPECT_EQ(out.get(), std::vector<double>(kPage, 2.5));
}

INSTANTIATE_TEST_SUITE_P(, Attention,
                         testing::ValuesIn(devices(runs_all()
                                                       ? simulated_families()
                                                       : std::vector<std::string>{"sim:gfx942"})),
                         name_of_device);

using AttentionTraffic = testing::TestWithParam<std::string>;

TEST_P(AttentionTraffic, HasNoBankConflicts) {
  const codegen::Target target = codegen::parse_target(GetParam());
  std::vector<std::string> heads = {"128", "72"};
  if (runs_all()) {
    heads.insert(heads.end(), {"32", "40", "96", "160", "128; kv_dtype=f8e4m3",
                               "576; v_head_dim=512; kv_dtype=f8e4m3"});
  }
  runtime::Compiler compiler;
  for (const std::string& head : heads) {
    const auto problem =
        parse_attention("dtype=bf16; heads=1; q_len=128; kv_len=64; head_dim=" + head);
    const runtime::sim::Traffic traffic = tools::simulate_traffic(
        *list_kernels(target, *problem).front(), *problem, target.leading_card(), compiler);
    ASSERT_GT(traffic.lds_cycles, 0) << head;
    EXPECT_EQ(traffic.lds_conflict_cycles, 0) << head;
  }
}

INSTANTIATE_TEST_SUITE_P(, AttentionTraffic,
                         testing::Values("gfx942", "gfx950", "gfx1100", "gfx1201"), name_of_device);

using LatentTraffic = testing::TestWithParam<std::string>;

TEST_P(LatentTraffic, ValuesThatAreTheKeysAreNotLoadedAgain) {
  runtime::sim::Traffic traffic;
  const auto platform = runtime::make_sim_platform(GetParam(), &traffic);
  const codegen::Target target = codegen::parse_target(GetParam());
  const auto problem = parse_attention("dtype=bf16; heads=1; q_len=1; kv_len=256; head_dim=512");
  const codegen::FamilyPtr family = problem->family(target, target.leading_card());
  const codegen::KernelPtr kernel = list_kernels(target, *problem).front();
  const runtime::Binary binary = runtime::Compiler().compile(target, kernel->source());
  const auto module = platform->load(binary.code, binary.entries);
  const Buffer q(*platform, DType::bf16, wavy(512)), out(*platform, DType::bf16, 512);
  const Buffer k(*platform, DType::bf16, wavy(256L * 512)), copy(*platform, DType::bf16, k.get());

  const auto bytes_loaded_with = [&](const Buffer& v) {
    ck_jit_attention_args args;
    ck_jit_attention_args_init(&args, sizeof args);
    args.q.data = q.data(), args.k.data = k.data(), args.v.data = v.data();
    args.out.data = out.data();
    codegen::Call call;
    family->bind(*problem, &args, call);
    runtime::StreamLauncher launcher(*platform, *module, nullptr);
    traffic = {};
    kernel->launch(call, launcher);
    return traffic.used_bytes;
  };
  EXPECT_EQ(bytes_loaded_with(copy) - bytes_loaded_with(k), 256 * 512 * 2);
}

INSTANTIATE_TEST_SUITE_P(, LatentTraffic,
                         testing::Values("sim:gfx942", "sim:gfx1100", "sim:gfx1201"),
                         name_of_device);

using AttentionCompiles = ForTarget;

TEST_P(AttentionCompiles, WithNoScratch) {
  const auto expect_none = [&](const std::string& text, bool every_kernel) {
    codegen::Kernels kernels = list_kernels(target, *parse_attention(text));
    if (!every_kernel) kernels.resize(1);
    for (const codegen::KernelPtr& kernel : kernels) {
      for (const runtime::Resources& used : compiler.compile(target, kernel->source()).resources) {
        EXPECT_EQ(used.spills + used.scratch_bytes, 0) << kernel->name();
      }
    }
  };
  const std::string sizes = "dtype=bf16; heads=8; kv_len=4096; ";
  for (const char* op : {"op=attention; ", "op=attention_backward; "}) {
    expect_none(op + sizes + "q_len=4096; head_dim=128", false);
    if (!runs_all()) continue;
    for (const char* heads : {"64", "128", "192; v_head_dim=128", "256", "576; v_head_dim=512"}) {
      expect_none(op + sizes + "q_len=1..; head_dim=" + heads, true);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, AttentionCompiles,
                         testing::Values("gfx942", "gfx950", "gfx1100", "gfx1201", "sm_90"),
                         name_of_device);

}  // namespace
}  // namespace ck_jit::test

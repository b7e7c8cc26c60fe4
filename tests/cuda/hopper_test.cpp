// What can be known of Hopper's loop with no GPU: its tiles, its launches, and that NVRTC takes it.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <set>

#include "codegen/gemm/bands.hpp"
#include "codegen/gemm/family.hpp"
#include "codegen/gemm/hopper/dependent_launch.hpp"
#include "codegen/gemm/hopper/division.hpp"
#include "codegen/gemm/hopper/geometry.hpp"
#include "codegen/gemm/hopper/hopper_loop.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "codegen/gemm/shortlist.hpp"
#include "src/compiler/compiler.hpp"
#include "tests/cuda/samples.hpp"

namespace ck_jit::test {
namespace {

using namespace codegen;

constexpr int kUnits = 132;
const Target kH100 = parse_target("sm_90");

/// Refuses what the driver or the copy engine would.
class StrictLauncher final : public Launcher {
 public:
  void launch(int entry, const Grid& grid, const void* /*argument*/, std::size_t bytes) override {
    EXPECT_LE(bytes, 4096U);
    EXPECT_GT(grid.blocks[0], 0U);
    EXPECT_EQ(grid.blocks[0] % grid.cluster, 0U);
    EXPECT_LE(grid.cluster, 8U);
    EXPECT_LE(grid.dynamic_lds_bytes, 227U * 1024);
    entries.push_back(entry);
  }

  TensorMap encode(const TensorView& view) override {
    EXPECT_EQ(view.address % 16, 0U);
    for (int i = 0; i < view.rank; ++i) {
      EXPECT_GT(view.sizes[i], 0U);
      EXPECT_EQ(view.byte_strides[i] % 16, 0U);
      EXPECT_TRUE(view.box[i] > 0 && view.box[i] <= 256) << view.box[i];
    }
    const int line_bytes = static_cast<int>(view.box[0]) * view.element_bytes;
    EXPECT_EQ(line_bytes % 16, 0);
    EXPECT_TRUE(view.swizzle_bytes == 0 || view.swizzle_bytes == line_bytes);
    return {};
  }

  std::vector<int> entries;
};

/// Nothing reads these addresses.
GemmParams call_of(const GemmFamily& family, const GemmProblem& p, std::uintptr_t address = 4096) {
  auto* pointer = reinterpret_cast<std::int32_t*>(address);
  GemmArgs args;
  args.a = args.b = args.d = pointer;
  args.group_offsets = pointer;
  if (p.a_scale.scaling != Scaling::none) args.a_scale = pointer;
  if (p.b_scale.scaling != Scaling::none) args.b_scale = pointer;
  if (p.b_scale.zero_points) args.b_zero = pointer;
  for (const ExpressionOperand& x : family.signature().epilogue.operands) {
    args.operands.push_back(ck_jit_device_operand(x.name.c_str(), pointer));
  }
  GemmParams call{};
  EXPECT_TRUE(family.bind(p, detail::to_c(args), call));
  call.workspace = std::uint64_t{1} << 32;
  return call;
}

GemmKernel chosen(const std::string& text) { return list_kernels(kH100, from_text(text)).front(); }

std::vector<int> entries_of(const std::string& text, std::uintptr_t address = 4096) {
  const GemmProblem p = from_text(text);
  GemmParams call = call_of(GemmFamily(kH100, p), p, address);
  StrictLauncher launcher;
  const GemmKernel kernel = chosen(text);
  kernel.launch(call, kernel.schedule(call, kUnits), launcher);
  return launcher.entries;
}

TEST(HopperTiles, LaunchWithinTheHardwaresLimitsAndTheirWorkspaceBound) {
  std::mt19937 random(1);
  const auto size = [&] { return static_cast<std::int64_t>(1 + random() % (4 << random() % 11)); };
  for (const char* fields : kHopperProblems) {
    for (int round = 0; round < 4; ++round) {
      const bool whole_groups = std::string_view(fields).find("group:") != std::string_view::npos;
      const GemmProblem p = from_text(fmt::format("m={}; n={}; k={}; batch={}; {}", size(), size(),
                                                  round_up(size(), whole_groups ? 128 : 1),
                                                  round == 0 ? 3 : 1, fields));
      const GemmFamily family(kH100, p);
      for (const GemmKernel& kernel : family.candidates(family.buckets(p).front())) {
        SCOPED_TRACE(to_text(p) + " by " + to_text(kernel.tile));
        ASSERT_TRUE(kernel.tile.loop == &hopper_loop() || !kernel.tile.loop->is_general());
        GemmParams call = call_of(family, p);
        if (!kernel.accepts(call)) continue;
        EXPECT_LE(kernel.workspace_bytes(call, kernel.schedule(call, kUnits)),
                  kernel.workspace_bound({p.m, p.n, p.k}, p.batch, kUnits));
        StrictLauncher launcher;
        kernel.launch(call, kernel.schedule(call, kUnits), launcher);
        ASSERT_FALSE(HasFailure());
      }
    }
  }
}

// Or the launch would fall to a tile that was picked for other sizes.
TEST(HopperTiles, HaveNoEstimateForACallThatTheyRefuse) {
  for (const char* text : {"m=328; n=3304; k=4024; dtype=f32", "m=328; n=904; k=4024; dtype=f32",
                           "m=200; n=1000; k=8192; batch=6; dtype=bf16"}) {
    const GemmProblem p = from_text(text);
    const GemmFamily family(kH100, p);
    const GemmParams call = call_of(family, p);
    for (const GemmKernel& kernel : family.candidates(family.buckets(p).front())) {
      if (kernel.tile.loop != &hopper_loop()) continue;
      EXPECT_EQ(std::isfinite(kernel.schedule(call, kUnits).seconds), kernel.accepts(call))
          << text << " by " << to_text(kernel.tile);
    }
  }
}

TEST(HopperTiles, AreFewWhereSeveralSizesAreDynamic) {
  for (const char* fields : kHopperProblems) {
    const GemmFamily family(kH100, from_text(fmt::format("m=1..; n=8..; k=128..1024; {}", fields)));
    const Shortlist shortlist(kH100, family.signature());
    std::set<std::string> tiles;
    for (int bucket = 0; bucket < bucket_count(family.signature().sizes); ++bucket) {
      for (const Tile& tile : shortlist.of_bucket(bucket)) tiles.insert(to_text(tile));
    }
    EXPECT_TRUE(!tiles.empty() && tiles.size() <= kShortMenu) << fields << " has " << tiles.size();
  }
}

TEST(HopperTiles, AreNotOfferedForWhatTheHardwareCannotLoadOrMultiply) {
  for (const char* fields : {"dtype=f64", "dtype=f8e4m3fnuz", "dtype=i8; layout=rrr",
                             "dtype=f16; layout=ccr; groups=2"}) {
    EXPECT_NE(chosen(fmt::format("m=64; n=64; k=64; {}", fields)).tile.loop, &hopper_loop())
        << fields;
  }
}

TEST(HopperLaunches, RepackOnlyMisalignedOperands) {
  const std::vector<int> alone = {hopper::kMultiply},
                         repacked = {hopper::repack_entry({}), hopper::kMultiply};
  EXPECT_EQ(entries_of("m=999; n=1001; k=1024; dtype=bf16"), alone);
  EXPECT_EQ(entries_of("m=1024; n=1024; k=1001; dtype=bf16"), repacked);
  EXPECT_EQ(entries_of("m=1024; n=1024; k=1024; dtype=bf16", 4100), repacked);
}

TEST(HopperLaunches, RepackHugeOperandsAWindowAtATime) {
  const std::vector<int> twice = {hopper::repack_entry({}), hopper::kMultiply,
                                  hopper::repack_entry({}), hopper::kMultiply};
  EXPECT_EQ(entries_of("m=100000; n=1024; k=4099; dtype=bf16"), twice);
  EXPECT_EQ(entries_of("m=1024; n=100001; k=4096; dtype=bf16; layout=rrr"), twice);
}

TEST(HopperTiles, ThatAreTrimmedHaveOneKernelForAllLayers) {
  GemmKernel first = chosen("m=4096; n=4096; k=1024; dtype=bf16");
  GemmKernel second = chosen("m=4096; n=1027; k=4096; dtype=bf16");
  first.tile = second.tile = parse_tile("hopper_256x128x64_w2x1_s4_swapped_trimmed");
  EXPECT_EQ(first.name(), second.name());
  EXPECT_EQ(first.source().text, second.source().text);
  first.tile.trims = second.tile.trims = false;
  EXPECT_NE(first.name(), second.name());
}

TEST(HopperTiles, ShiftMisalignedWeightsForFewRows) {
  EXPECT_TRUE(chosen("m=16; n=4096; k=4097; dtype=bf16").tile.shifts);
  EXPECT_TRUE(chosen("m=122; n=8064; k=43522; dtype=bf16").tile.shifts);
  EXPECT_FALSE(chosen("m=16; n=4096; k=4096; dtype=bf16").tile.shifts);
}

TEST(HopperLaunches, SpreadADeepProductOverTheDevice) {
  EXPECT_EQ(entries_of("m=64; n=64; k=262144; dtype=bf16"),
            (std::vector<int>{hopper::kMultiply, hopper::kAddSlices}));
}

TEST(HopperLaunches, GiveTheLastWavesTailsToItsIdleClusters) {
  const Signature s = chosen("m=4096; n=4096; k=4096; dtype=bf16").signature;
  const Tile tile = parse_tile("hopper_128x256x64_w2x1_s4_c2x1x1");
  // 66 clusters run at once, and so leave 22 for a second wave.
  const hopper::Division d(s, tile, {2048, 2816, 8192}, 1, kUnits);
  EXPECT_EQ(std::tuple(d.clusters, d.tails, d.helpers), std::tuple(66, 22, 22));
  EXPECT_TRUE(d.tail_steps > d.steps / 3 && d.tail_steps < d.steps / 2) << d.tail_steps;

  EXPECT_EQ(hopper::Division(s, tile, {2048, 2816, 8192}, 1, kUnits, false).helpers, 0);
  EXPECT_EQ(hopper::Division(s, tile, {2048, 2816, 256}, 1, kUnits).helpers, 0);
  EXPECT_EQ(hopper::Division(s, tile, {1536, 2816, 8192}, 1, kUnits).helpers, 0);
}

TEST(HopperLaunches, TrimTilesToTheFewestRowsThatTakeNoMoreWaves) {
  const Signature s = chosen("m=4096; n=4096; k=4096; dtype=bf16").signature;
  const Tile tile = parse_tile("hopper_256x128x64_w2x1_s4_swapped_trimmed");
  const auto divided = [&](std::int64_t m, std::int64_t n, bool may_trim = true) {
    return hopper::Division(s, tile, {m, n, 1024}, 1, kUnits, false, may_trim);
  };
  EXPECT_EQ(divided(2439, 1408).rows, 208);  // 12 rows of 11 tiles
  EXPECT_EQ(divided(2439, 1408, false).rows, 256);
  std::mt19937 random(2);
  std::uniform_int_distribution<std::int64_t> size(1, 20000);
  for (int round = 0; round < 2000; ++round) {
    const std::int64_t m = size(random), n = size(random);
    const hopper::Division d = divided(m, n);
    ASSERT_TRUE(d.rows % 8 == 0 && d.rows >= hopper::least_rows(tile) && d.rows <= tile.m);
    ASSERT_EQ(d.patches_m, ceil_div(m, d.rows));
    ASSERT_EQ(d.waves, divided(m, n, false).waves) << m << " x " << n;
    if (d.rows == hopper::least_rows(tile)) continue;
    ASSERT_GT(ceil_div(m, d.rows - 8) * d.patches_n, d.waves * kUnits) << m << " x " << n;
  }
}

TEST(HopperLaunches, ThatStreamBPrefetchWithinTheirTileAndAdmitTheNextGridLate) {
  const Signature s = chosen("m=4096; n=4096; k=4096; dtype=bf16").signature;
  std::mt19937 random(3);
  std::uniform_int_distribution<std::int64_t> size(1, 600);
  for (const char* text :
       {"hopper_8x48x128_w1x1_s7_c1x1x4_swapped", "hopper_64x64x128_w1x1_s6_c1x4x1"}) {
    const Tile tile = parse_tile(text);
    const hopper::Geometry geometry(s, tile);
    for (int round = 0; round < 500; ++round) {
      const std::int64_t n = 8 * size(random), k = 8 * size(random);
      const hopper::Division d(s, tile, {8, n, k}, 1, kUnits);
      const auto [prefetches, apart, admits_after] =
          hopper::dependent_launch_of(s, tile, geometry, d, 8, 1);
      ASSERT_TRUE(prefetches > 0 && apart > 0) << n << " x " << k;
      ASSERT_LE(prefetches * apart, d.steps);
      ASSERT_LE(admits_after, d.waves * d.steps);
      ASSERT_GE(admits_after, d.waves * d.steps * 3 / 4);
    }
  }
}

TEST(HopperLaunches, PrefetchNothingWhereThatLoses) {
  const Signature s = chosen("m=4096; n=4096; k=4096; dtype=bf16").signature;
  const auto prefetches = [&](const char* text, std::int64_t m, std::int64_t n) {
    const Tile tile = parse_tile(text);
    const hopper::Division d(s, tile, {m, n, 4096}, 1, kUnits);
    return hopper::dependent_launch_of(s, tile, {s, tile}, d, m, 1).prefetches;
  };
  // The products take longer than B's bytes.
  EXPECT_EQ(prefetches("hopper_128x64x64_w2x1_s8_c2x1x1", 256, 4096), 0U);
  EXPECT_EQ(prefetches("hopper_8x48x128_w1x1_s7_swapped", 8, 16384), 0U);  // small blocks drift
  EXPECT_GT(prefetches("hopper_16x56x256_w1x1_s6_swapped", 8, 16384), 0U);
}

TEST(HopperLaunches, NeedABoundedWorkspaceForUnboundedSizes) {
  const GemmKernel kernel = chosen("m=1..; n=1..; k=1..; dtype=bf16");
  EXPECT_LT(kernel.workspace_bound({max_size, max_size, max_size}, 1000, kUnits),
            std::size_t{1} << 30);
}

TEST(HopperSource, CompilesInEveryForm) {
  runtime::Compiler compiler;
  try {
    compiler.check(kH100);
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  int turn = 0;
  for (const char* fields : kHopperProblems) {
    const char* sizes[] = {"m=4096; n=4096; k=4096", "m=16; n=4096; k=4096", "m=64; n=64; k=65536",
                           "m=256; n=2048; k=1024"};
    const GemmKernel kernel = chosen(fmt::format("{}; {}", sizes[turn++ % 4], fields));
    const Source source = kernel.source();
    EXPECT_EQ(compiler.compile(kH100, source).entries, source.entries) << kernel.name();
  }
  // These are the shortest of registers.
  GemmKernel kernel = chosen("m=1..; n=1..; k=1..; dtype=bf16");
  for (const char* tile : {"hopper_160x256x64_w2x1_s4_swapped_trimmed", "hopper_128x192x64_w1x2_s5",
                           "hopper_256x128x64_w2x1_s4_c2x1x1_swapped_shifting_trimmed"}) {
    kernel.tile = parse_tile(tile);
    EXPECT_EQ(compiler.compile(kH100, kernel.source()).resources[0].scratch_bytes, 0) << tile;
  }
}

}  // namespace
}  // namespace ck_jit::test

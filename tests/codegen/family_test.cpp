// The chooser's promises: few kernels, always a hit, and launches within the limits.
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "codegen/gemm/family.hpp"
#include "codegen/gemm/main_loop.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "codegen/gemm/tiled/cost.hpp"

namespace ck_jit::codegen {
namespace {

class GridChecker final : public Launcher {
 public:
  void launch(int entry, const Grid& grid, const void* /*argument*/,
              std::size_t /*bytes*/) override {
    EXPECT_LT(std::uint64_t{grid.blocks[0]} * grid.threads, std::uint64_t{1} << 32);
    EXPECT_THAT(grid.blocks, testing::Each(testing::Gt(0U)));
    EXPECT_LE(std::max(grid.blocks[1], grid.blocks[2]), 65535U);
    if (entry == 0) blocks += std::int64_t{grid.blocks[0]} * grid.blocks[2];
  }
  TensorMap encode(const TensorView& /*view*/) override { return {}; }

  std::int64_t blocks = 0;
};

GemmParams bound(const GemmFamily& family, const GemmProblem& problem, GemmArgs args) {
  alignas(16) static char memory[16];
  args.a = args.b = args.d = memory;
  GemmParams call{};
  EXPECT_TRUE(family.bind(problem, detail::to_c(args), call));
  return call;
}

using Family = testing::TestWithParam<const char*>;

TEST_P(Family, DynamicSizesNeedFewKernels) {
  const Target target = parse_target(GetParam());
  for (const std::string type :
       {"; dtype=bf16", "; dtype=f32; layout=crr", "; dtype=f8e4m3; layout=rrc"}) {
    for (const char* sizes :
         {"m=1..32768; n=576; k=7168", "m=300; n=1..32768; k=4096", "m=4096; n=4096; k=1..32768"}) {
      EXPECT_LE(list_kernels(target, from_text(sizes + type)).size(), 16U) << sizes << type;
    }
    EXPECT_LE(list_kernels(target, from_text("m=1..32768; n=1..32768; k=1..32768" + type)).size(),
              24U);
  }
}

TEST_P(Family, EveryLaunchInRangeFindsAListedKernelAndFitsItsWorkspace) {
  const Target target = parse_target(GetParam());
  std::mt19937 random(3);
  for (const char* text : {"m=1..32768; n=1536; k=7168; dtype=bf16",
                           "m=3..700; n=5..32768; k=1..32768; dtype=f16; layout=rrc"}) {
    const GemmProblem problem = from_text(text);
    const GemmFamily family(target, problem);
    std::set<std::string> listed;
    for (const GemmKernel& kernel : list_kernels(target, problem)) listed.insert(kernel.name());

    for (int turn = 0; turn < 300; ++turn) {
      const auto draw = [&](const SizeRange& range) -> std::int64_t {
        if (range.sizing != Sizing::dynamic) return unset;
        const std::int64_t reach = std::int64_t{1} << random() % 16;
        return std::min<std::int64_t>(range.min + static_cast<std::int64_t>(random()) % reach,
                                      range.max);
      };
      GemmArgs args;
      args.m = draw(problem.m_range), args.n = draw(problem.n_range),
      args.k = draw(problem.k_range);
      args.alpha = turn % 10;
      args.batch = turn % 3 == 0 ? turn % 7 + 1 : 1;
      const int units = static_cast<int>(random() % 320 + 1);
      GemmParams call = bound(family, problem, args);
      const int bucket = family.bucket_of(call);
      const bool on_leading = turn % 8 != 0;  // another card takes long to choose for
      const Card card = on_leading ? target.leading_card() : target.card_with(units);
      GemmKernel kernel = GemmFamily(target, problem, card).kernel(bucket);
      if (!kernel.accepts(call)) kernel = family.generic_kernel();
      ASSERT_THAT(listed, testing::Contains(kernel.name()));
      if (target.is_nvidia()) continue;  // whose bound holds for packed, aligned operands
      ASSERT_LE(kernel.workspace_bytes(call, kernel.schedule(call, units)),
                kernel.workspace_bound(family.largest_sizes(problem, bucket), 1, units));
      GridChecker checker;
      kernel.launch(call, kernel.schedule(call, units), checker);
    }
  }
}

TEST_P(Family, EveryTypeAndFeatureHasATileThatIsSpeltReversibly) {
  for (const std::string fields :
       {"dtype=f64", "dtype=i8", "dtype=f8e5m2fnuz; a_scale=group; b_scale=group; epilogue=swiglu",
        "dtype=bf16; b_dtype=f8e4m3; b_scale=group:32; groups=8",
        "dtype=f16; b_dtype=i8; b_scale=group:32:zeros; math=keep_denormals",
        "dtype=f64; epilogue=gate*up+a[m,n]+b[m,n]+c[m,n]+d[m,n]+e[m,n]+f[m,n]+g[m,n]+h[m,n]"}) {
    for (const std::string layout : {"; layout=rcr", "; layout=crr"}) {
      for (const GemmKernel& kernel : list_kernels(
               parse_target(GetParam()), from_text("m=64; n=1..; k=1024; " + fields + layout))) {
        EXPECT_EQ(to_text(parse_tile(to_text(kernel.tile))), to_text(kernel.tile));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Family,
                         testing::Values("gfx803", "gfx908", "gfx90a", "gfx942", "gfx950",
                                         "gfx1030", "gfx1100", "gfx1201", "gfx936", "sm_75",
                                         "sm_80", "sm_90"),
                         [](const auto& info) { return info.param; });

TEST(Launch, HugeGridsAreCutToHipsLimits) {
  for (const char* text : {"m=4; n=9530399; k=4", "m=9530399; n=4; k=4",
                           "m=4; n=4; k=4; batch=200000", "m=1000000; n=1000000; k=64"}) {
    const GemmProblem problem = from_text(text + std::string("; dtype=f32"));
    const GemmFamily family(parse_target("gfx1201"), problem);
    GemmParams call = bound(family, problem, {});
    GemmKernel kernel = family.kernel(family.bucket_of(call));
    if (!kernel.tile.loop->is_general()) kernel = family.generic_kernel();
    GridChecker checker;
    kernel.launch(call, kernel.schedule(call, 32), checker);
    EXPECT_EQ(checker.blocks,
              Geometry(kernel.target, kernel.signature, kernel.tile).blocks(call.m, call.n) *
                  problem.batch);
  }
}

TEST(Launch, DecodingFillsAnMi300xWithLittlePartialTraffic) {
  const Target target = parse_target("gfx942");
  for (const std::string layer : {"n=6144; k=4096", "n=4096; k=14336", "n=2112; k=7168",
                                  "n=7168; k=2048", "n=3584; k=18944", "n=10240; k=8192"}) {
    for (const std::string m : {"m=1; ", "m=16; ", "m=32; ", "m=64; ", "m=128; ", "m=256; "}) {
      const GemmProblem problem = from_text(m + layer + "; dtype=bf16");
      const GemmKernel kernel = list_kernels(target, problem).front();
      if (!kernel.tile.loop->is_general()) continue;  // which has no partial sums
      const Estimate schedule =
          TiledModel(kernel).estimate({problem.m, problem.n, problem.k}, 1, 304);
      EXPECT_GE(schedule.fill, 0.8) << kernel.name() << " " << m;
      EXPECT_LT(schedule.partial_traffic, 0.5) << kernel.name() << " " << m;
    }
  }
}

TEST(Cards, EachGetsAKernelCloseToItsBest) {
  for (const char* name : {"gfx942", "gfx950", "gfx1100"}) {
    const Target target = parse_target(name);
    std::vector<double> losses;
    for (const char* text :
         {"m=2048; n=1024; k=4096", "m=1024; n=2048; k=4096", "m=512; n=1024; k=4096",
          "m=16; n=6144; k=4096", "m=128; n=28672; k=4096", "m=4096; n=576; k=7168"}) {
      const GemmProblem p = from_text(text + std::string("; dtype=bf16"));
      for (const Card& card : target.cards()) {
        const GemmFamily family(target, p, card);
        const std::vector<GemmKernel> kernels = family.candidates(family.buckets(p).at(0));
        const auto seconds = [&](int i) {
          return kernels[i].seconds({p.m, p.n, p.k}, 1, card.compute_units);
        };
        losses.push_back(std::max(seconds(0) / seconds(1), 1.0));
      }
    }
    std::sort(losses.begin(), losses.end());
    EXPECT_LT(losses[losses.size() / 2], 1.1) << name;
    EXPECT_LT(losses.back(), 1.4) << name;
  }
}

TEST(Cards, RdnaIsFilledByComputeUnits) {
  const Target target = parse_target("gfx1100");
  const GemmProblem p = from_text("m=512; n=1536; k=640; dtype=f16");
  const GemmKernel kernel = list_kernels(target, p).front();
  EXPECT_GE(Geometry(target, kernel.signature, kernel.tile).blocks(p.m, p.n), 96) << kernel.name();
}

TEST(FamilyLookup, OnlyWhatIsCompiledInMakesAnotherFamily) {
  const GemmProblem problem = from_text("m=16; n=64; k=64; dtype=f16");
  const GemmFamily family(parse_target("gfx942"), problem);
  for (const char* same :
       {"m=900; n=64; k=64; dtype=f16; lda=99; batch=3", "m=1..9; n=64; k=64; dtype=f16"}) {
    EXPECT_TRUE(family.contains(from_text(same)));
    EXPECT_EQ(GemmFamily::hash(from_text(same)), GemmFamily::hash(problem));
  }
  for (const std::string other :
       {"fixed=m", "layout=rrr", "out_dtype=f32", "c_dtype=f32", "epilogue=relu(acc)",
        "a_scale=tensor", "groups=2", "math=keep_denormals"}) {
    const GemmProblem changed = from_text("m=16; n=64; k=64; dtype=f16; " + other);
    EXPECT_FALSE(family.contains(changed)) << other;
    EXPECT_NE(to_text(GemmFamily(family.target(), changed).signature()),
              to_text(family.signature()));
  }
}

}  // namespace
}  // namespace ck_jit::codegen

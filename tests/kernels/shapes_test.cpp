// Shapes at the edges of what a GEMM can be, through the public API.
#include <gmock/gmock.h>

#include "codegen/gemm/problem_text.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

using codegen::from_text;
using testing::ElementsAre;

check::GemmTrialOptions scaled(double alpha, double beta) {
  check::GemmTrialOptions options;
  options.alpha = alpha;
  options.beta = beta;
  return options;
}

using Layouts = OnDevice;

TEST_P(Layouts, RaggedProductsAreRightInEach) {
  const char* types[] = {"f16", "bf16", "f32"};
  int turn = 0;
  for (const std::string layout : {"rrr", "rcr", "crr", "ccr", "rrc", "rcc", "crc", "ccc"}) {
    const GemmProblem p =
        from_text("m=131; n=77; k=203; layout=" + layout + "; dtype=" + types[turn++ % 3]);
    EXPECT_TRUE(rig.is_right(p));
    check::GemmTrialOptions shifted = scaled(-0.5, 2);
    shifted.offsets = {1, 1, 1, 1};
    EXPECT_TRUE(rig.is_right(p, shifted));
  }
}

TEST_P(Layouts, TheTileOfALargeProductIsRightOnRaggedOnes) {
  for (const std::string layout : {"rcr", "crr"}) {
    const codegen::GemmFamily large(rig.target(),
                                    from_text("m=1..; n=1..; k=1..; dtype=bf16; layout=" + layout));
    const Loaded loaded = rig.load(large.kernel(large.bucket_count() - 1));
    const bool round = rig.target().is_nvidia();
    const std::string sizes = round ? "m=264 in 1..; n=280 in 1..; k=328 in 1.."
                                    : "m=259 in 1..; n=283 in 1..; k=331 in 1..";
    EXPECT_TRUE(
        rig.is_right(loaded, from_text(sizes + "; dtype=bf16; layout=" + layout), scaled(1, 1)));
  }
}

INSTANTIATE_TEST_SUITE_P(, Layouts,
                         testing::ValuesIn(devices({"sim:gfx942", "sim:gfx90a", "sim:gfx1100",
                                                    "sim:gfx1030"})),
                         name_of_device);

using Shapes = OnDevice;

TEST_P(Shapes, EmptySizesAndZeroFactorsReadNothingTheyNeedNot) {
  for (const char* sizes :
       {"m=0; n=17; k=5", "m=33; n=0; k=5", "m=33; n=17; k=0", "m=33; n=17; k=5"}) {
    const GemmProblem p = from_text(sizes + std::string("; dtype=f16"));
    EXPECT_TRUE(rig.is_right(p, scaled(1, 0)));
    EXPECT_TRUE(rig.is_right(p, scaled(0, 2)));
    EXPECT_TRUE(rig.is_right(p, scaled(0, 0)));
  }
}

TEST_P(Shapes, OnesAndPrimesAreRight) {
  for (const char* sizes :
       {"m=1; n=1; k=1", "m=128; n=128; k=133", "m=3; n=251; k=7; layout=crr",
        "m=255; n=32; k=1031; layout=rrc", "m=8; n=40; k=64; layout=crr; fixed=m"}) {
    EXPECT_TRUE(rig.is_right(from_text(sizes + std::string("; dtype=bf16"))));
  }
}

TEST_P(Shapes, ASmallLayerTakesManyRows) {
  const int rows = rig.target().simulated ? 701 : 70001;
  for (const char* layer : {"n=40; k=24", "n=104; k=120; layout=rrr", "n=56; k=200"})
    EXPECT_TRUE(rig.is_right(codegen::from_text(fmt::format("m={}; dtype=bf16; {}", rows, layer))));
}

TEST_P(Shapes, GroupedQueryAttentionSharesItsKeys) {
  EXPECT_TRUE(rig.is_right(from_text(
      "m=40 in 1..; n=72 in 1..; k=64 in 1..; dtype=f16; batch=4; outer_batch=2; stride_b=0")));
}

TEST_P(Shapes, SplitKRepeatsItsBitsWhateverTheWorkspaceHolds) {
  const GemmProblem p = from_text("m=5; n=40; k=16389; dtype=f32");
  const GemmPlan planned = plan(rig.context(), p);
  if (!rig.target().is_nvidia()) {
    ASSERT_GT(planned.workspace_size(), 0U);
  }
  const check::GemmTrial trial(rig.platform(), p);
  std::vector<std::vector<float>> results;
  for (const double garbage : {-1, 127, 0}) {
    const Buffer workspace(rig.platform(), DType::i8,
                           std::vector<double>(planned.workspace_size() + 1, garbage));
    GemmArgs args = trial.args();
    args.workspace = workspace.data(), args.workspace_size = planned.workspace_size();
    planned.run(args);
    EXPECT_TRUE(trial.check().ok());
    std::vector<float>& d = results.emplace_back(p.m * p.n);
    rig.platform().copy_to_host(d.data(), args.d, d.size() * sizeof(float));
  }
  EXPECT_THAT(results, testing::Each(results[0]));
}

TEST_P(Shapes, SplitKComposesWithEveryFeature) {
  for (const char* fields :
       {"dtype=bf16; epilogue=gelu(acc / 32 + bias[n]) + residual[m,n]; batch=2",
        "dtype=f16; b_dtype=u4; b_scale=group:128:f16:zeros; epilogue=swiglu; out_dtype=f32",
        "dtype=f8e4m3fnuz; groups=3; a_scale=group:128; b_scale=block:128",
        "dtype=i8; layout=rrc"}) {
    EXPECT_TRUE(rig.is_right(from_text("m=7; n=45; k=8192; " + std::string(fields))));
  }
}

INSTANTIATE_TEST_SUITE_P(, Shapes, testing::ValuesIn(devices({"sim:gfx942", "sim:gfx1201"})),
                         name_of_device);

using HugeShapes = OnDevice;

TEST_P(HugeShapes, LinesAndMembersLiePastFourGibibytes) {
  // Rows 2^31 elements apart need the generic kernel; members and tiles that far apart do not.
  constexpr std::int64_t kFar = (std::int64_t{1} << 31) + 8;
  for (const bool by_batch : {false, true}) {
    GemmProblem p =
        from_text(by_batch ? "m=1; n=2; k=8; dtype=f16; batch=2" : "m=2; n=2; k=8; dtype=f16");
    (by_batch ? p.a.stride : p.a.ld) = kFar;
    (by_batch ? p.d.stride : p.d.ld) = kFar;
    p.b.stride = 0;
    Buffer a(rig.platform(), DType::f16, kFar + 8), d(rig.platform(), DType::f16, kFar + 2);
    const Buffer b(rig.platform(), DType::f16, {1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, -1});
    a.set(0, {1, 2, 3, 4, 5, 6, 7, 8});
    a.set(kFar, {9, 0, 0, 0, 0, 0, 0, 2});
    GemmArgs args;
    args.a = a.data(), args.b = b.data(), args.d = d.data();
    gemm(rig.context(), p, args);
    EXPECT_THAT(d.get(0, 2), ElementsAre(36, -7));
    EXPECT_THAT(d.get(kFar, 2), ElementsAre(11, 7));
  }
}

TEST_P(HugeShapes, BatchesPastTheGridsLimit) {
  GemmProblem p = from_text("m=1; n=2; k=2; dtype=f64; batch=65539");
  const codegen::GemmFamily family(rig.target(), p);
  EXPECT_TRUE(rig.is_right(rig.load(family.kernel(0)), p, {}));
}

TEST_P(HugeShapes, MoreTilesThanSixteenBitsCount) {
  const GemmProblem p = from_text("m=1; n=2097253; k=2; dtype=f64");
  codegen::GemmKernel kernel = codegen::GemmFamily(rig.target(), p).kernel(0);
  kernel.tile = codegen::parse_tile("tiled_16x32x16_w1x2_s1");
  EXPECT_TRUE(rig.is_right(rig.load(kernel), p, {}));
}

INSTANTIATE_TEST_SUITE_P(, HugeShapes, testing::ValuesIn(devices({"sim:gfx1030"})), name_of_device);

}  // namespace
}  // namespace ck_jit::test

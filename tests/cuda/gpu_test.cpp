// What only an NVIDIA GPU can show. These skip where there is none.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <tuple>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/cuda/samples.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

using codegen::from_text;
using std::int64_t;

template <class Base>
class OnNvidia : public Base {
 protected:
  void SetUp() override {
    try {
      rig_.emplace(devices({"cuda"}).front());
    } catch (const Error& error) {
      if (error.status() != Status::no_device) throw;
      GTEST_SKIP() << error.what();
    }
    if (!rig().target().is_nvidia()) GTEST_SKIP() << "the device under test is not NVIDIA's";
  }

  Rig& rig() { return rig_.value(); }  // NOLINT(bugprone-unchecked-optional-access): SetUp() did

 private:
  std::optional<Rig> rig_;
};

using SampledTiles = OnNvidia<testing::TestWithParam<const char*>>;

// The tiles chosen for products of all sizes, each on sizes that it was not chosen for.
TEST_P(SampledTiles, AreRightAcrossWavesEdgesAndAlignments) {
  const auto problem = [](const std::string& sizes) {
    return from_text(sizes + "; " + GetParam());
  };
  for (const char* chosen_for :
       {"m=4096; n=4096; k=4096", "m=2048; n=8192; k=512", "m=256; n=4096; k=4096",
        "m=8; n=1024; k=8192", "m=64; n=64; k=65536"}) {
    codegen::GemmKernel kernel = codegen::list_kernels(rig().target(), problem(chosen_for)).front();
    kernel.signature.sizes = {codegen::kDynamic, codegen::kDynamic, codegen::kDynamic};
    const Loaded loaded = rig().load(kernel);
    const Loaded generic =
        rig().load(codegen::GemmFamily(rig().target(), problem(chosen_for)).generic_kernel());
    for (const char* sizes :
         {"m=2600; n=2312; k=384", "m=3; n=77; k=1152", "m=300; n=261; k=256; ldd=272"}) {
      check::GemmTrialOptions options;
      options.budget = 1 << 23;
      EXPECT_TRUE(rig().is_right(loaded, problem(sizes), options, &generic));
      options.beta = kernel.signature.epilogue.gated ? 0 : 2;
      options.offsets.a = options.offsets.b = 1;
      EXPECT_TRUE(rig().is_right(loaded, problem(sizes), options, &generic));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, SampledTiles, testing::ValuesIn(kHopperProblems));

struct Chain {
  int64_t size, width;  // the links are size x size, and what passes along them size x width
  bool through_b;
  DType dtype = DType::bf16;
};

std::ostream& operator<<(std::ostream& out, const Chain& chain) {
  return out << codegen::name_of(chain.dtype) << "_" << chain.size << "x" << chain.width
             << (chain.through_b ? "_through_b" : "_through_a");
}

using Chains = OnNvidia<testing::TestWithParam<Chain>>;

// A kernel may start before the one that writes its operand has ended. Each product here shifts
// the last one's result by a line, exactly, and overwrites the operand of the one before it.
TEST_P(Chains, EachProductSeesAllOfThePreviousOnesResult) {
  const auto [size, width, through_b, dtype] = GetParam();
  constexpr int kLinks = 40;
  const GemmPlan link(
      rig().context(),
      from_text(fmt::format("m={}; n={}; k={}; dtype={}; layout=rrr", through_b ? size : width,
                            through_b ? width : size, size, codegen::name_of(dtype))));

  std::vector<double> shift(size * size), start(size * width), expected(size * width);
  for (int64_t i = 0; i < size; ++i) shift[i * size + (i + 1) % size] = 1;
  std::mt19937 random(1);
  for (double& value : start) value = static_cast<double>(random() % 255) - 127;
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t j = 0; j < width; ++j) {
      const int64_t later = (i + kLinks) % size;
      if (through_b) expected[i * width + j] = start[later * width + j];
      if (!through_b) expected[j * size + later] = start[j * size + i];
    }
  }

  runtime::Platform& platform = rig().platform();
  const Buffer shifter(platform, dtype, shift);
  Buffer even(platform, dtype, start), odd(platform, dtype, start);
  const Buffer workspace(platform, DType::i8, static_cast<int64_t>(link.workspace_size()) + 1);
  const auto run_chain = [&, through_b = through_b](runtime::Stream stream) {
    for (int i = 0; i < kLinks; ++i) {
      GemmArgs args;
      args.a = args.b = shifter.data();
      (through_b ? args.b : args.a) = (i % 2 == 0 ? even : odd).data();
      args.d = (i % 2 == 0 ? odd : even).data();
      args.workspace = workspace.data(), args.workspace_size = link.workspace_size();
      link.run(args, stream);
    }
  };
  run_chain(nullptr);
  EXPECT_TRUE(even.get() == expected) << "on a stream";
  even.set(0, start);
  platform.capture(run_chain)->replay();
  EXPECT_TRUE(even.get() == expected) << "in a graph";
}

INSTANTIATE_TEST_SUITE_P(
    , Chains,
    testing::Values(Chain{256, 256, false}, Chain{256, 256, true}, Chain{2048, 16, false},
                    Chain{2048, 16, true}, Chain{2048, 4096, false}, Chain{2048, 4096, true},
                    Chain{1001, 203, false}, Chain{1001, 203, true}, Chain{128, 32768, true},
                    // With so few rows, B is prefetched while it is being written.
                    Chain{64, 32768, true},
                    // These have their own wait, after their addresses.
                    Chain{256, 200, false, DType::f64}, Chain{1024, 64, true, DType::f64}),
    testing::PrintToStringParamName());

using Nvidia = OnNvidia<testing::Test>;

// The padding between columns holds NaNs, which these kernels load and must erase.
TEST_F(Nvidia, ShiftingTilesAreRightAtEveryAlignment) {
  const codegen::GemmFamily family(rig().target(), from_text("m=64; n=4096; k=4097; dtype=bf16"));
  int turn = 0;
  for (codegen::GemmKernel kernel : family.candidates(0)) {
    if (!kernel.tile.shifts || turn++ % 3 != 0) continue;
    kernel.signature.sizes = {codegen::kDynamic, codegen::kDynamic, codegen::kDynamic};
    const Loaded loaded = rig().load(kernel);
    for (const char* sizes : {"m=700; n=8456; k=261; ldb=263", "m=3; n=72; k=1155; ldb=1162",
                              "m=33; n=8; k=1; batch=3", "m=130; n=264; k=512"}) {
      check::GemmTrialOptions options;
      options.budget = 1 << 22, options.beta = turn % 2, options.offsets.b = turn % 8;
      EXPECT_TRUE(rig().is_right(loaded, from_text(fmt::format("{}; dtype=bf16", sizes)), options));
    }
  }
  EXPECT_EQ(turn > 0, rig().target().hardware.isa == codegen::Isa::hopper);
}

TEST_F(Nvidia, TailsOfKAreAddedOnce) {
  if (rig().target().hardware.isa != codegen::Isa::hopper) GTEST_SKIP() << "it is not Hopper";
  for (const auto& [fields, tile] :
       {std::pair("dtype=bf16", "hopper_128x256x64_w2x1_s4_c2x1x1"),
        {"dtype=f16; layout=crr; epilogue=relu(acc + bias[n])", "hopper_192x128x64_w3x1_s5"},
        {"dtype=bf16", "hopper_176x128x64_w2x1_s5_c2x1x1_swapped"},
        {"dtype=bf16", "hopper_160x256x64_w2x1_s4_swapped_trimmed"},
        {"dtype=f32", "hopper_256x32x32_w2x1_s5"}}) {
    // A tail for each helper, several for each, and both in a batch's first wave and its last.
    for (const char* sizes : {"m=2048; n=2816; k=4104", "m=1400; n=2000; k=8192",
                              "m=504; n=520; k=4096; batch=3", "m=504; n=520; k=4096; batch=13"}) {
      const GemmProblem p = from_text(fmt::format("{}; {}", sizes, fields));
      codegen::GemmKernel kernel = codegen::list_kernels(rig().target(), p).front();
      kernel.signature.sizes = {codegen::kDynamic, codegen::kDynamic, codegen::kDynamic};
      kernel.tile = codegen::parse_tile(tile);
      check::GemmTrialOptions options;
      options.budget = 1 << 26;
      EXPECT_TRUE(rig().is_right(rig().load(kernel), p, options));
    }
  }
}

TEST_F(Nvidia, GroupsAreRightInSlicesOfK) {
  if (rig().target().hardware.isa != codegen::Isa::hopper) GTEST_SKIP() << "it is not Hopper";
  for (const auto& [fields, tile] :
       {std::pair("groups=5", "hopper_64x64x128_w1x1_s6_split"),
        {"groups=37", "hopper_16x64x128_w1x1_s5_swapped_split"},
        {"groups=3; epilogue=acc + bias[n]", "hopper_128x128x64_w2x1_s6_c2x1x1_split"},
        {"groups=2", "hopper_64x32x128_w1x1_s8_c1x1x2_split"}}) {
    for (const char* sizes : {"m=3; n=77; k=1152", "m=64; n=64; k=16384", "m=300; n=200; k=4104"}) {
      const GemmProblem p = from_text(fmt::format("{}; dtype=bf16; {}", sizes, fields));
      codegen::GemmKernel kernel = codegen::list_kernels(rig().target(), p).front();
      kernel.tile = codegen::parse_tile(tile);
      EXPECT_TRUE(rig().is_right(rig().load(kernel), p, {}));
      EXPECT_TRUE(rig().is_right(p));
    }
  }
}

TEST_F(Nvidia, LargeSwappedTilesAndClustersOfFourAreRight) {
  if (rig().target().hardware.isa != codegen::Isa::hopper) GTEST_SKIP() << "it is not Hopper";
  for (const auto& [fields, tile] :
       {std::pair("dtype=bf16", "hopper_160x128x64_w1x2_s5_c2x1x1_swapped"),
        {"dtype=f16; layout=rrr; out_dtype=f32", "hopper_72x128x64_w2x1_s8_c2x1x1_swapped"},
        {"dtype=bf16; epilogue=gelu(acc + b[n]) * x[m,n] + y[m]",
         "hopper_136x256x64_w2x1_s4_swapped"},
        {"dtype=bf16", "hopper_160x256x64_w2x1_s4_c1x2x1_swapped_trimmed"},
        {"dtype=f16; layout=crr", "hopper_192x192x64_w3x1_s4_c2x1x1_swapped_trimmed"},
        {"dtype=bf16; epilogue=gelu(acc + b[n]) * s", "hopper_176x128x64_w1x2_s5_swapped_trimmed"},
        {"dtype=bf16; layout=rrr", "hopper_128x128x64_w2x1_s6_c1x1x2_swapped_trimmed"},
        {"dtype=f16; layout=crr", "hopper_128x128x64_w2x1_s6_c2x2x1"},
        {"dtype=f16", "hopper_64x128x64_w1x2_s8_c4x1x1"}}) {
    codegen::GemmKernel kernel =
        codegen::list_kernels(rig().target(), from_text(fmt::format("m=1; n=1; k=1; {}", fields)))
            .front();
    kernel.signature.sizes = {codegen::kDynamic, codegen::kDynamic, codegen::kDynamic};
    kernel.tile = codegen::parse_tile(tile);
    const Loaded loaded = rig().load(kernel);
    check::GemmTrialOptions options;
    options.budget = 1 << 23;
    for (const char* sizes : {"m=2600; n=2312; k=200", "m=4001; n=2307; k=64", "m=3; n=77; k=1152",
                              "m=301; n=264; k=72; batch=3"}) {
      const GemmProblem p = from_text(fmt::format("{}; {}", sizes, fields));
      for (const double beta : {0, 1}) {
        options.beta = beta;
        EXPECT_TRUE(rig().is_right(loaded, p, options));
      }
    }
  }
}

TEST_F(Nvidia, DoublesAreRightInRowsOfOddLengths) {
  check::GemmTrialOptions options;
  for (const char* layout : {"rcr", "rrr", "crr"}) {
    for (const char* sizes :
         {"m=301; n=255; k=205", "m=128; n=96 in 1..; k=64 in 1..; lda=131; ldb=98",
          "m=33; n=67; k=9; batch=3", "m=63 in 1..; n=65 in 1..; k=4097"}) {
      options.offsets.b ^= 1;
      EXPECT_TRUE(rig().is_right(from_text(fmt::format("{}; dtype=f64; layout={}", sizes, layout)),
                                 options));
    }
  }
}

// On mma.sync some of these are stored straight from the registers, and others must not be.
TEST_F(Nvidia, PlainProductsAreRightWhicheverWayTheyAreStored) {
  for (const char* fields :
       {"m=301; n=254; k=204; dtype=f64", "m=70; n=66; k=4096; dtype=f64",
        "m=34; n=70; k=96; batch=3; ldd=71; dtype=f64",
        "m=301 in 1..; n=254; k=204; layout=crr; dtype=f64",
        "m=302; n=130; k=96; layout=crr; groups=5; dtype=f64",
        "m=66; n=70; k=96; batch=3; pointer_arrays=true; dtype=f64",
        "m=66; n=70; k=96; b_scale=channel; dtype=f64", "m=1301; n=2008; k=200; dtype=bf16",
        "m=203; n=331; k=4096; dtype=bf16", "m=600; n=1004; k=256; dtype=f16; out_dtype=f32",
        "m=600; n=1000; k=256; dtype=i8; groups=3"}) {
    for (const auto& [alpha, beta, offset] :
         {std::tuple(-2, 0, 0), {1, 2, 0}, {0, 0, 0}, {1, 0, 1}}) {
      check::GemmTrialOptions options;
      options.alpha = alpha, options.beta = beta, options.offsets.d = offset;
      EXPECT_TRUE(rig().is_right(from_text(fields), options));
    }
  }
}

TEST_F(Nvidia, MisalignedOperandsLargerThanTheWorkspaceAreRight) {
  check::GemmTrialOptions options;
  options.budget = 1 << 24, options.beta = 1;
  for (const char* problem : {"m=70001; n=40; k=4099; dtype=bf16; epilogue=acc + bias[m]",
                              "m=24; n=70001; k=4099; dtype=f16; layout=rrr"}) {
    EXPECT_TRUE(rig().is_right(from_text(problem), options));
  }
}

TEST_F(Nvidia, ZeroPointsNeedNotBeIntegers) {
  constexpr int64_t kColumns = 64, kDepth = 256;
  std::vector<double> zeros(kColumns * kDepth / 128, 3), expected(kColumns, (5 - 3) * kDepth);
  zeros[2 * 17 + 1] = 3.25;
  expected[17] -= 0.25 * 128;
  runtime::Platform& platform = rig().platform();
  const Buffer a(platform, DType::bf16, std::vector<double>(kDepth, 1));
  const Buffer b(platform, DType::u4, std::vector<double>(kColumns * kDepth, 5));
  const Buffer scale(platform, DType::bf16, std::vector<double>(zeros.size(), 1));
  const Buffer zero(platform, DType::bf16, zeros), d(platform, DType::f32, kColumns);
  GemmArgs args;
  args.a = a.data(), args.b = b.data(), args.d = d.data();
  args.b_scale = scale.data(), args.b_zero = zero.data();
  gemm(rig().context(),
       from_text(
           "m=1; n=64; k=256; dtype=bf16; b_dtype=u4; out_dtype=f32; b_scale=group:128:bf16:zeros"),
       args);
  EXPECT_EQ(d.get(), expected);
}

TEST_F(Nvidia, AGraphCapturesTheWorkspaceThatALaunchAllocates) {
  const GemmProblem problem = from_text("m=300; n=200; k=1001; dtype=f16");
  const GemmPlan plan(rig().context(), problem);
  const check::GemmTrial trial(rig().platform(), problem);
  rig()
      .platform()
      .capture([&](runtime::Stream stream) { plan.run(trial.args(), stream); })
      ->replay();
  EXPECT_EQ(trial.check().message, "");
}

}  // namespace
}  // namespace ck_jit::test

// Convolution's problems, and the kernels that they get, with no device.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "tests/conv/fixture.hpp"

namespace ck_jit::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

const char* const kLayer = "dtype=f16; in_channels=8; out_channels=12; size=10x20; ";

/// The error's message, or nothing.
std::string fault_of(const std::string& fields, const ConvArgs* args = nullptr) try {
  const codegen::ProblemPtr problem = parse_conv(fields);
  if (args == nullptr) return "";
  const codegen::Target target = codegen::parse_target("gfx942");
  const codegen::FamilyPtr family = problem->family(target, target.leading_card());
  const ck_jit_conv_args launch = detail::ConvBinding::to_c(*args);
  codegen::Call call;
  if (family->bind(*problem, &launch, call)) family->check_overlap(call);
  return "";
} catch (const Error& error) {
  return error.what();
}

TEST(ConvProblem, SurvivesItsText) {
  for (const auto op : {"conv", "conv_input_grad", "conv_weight_grad"}) {
    for (const check::SuiteEntry& entry : ops::operation_named(op).reference.suite()) {
      const std::string text = to_text(*parse_conv(entry.problem));
      EXPECT_EQ(to_text(*parse_conv(text)), text);
    }
  }
}

TEST(ConvProblem, NamesWhatIsWrong) {
  for (const auto& [fields, message] : std::vector<std::pair<const char*, const char*>>{
           {"kernel=5x3; dilation=3",
            "10x20. Along axis 0 that is 10 with its padding, which is less than the kernel's 13"},
           {"kernel=3; padding=6x0; transposed=true", "10x20, which along axis 0 gives a y of 0"},
           {"kernel=3; groups=8",
            "8 groups do not divide both in_channels, 8, and out_channels, 12"},
           {"kernel=3x3x3", "it has 3 numbers, but size has 2"},
           {"kernel=3x", "1 to 3 numbers"},
           {"kernel=3; stride=0", "at least 1"},
           {"kernel=3; output_padding=1", "only for a transposed convolution"},
           {"kernel=3; stride=2; output_padding=2; transposed=true", "must be under the stride, 2"},
           {"kernel=3; batch=2000000000", "more than the limit"},
           {"kernel=3; w_dtype=bf16", "x is f16 and w is bf16"},
           {"kernel=3; epilogue=acc + x[m]", "x[m] has no meaning"}}) {
    EXPECT_THAT(fault_of(kLayer + std::string(fields)), HasSubstr(message));
  }
}

TEST(ConvProblem, RefusesALaunchThatWouldGoWrong) {
  const std::string layer = kLayer + std::string("kernel=3");
  std::vector<float> memory(1 << 14);
  const ConvArgs good = {memory.data(), &memory[4096], &memory[8192]};
  EXPECT_EQ(fault_of(layer, &good), "");
  const auto fault_with = [&](auto change) {
    ConvArgs args = good;
    change(args);
    return fault_of(layer, &args);
  };
  EXPECT_THAT(fault_with([](auto& x) { x.y = x.x; }), HasSubstr("y overlaps x"));
  EXPECT_THAT(fault_with([](auto& x) { x.w = {}; }), HasSubstr("w is null"));
  EXPECT_THAT(fault_with([](auto& x) { x.size = {2, 20}; }), HasSubstr("x has the size 2x20"));
  EXPECT_THAT(fault_with([](auto& x) { x.size = {5, 5, 5}; }), HasSubstr("has 2 axes"));
  EXPECT_THAT(fault_with([](auto& x) { x.x = {x.x.data, {1, -1, 1, 1}}; }), HasSubstr("negative"));
  EXPECT_THAT(fault_with([](auto& x) { x.y = {x.y.data, {2000, 100, 18, 1}}; }),
              HasSubstr("overlaps itself"));
}

TEST(ConvProblem, KnowsItsOutputSize) {
  ConvProblem problem = {DType::f16, 1, 4, 4, {224, 101}, {7, 3}, {2}, {3, 0}, {1, 2}};
  EXPECT_EQ(output_size(problem), (Extents{112, 49}));
  problem.transposed = true, problem.output_padding = {1, 0};
  EXPECT_EQ(output_size(problem), (Extents{448, 205}));
}

class Choices : public testing::TestWithParam<std::string> {
 protected:
  std::string variant_of(const std::string& text) const {
    return kernel_for(target, text)->variant();
  }

  /// Each of these sizes gets a kernel that warming the first compiles, and never the generic one.
  void expect_shared_kernels(const std::string& layer,
                             const std::vector<std::string>& sizes) const {
    const codegen::Kernels kernels =
        list_kernels(target, *parse_conv(layer + "; size=" + sizes[0]));
    EXPECT_LE(kernels.size(), target.is_nvidia() ? 9U : 6U);
    std::set<std::string> warmed;
    for (std::size_t i = 0; i + 1 < kernels.size(); ++i) warmed.insert(kernels[i]->name());
    for (const std::string& size : sizes) {
      const std::string text = fmt::format("{}; size={}", layer, size);
      EXPECT_EQ(warmed.count(kernel_for(target, text)->name()), 1U) << text;
    }
  }

  codegen::Target target = codegen::parse_target(GetParam());
};

TEST_P(Choices, EveryResolutionSharesItsLayersKernels) {
  for (const std::string layout : kLayouts) {
    expect_shared_kernels(
        "dtype=bf16; in_channels=128; out_channels=128; kernel=3; padding=1" + layout,
        {"1024x1024", "1216x832", "768x1344", "1001x999", "7x5", "1x1"});
  }
}

TEST_P(Choices, SoDoesEveryLengthOfSpeech) {
  std::vector<std::string> lengths(200);
  for (int i = 0; i < 200; ++i) lengths[i] = std::to_string(11 + 7 * i * i);
  const std::string channels = "dtype=f16; in_channels=256; out_channels=128; ";
  expect_shared_kernels(channels + "kernel=11; dilation=5; padding=25", lengths);
  expect_shared_kernels(channels + "kernel=20; stride=10; padding=5; transposed=true", lengths);
}

TEST_P(Choices, OnlyTheWeightsGradientHasAWorkspace) {
  for (const char* pass : {kPasses[0], kPasses[1]}) {
    for (const char* fields :
         {"kernel=3; stride=2", "kernel=1; channels_last=true", "kernel=7; groups=512"}) {
      const auto problem = parse_conv(fmt::format(
          "{}dtype=f16; in_channels=512; out_channels=512; size=7x7; {}", pass, fields));
      const auto family = problem->family(target, target.leading_card());
      for (const auto& kernel : family->candidates(0))
        EXPECT_EQ(family->workspace_bound(*problem, 0, *kernel), 0U) << kernel->name();
    }
  }
}

TEST_P(Choices, Bf16GetsTheTileOfF16) {
  for (const std::string layout : kLayouts) {
    const std::string layer =
        "; in_channels=512; out_channels=512; size=512x512; kernel=3; padding=1" + layout;
    EXPECT_EQ(variant_of("dtype=bf16" + layer), variant_of("dtype=f16" + layer));
  }
}

TEST_P(Choices, HugeTensorsKeepTheirFastKernels) {
  for (const char* layer : {"in_channels=256; out_channels=256; size=19x146x258",
                            "batch=4097; in_channels=2; out_channels=2; size=512x512",
                            "in_channels=128; out_channels=128; size=4402x4402"}) {
    for (const char* pass : kPasses) {
      for (const char* layout : kLayouts) {
        const std::string text = fmt::format("{}dtype=f16; kernel=3; {}{}", pass, layer, layout);
        EXPECT_THAT(variant_of(text), testing::Not(HasSubstr("generic"))) << text;
      }
    }
  }
}

TEST_P(Choices, NoCountOfChannelsGetsTheGenericKernel) {
  for (const char* pass : kPasses) {
    for (const char* layout : kLayouts) {
      for (const int few : {5, 8, 16, 32, 40}) {
        for (const auto& [in, out] : {std::pair{few, 128}, {128, few}}) {
          const std::string layer = fmt::format(
              "{}dtype=f16; batch=2; in_channels={}; out_channels={}; size=40x40; kernel=3{}", pass,
              in, out, layout);
          EXPECT_THAT(variant_of(layer), testing::Not(HasSubstr("generic"))) << layer;
        }
      }
    }
  }
}

TEST_P(Choices, NarrowGroupsGetTheDirectKernel) {
  for (const char* pass : kPasses) {
    for (const char* layout : kLayouts) {
      for (const char* groups : {"96", "48", "24"}) {
        EXPECT_THAT(variant_of(fmt::format(
                        "{}dtype=f16; batch=8; in_channels=96; out_channels=96; size=28x28; "
                        "kernel=3; groups={}{}",
                        pass, groups, layout)),
                    testing::AllOf(StartsWith("direct"), testing::Not(HasSubstr("generic"))));
      }
    }
  }
}

TEST_P(Choices, AProductInDisguiseGetsAKernelOfGemms) {
  const std::string pointwise =
      "dtype=bf16; batch=4; in_channels=256; out_channels=1024; size=64x64; kernel=1";
  const std::string patches =
      "dtype=bf16; batch=4096; in_channels=3; out_channels=1152; size=2x16x16; kernel=2x16x16; "
      "stride=2x16x16";
  for (const std::string layout : kLayouts) {
    EXPECT_THAT(variant_of(pointwise + layout), StartsWith("gemm_"));
    EXPECT_THAT(variant_of(patches + layout), StartsWith("gemm_"));
  }
}

INSTANTIATE_TEST_SUITE_P(, Choices, testing::Values("gfx942", "gfx1100", "sm_90"), name_of_device);

}  // namespace
}  // namespace ck_jit::test

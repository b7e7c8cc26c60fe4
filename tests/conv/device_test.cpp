// Convolutions against float64, and against values that are known.
#include <fmt/format.h>

#include <cmath>

#include "tests/conv/fixture.hpp"

namespace ck_jit::test {
namespace {

using Numbers = std::vector<double>;
using Conv = ConvOnDevice;

TEST_P(Conv, NarrowGroupsAreRightInEveryPassAndLayout) {
  int turn = 0;
  for (const auto& [inputs, outputs] : {std::pair{1, 1}, {1, 2}, {2, 2}, {4, 4}, {48, 48}}) {
    for (const char* pass : kPasses) {
      for (const char* layout : kLayouts) {
        if (!runs_all() && ++turn % 4 > 1) continue;
        EXPECT_TRUE(is_right(fmt::format(
            "{}dtype=f16; batch=2; groups=6; in_channels={}; out_channels={}; size=9x13; "
            "kernel=3; padding=1{}",
            pass, 6 * inputs, 6 * outputs, layout)));
      }
    }
  }
}

TEST_P(Conv, AThreadOfSeveralGroupsHasEachOnesBias) {
  EXPECT_TRUE(
      is_right_with({"_g4i1o1"},
                    "dtype=bf16; groups=12; in_channels=12; out_channels=12; size=40; kernel=2; "
                    "channels_last=true; epilogue=acc + bias[n]"));
}

TEST_P(Conv, TransposedWithGroupsDilationAndOutputPadding) {
  for (const char* pass : kPasses) {
    EXPECT_TRUE(is_right(fmt::format(
        "{}dtype=bf16; batch=2; groups=2; in_channels=48; out_channels=32; size=6x7; kernel=3x4; "
        "stride=2x3; dilation=2x3; padding=1x2; output_padding=1x2; transposed=true{}",
        pass, kLayouts[pass == kPasses[1] ? 0 : 1])));
  }
}

TEST_P(Conv, CausalVideoWithAFoldedNormAndAResidual) {
  for (const std::string layout : kLayouts) {
    EXPECT_TRUE(is_right(
        "dtype=bf16; in_channels=64; out_channels=40; size=3x9x21; kernel=3; padding=2x1x1; "
        "padding_after=0x1x1; operand_types=scale:f32; epilogue=silu(acc * scale[n] + shift[n]) + "
        "skip[m,n]" +
        layout));
  }
}

// A first place that lies before its plane, and a last whose vector would end past the tensor.
TEST_P(Conv, VectorsOfPixelsStayInsideTheirPlanes) {
  if (rig.target().is_nvidia()) GTEST_SKIP() << "only AMD loads vectors at any address";
  for (const char* pass : kPasses) {
    EXPECT_TRUE(is_right_with({"rows"}, std::string(pass) +
                                            "dtype=f16; batch=3; in_channels=30; out_channels=24; "
                                            "size=5x11; kernel=3; dilation=1x3; padding=1x3"));
  }
}

TEST_P(Conv, AlignedVectorsAreShiftedForEachTap) {
  if (rig.target().hardware.isa != codegen::Isa::hopper) GTEST_SKIP() << "only Hopper shifts them";
  for (const char* pass : kPasses) {
    for (const char* layer :
         {"in_channels=40; out_channels=72; size=7x24; kernel=3; padding=1",
          "in_channels=32; out_channels=48; groups=2; size=328; kernel=7; dilation=3; padding=9",
          "in_channels=13; out_channels=24; size=3x5x16; kernel=2x3x4; padding=1x0x3; "
          "padding_after=0"}) {
      EXPECT_TRUE(is_right_with({"shifted"}, fmt::format("{}dtype=f16; batch=3; {}", pass, layer)));
    }
  }
}

TEST_P(Conv, FiltersAreTransposedForTheInputsGradient) {
  if (rig.target().hardware.isa != codegen::Isa::hopper)
    GTEST_SKIP() << "only Hopper transposes them";
  for (const char* layer :
       {"in_channels=140; out_channels=37; size=7x24; kernel=3; padding=1",
        "in_channels=48; out_channels=70; groups=2; size=331; kernel=4; dilation=3; padding=9",
        "in_channels=70; out_channels=13; size=3x5x16; kernel=3; padding=0x1x1"}) {
    EXPECT_TRUE(is_right_with({"transposed"},
                              fmt::format("op=conv_input_grad; dtype=f16; batch=3; {}", layer)));
  }
  EXPECT_TRUE(
      is_right_with({"shifted_boxes"},
                    "op=conv_input_grad; dtype=f16; batch=3; in_channels=48; out_channels=70; "
                    "groups=2; size=7x24; kernel=3; padding=1; w_layout=last"));
}

TEST_P(Conv, TheInputsGradientOfPatchesIsOneProduct) {
  for (const char* layout : kLayouts) {
    for (const char* layer :
         {"op=conv_input_grad; in_channels=3; out_channels=40; size=29x30; kernel=14; stride=14",
          "op=conv_input_grad; in_channels=10; out_channels=20; groups=2; size=4x7x9; "
          "kernel=1x3x2; stride=1x3x2; w_layout=last; epilogue=acc * bias[n] + skip[m,n]",
          "transposed=true; in_channels=64; out_channels=24; size=5x8; kernel=2; stride=2; "
          "epilogue=acc + bias[n]"}) {
      EXPECT_TRUE(
          is_right_with({"folded"}, fmt::format("{}; dtype=f16; batch=3{}", layer, layout)));
    }
  }
}

TEST_P(Conv, ProductsInDisguise) {
  for (const char* pass : kPasses) {
    EXPECT_TRUE(is_right_with(
        {"gemm"}, std::string(pass) + "dtype=f16; batch=3; groups=2; in_channels=48; "
                                      "out_channels=80; size=5x8; kernel=1; channels_last=true"));
    EXPECT_TRUE(is_right_with(
        {"gemm"},
        std::string(pass) +
            "dtype=f16; batch=37; in_channels=3; out_channels=40; size=8x8; kernel=8; stride=8"));
  }
}

TEST_P(Conv, EightBitsGoForward) {
  EXPECT_TRUE(
      is_right("dtype=i8; in_channels=48; out_channels=20; size=9x19; kernel=3; padding=1"));
  EXPECT_TRUE(
      is_right("dtype=f8e4m3; w_dtype=f8e5m2; in_channels=32; out_channels=32; size=50; kernel=5; "
               "channels_last=true"));
}

TEST_P(Conv, ANewSizeCompilesNothingAndMayBeCaptured) {
  constexpr std::int64_t kChannels = 16, kMost = 70 * 90 * kChannels;
  const Buffer x(rig.platform(), DType::f16, Numbers(kMost, 1)),
      y(rig.platform(), DType::f16, kMost);
  const Buffer w(rig.platform(), DType::f16, Numbers(kChannels * kChannels * 9, 1));
  const ConvProblem problem = {DType::f16, 1, kChannels, kChannels, {4, 4}, {3}, {1}, {1}};
  ConvArgs args = {x.data(), w.data(), y.data()};
  conv(rig.context(), problem, args);
  const auto misses = rig.context().counters().misses;
  for (const Extents& size : {Extents{1, 1}, {70, 90}, {33, 17}}) {
    args.size = size;
    conv(rig.context(), problem, args);
  }
  EXPECT_EQ(rig.context().counters().misses, misses);

  const ConvPlan planned = plan(rig.context(), problem);
  EXPECT_EQ(planned.workspace_size(), 0U);
  for (const Extents& size : {Extents{70, 90}, {33, 17}}) {
    args.size = size;
    rig.platform().capture([&](runtime::Stream stream) { planned.run(args, stream); })->replay();
    rig.platform().synchronize();
    EXPECT_EQ(y.get(0, 2), (Numbers{4 * kChannels, 6 * kChannels}));
    EXPECT_EQ(y.get(size[1] + 1, 1), Numbers{9 * kChannels});
  }
}

TEST_P(Conv, TheWeightsGradientHasTheSameBitsEachTimeAndIsZeroWithNoImages) {
  constexpr std::int64_t kChannels = 16, kPixels = 20'000;
  Numbers values(kChannels * kPixels);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<double>(i * i));
  const Buffer x(rig.platform(), DType::f32, values);
  for (const std::int64_t groups : {std::int64_t{1}, kChannels}) {
    const Buffer dw(rig.platform(), DType::f32, kChannels * kChannels / groups * 3);
    ConvWeightGradProblem problem = {DType::f32, 1, kChannels, kChannels, {kPixels}, {3}, {1}, {1}};
    problem.groups = groups;
    ConvArgs args;
    args.x = args.dy = x.data(), args.dw = dw.data();
    EXPECT_GT(workspace_size(rig.context(), problem, args), 0U);
    const auto run = [&] {
      conv_weight_grad(rig.context(), problem, args);
      rig.platform().synchronize();
      return dw.get();
    };
    const Numbers first = run();
    EXPECT_NEAR(first[1], kPixels / 2.0, kPixels / 20.0);  // the sum of a channel's squares
    EXPECT_EQ(run(), first);
    args.batch = 0;
    EXPECT_EQ(run(), Numbers(first.size(), 0));
  }
}

// The stride is so long that few of its 4.6 GB are read. Only the last window is set, and checked.
TEST_P(Conv, ReachesTheEndOfAnImageOverFourGigabytes) {
  constexpr std::int64_t kChannels = 64, kOutputs = 16, kSide = 6002, kStride = 100, kPlaces = 61;
  Buffer x(rig.platform(), DType::f16, kChannels * kSide * kSide);
  const Buffer w(rig.platform(), DType::f16, Numbers(kOutputs * kChannels * 4, 1));
  const Buffer y(rig.platform(), DType::f16, kOutputs * kPlaces * kPlaces);
  ConvProblem problem = {DType::f16, 1, kChannels, kOutputs, {kSide, kSide}, {2}, {kStride}};
  for (const bool is_last : {false, true}) {
    const double value = is_last ? 3 : 1;
    for (const std::int64_t row : {kSide - 2, kSide - 1}) {
      const std::int64_t pixel = row * kSide + kSide - 2;
      if (is_last) x.set(pixel * kChannels, Numbers(2 * kChannels, value));
      for (std::int64_t channel = 0; channel < (is_last ? 0 : kChannels); ++channel)
        x.set(channel * kSide * kSide + pixel, {value, value});
    }
    problem.channels_last = is_last;
    conv(rig.context(), problem, {x.data(), w.data(), y.data()});
    rig.platform().synchronize();
    EXPECT_EQ(y.get().back(), value * 4 * kChannels);
  }
}

INSTANTIATE_TEST_SUITE_P(, Conv,
                         testing::ValuesIn(devices(runs_all()
                                                       ? simulated_families()
                                                       : std::vector<std::string>{"sim:gfx942"})),
                         name_of_device);

}  // namespace
}  // namespace ck_jit::test

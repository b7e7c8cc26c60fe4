// Each way in which the kernels cut up their rows, against the float64 reference.
#include <random>

#include "tests/rows/fixture.hpp"

namespace ck_jit::test {
namespace {

using EachWave = RowsOnDevice;

TEST_P(EachWave, RowsShareAWaveOrTakeSeveral) {
  EXPECT_TRUE(is_right("op=layer_norm; m=70; n=24; dtype=f16; weight=f32; bias=f16"));
  EXPECT_TRUE(
      is_right("op=rms_norm; m=3; n=5120; dtype=bf16; weight=bf16; residual=f32; "
               "y_dtype=f8e4m3; quantize=128"));
  EXPECT_TRUE(is_right("op=softmax; m=2; n=3001; dtype=f32", {unset, unset, 1, 3}));
}

TEST_P(EachWave, LongRowsAreSliced) {
  EXPECT_TRUE(is_right("op=layer_norm; m=2; n=70008; dtype=f16; y_dtype=i8; quantize=row",
                       {unset, unset, 0, 8, 100}));
}

TEST_P(EachWave, TheBackwardPassSumsItsColumns) {
  EXPECT_TRUE(
      is_right("op=layer_norm; m=50; n=328; dtype=bf16; weight=f32; bias=bf16; "
               "residual=bf16; backward=true"));
}

INSTANTIATE_TEST_SUITE_P(, EachWave, row_devices(), name_of_device);

using Shapes = RowsOnDevice;

TEST_P(Shapes, EveryKindOfBackwardPass) {
  EXPECT_TRUE(is_right("op=softmax; m=5; n=136; dtype=bf16; y_dtype=f32; backward=true"));
  EXPECT_TRUE(is_right("op=softmax; m=2; n=40001; dtype=f32; log=true; backward=true"));
  EXPECT_TRUE(is_right("op=rms_norm; m=20; n=20000; dtype=f32; weight=f32; backward=true"));
  const std::string many = "op=layer_norm; m=1; n=4100; dtype=f32; bias=f32; backward=true";
  EXPECT_TRUE(is_right(many));
  EXPECT_TRUE(is_right(many, {3, unset, 0, 0, 0, false}));
  EXPECT_TRUE(is_right(many, {101}));  // more rows than workgroups
}

TEST_P(Shapes, RaggedRowsStartAndEndAnywhere) {
  const std::string norm =
      "op=layer_norm; m=9; dtype=f16; weight=f32; bias=f16; residual=f16; epilogue=y + r[m,n]; n=";
  for (const std::int64_t n : {65, 79, 127}) {
    EXPECT_TRUE(is_right(norm + "65..128", {unset, n, n % 7, 0, 50}));
  }
  // The last slice is shorter than a packet.
  const std::string sliced = "op=softmax; m=5; n=65539; dtype=bf16; ";
  EXPECT_TRUE(is_right(sliced + "y_dtype=i8; quantize=row"));
  EXPECT_TRUE(is_right(sliced + "backward=true", {unset, unset, 3, 2}));
  EXPECT_TRUE(is_right_with_no_workspace(sliced + "backward=true"));
}

TEST_P(Shapes, NothingNeedsAWorkspace) {
  EXPECT_TRUE(
      is_right_with_no_workspace("op=softmax; m=2; n=70000; dtype=f16; y_dtype=f8e5m2; "
                                 "quantize=row"));
  EXPECT_TRUE(
      is_right_with_no_workspace("op=rms_norm; m=70; n=264; dtype=f16; weight=f16; "
                                 "backward=true"));
}

TEST_P(Shapes, OperandsHaveEachIndex) {
  EXPECT_TRUE(
      is_right("op=rms_norm; m=9; n=72; dtype=bf16; operand_types=s:f32 t:f16; "
               "epilogue=silu(bf16(y) * (1 + w[n])) * t[m] + r[m,n] - s",
               {unset, unset, 0, 8}));
}

TEST_P(Shapes, AGroupMayBeShortOrTakeSeveralWaves) {
  EXPECT_TRUE(is_right("op=quantize; m=2; n=9001; dtype=f32; y_dtype=f8e4m3fnuz; quantize=64"));
  EXPECT_TRUE(is_right("op=quantize; m=5; n=1200; dtype=f16; y_dtype=i8; quantize=512"));
}

TEST_P(Shapes, TheMicroscaledFormatsTakeAnyAlignment) {
  for (const std::string format : {"y_dtype=f4e2m1; quantize=32; scale_dtype=f8e8m0",
                                   "y_dtype=f8e4m3; quantize=32; scale_dtype=f8e8m0",
                                   "y_dtype=f4e2m1; quantize=16; scale_dtype=f8e4m3"}) {
    const std::string gate = "op=quantize; m=5; n=2896; dtype=bf16; epilogue=silu(y) * up[m,n]; ";
    EXPECT_TRUE(is_right(gate + format));
    EXPECT_TRUE(is_right(gate + format, {unset, unset, 1, 3}));
    EXPECT_TRUE(is_right("op=rms_norm; m=3; n=202; dtype=f32; weight=f32; " + format));
  }
}

TEST_P(Shapes, OffsetsPassFourGigabytes) {
  EXPECT_TRUE(is_right("op=rms_norm; m=3; n=64; dtype=f32; residual=f32",
                       {unset, unset, 0, (std::int64_t{1} << 29) + 4}));
}

TEST_P(Shapes, DoublesKeepTheirPrecision) {
  EXPECT_TRUE(is_right("op=softmax; m=3; n=50; dtype=f64; log=true"));
  EXPECT_TRUE(is_right("op=layer_norm; m=1; n=20000; dtype=f64", {unset, unset, 0, 0, 1e9}));
}

std::string random_problem(std::mt19937& random) {
  const auto pick = [&](std::initializer_list<const char*> choices) {
    return std::string(choices.begin()[random() % choices.size()]);
  };
  const auto maybe = [&](const std::string& text) { return random() % 2 == 0 ? text : ""; };
  const auto type = [&] { return pick({"f32", "f16", "bf16"}); };
  const std::string op = pick({"rms_norm", "layer_norm", "softmax", "quantize"});
  const auto n = (1 + random() % (std::size_t{2} << random() % 14)) << random() % 4;
  std::string text = fmt::format("op={}; m=1; n={}{}", op, n, maybe(" in 1.."));
  text += "; dtype=" + type();
  if (op == "softmax") text += maybe("; log=true");
  if (op == "layer_norm") text += maybe("; bias=" + type());
  if (op.find("norm") != std::string::npos) {
    text += maybe("; weight=" + type());
    text += maybe("; residual=" + type());
  }
  if (op != "quantize" && random() % 3 == 0) return text + "; backward=true";
  text += maybe("; epilogue=y * w[n] + b[m]");
  if (op != "quantize" && random() % 3 != 0) return text + "; y_dtype=" + type();
  text += "; y_dtype=" + pick({"i8", "f8e4m3", "f8e5m2", "f8e4m3fnuz"});
  return text + "; quantize=" + pick({"row", "row", "8", "128", "1024"});
}

TEST_P(Shapes, RandomProblemsAreRight) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  const bool all = !runtime::environment("CK_JIT_TEST_ALL").empty();
  for (int i = 0; i < (all ? 100 : 5); ++i) {
    const std::string text = random_problem(random);
    const std::int64_t n = codegen::rows::description_of(*parse(text)).n;
    const auto below = [&](std::int64_t limit) {
      return static_cast<std::int64_t>(random() % limit);
    };
    EXPECT_TRUE(is_right(text, {1 + below(2 + 20000 / (n + 50)), unset, below(3) / 2, below(3) * 4,
                                30.0 * static_cast<double>(below(2)), true, random()}));
  }
}

INSTANTIATE_TEST_SUITE_P(, Shapes, one_device(), name_of_device);

}  // namespace
}  // namespace ck_jit::test

// Values that are known exactly, through the C++ API.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "tests/rows/fixture.hpp"

namespace ck_jit::test {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;
using testing::Pointwise;
using Numbers = std::vector<double>;
using Values = RowsOnDevice;

constexpr DType f32 = DType::f32;

RowArgs from_to(const Buffer& x, const Buffer& y) { return {x.data(), y.data()}; }

Numbers wavy(std::size_t count, double frequency) {
  Numbers values(count);
  for (std::size_t i = 0; i < count; ++i)
    values[i] = std::sin(frequency * static_cast<double>(i + 1));
  return values;
}

TEST_P(Values, TheVarianceSurvivesALargeMean) {
  for (const std::int64_t n : {1000, 50000}) {
    Numbers values(2 * n, 12345.678), expected(2 * n, 0);
    for (std::int64_t i = 0; i < n; ++i) {
      expected[i] = i % 2 == 0 ? 1 : -1;
      values[i] = 1e6 + expected[i];
    }
    const Buffer x = buffer(f32, values);
    layer_norm(rig.context(), {2, n, f32}, from_to(x, x));
    EXPECT_THAT(x.get(), Pointwise(DoubleNear(1e-4), expected)) << n;
  }
}

TEST_P(Values, ARowMayHaveOneElement) {
  const Buffer x = buffer(f32, Numbers{-3, 0, 5}), y = buffer(f32, 3);
  softmax(rig.context(), {3, 1, f32}, from_to(x, y));
  EXPECT_THAT(y.get(), Each(1));
  layer_norm(rig.context(), {3, 1, f32}, from_to(x, y));
  EXPECT_THAT(y.get(), Each(0));
}

TEST_P(Values, SoftmaxMasksWithMinusInfinity) {
  const Buffer x = buffer(f32, Numbers{-HUGE_VAL, 1e30, 1e30, -HUGE_VAL,  //
                                       -HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL, 0, NAN, 0, 0});
  softmax(rig.context(), {3, 4, f32}, from_to(x, x));
  EXPECT_THAT(x.get(0, 4), ElementsAre(0, 0.5, 0.5, 0));
  EXPECT_THAT(x.get(4, 8), Each(IsNan()));

  // Whole slices are masked, and in the second row a NaN has the bits of an unwritten total.
  constexpr std::int64_t kLong = 40000;
  Numbers values(2 * kLong, -HUGE_VAL), expected(kLong, 0);
  values[kLong - 1] = -7, expected[kLong - 1] = 1;
  const Buffer masked = buffer(f32, values);
  const std::uint32_t ones = ~0U;
  rig.platform().copy_to_device(static_cast<float*>(masked.data()) + kLong, &ones, sizeof ones);
  softmax(rig.context(), {2, kLong, f32}, from_to(masked, masked));
  EXPECT_EQ(masked.get(0, kLong), expected);
  EXPECT_THAT(masked.get(kLong, kLong), Each(IsNan()));
}

TEST_P(Values, QuantizeKeepsZerosTinyValuesAndNans) {
  const Buffer x =
      buffer(f32, Numbers{0, 0, 0, 0, 254, -127, 1, -254, 0x1p-125, 0, 0, 0, 1, NAN, 0, 0});
  const Buffer y = buffer(DType::i8, 16), scale = buffer(f32, 4);
  RowArgs args = from_to(x, y);
  args.scale = scale.data();
  quantize(rig.context(), {4, 4, f32, DType::i8}, args);
  EXPECT_THAT(y.get(0, 12), ElementsAre(0, 0, 0, 0, 127, -64, 0, -127, 2, 0, 0, 0));
  EXPECT_THAT(scale.get(), ElementsAre(1, 2, 0x1p-126, IsNan()));
}

TEST_P(Values, AnMxScaleIsTheLeastThatClipsNothingAndTiesGoToEven) {
  Numbers values = {6, 0.25, 0.75, 1.25, 1.75, 2.5, -3.5, 5, 6.0000005, 0.26, 0, 0, 0, 0, 0, 0};
  for (const double largest : {0.0, 0x1p-140, 3e38, HUGE_VAL}) {
    values.push_back(largest);
    values.resize(values.size() + 7);
  }
  const Buffer x = buffer(f32, values), y = buffer(DType::f4e2m1, 48),
               scale = buffer(DType::f8e8m0, 6);
  QuantizeProblem problem = {6, 8, f32, DType::f4e2m1};
  problem.quantize = 8, problem.scale_dtype = DType::f8e8m0;
  RowArgs args = from_to(x, y);
  args.scale = scale.data();
  quantize(rig.context(), problem, args);
  EXPECT_THAT(y.get(0, 10), ElementsAre(6, 0, 1, 1, 2, 2, -4, 4, 3, 0));
  EXPECT_THAT(scale.get(), ElementsAre(1, 2, 1, 0x1p-126, 0x1p126, IsNan()));
}

TEST_P(Values, GemmTakesTheScales) {
  constexpr std::int64_t kRows = 2, kDepth = 256;
  Numbers values(kRows * kDepth);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = 7 << i / 128;
  const Buffer x = buffer(DType::bf16, values), a = buffer(DType::f8e4m3, values.size());
  const Buffer scale = buffer(f32, 4), d = buffer(f32, kRows);
  const Buffer b = buffer(DType::f8e4m3, Numbers(kDepth, 1));

  QuantizeProblem problem = {kRows, kDepth, DType::bf16, DType::f8e4m3};
  problem.quantize = 128;
  RowArgs args = from_to(x, a);
  args.scale = scale.data();
  plan(rig.context(), problem).run(args);

  GemmProblem product = {kRows, 1, kDepth, {DType::f8e4m3}};
  product.d.dtype = f32, product.a_scale = {Scaling::group, 128};
  GemmArgs operands = {a.data(), b.data(), nullptr, d.data()};
  operands.a_scale = scale.data();
  gemm(rig.context(), product, operands);
  EXPECT_THAT(d.get(), ElementsAre(128 * (7 + 14), 128 * (28 + 56)));
}

TEST_P(Values, TheResidualIsUpdatedInPlace) {
  const Buffer x = buffer(f32, Numbers{1, -1}), residual = buffer(f32, Numbers{3, -3});
  RmsNormProblem problem = {1, 2, f32};
  problem.residual = f32, problem.epilogue = "y * s";
  RowArgs args = from_to(x, x);
  args.residual = args.sum = residual.data(), args.eps = 0, args.operands = {scalar("s", 5)};
  rms_norm(rig.context(), problem, args);
  EXPECT_THAT(residual.get(), ElementsAre(4, -4));
  EXPECT_THAT(x.get(), Pointwise(DoubleNear(1e-6), Numbers{5, -5}));
}

// The reference shares the backward formulas with the kernels, and this does not.
TEST_P(Values, TheBackwardPassIsTheForwardOnesDerivative) {
  constexpr DType f64 = DType::f64;
  constexpr std::int64_t kRows = 2, kLength = 6;
  const Numbers inputs = wavy(kRows * kLength, 1), slopes = wavy(kRows * kLength, 2.5);
  const auto check = [&](auto function, auto problem, bool has_mean) {
    Buffer x = buffer(f64, inputs);
    const Buffer y = buffer(f64, inputs.size()), dy = buffer(f64, slopes);
    const Buffer mean = buffer(f64, kRows), rstd = buffer(f64, kRows),
                 w = buffer(f64, wavy(kLength, 4));
    RowArgs args = from_to(x, y);
    if (problem.weight == f64) args.weight = w.data(), args.rstd = rstd.data();
    if (has_mean) args.mean = mean.data();
    const auto loss = [&](std::int64_t i, double step) {
      x.set(i, {inputs[i] + step});
      function(rig.context(), problem, args);
      return std::inner_product(slopes.begin(), slopes.end(), y.get().begin(), 0.0);
    };
    Numbers expected;
    for (std::int64_t i = 0; i < kRows * kLength; ++i) {
      expected.push_back((loss(i, 1e-6) - loss(i, -1e-6)) / 2e-6);
      loss(i, 0);
    }
    problem.backward = true, args.dy = args.dx = dy.data();
    function(rig.context(), problem, args);
    EXPECT_THAT(dy.get(), Pointwise(DoubleNear(1e-7), expected));
  };
  check(layer_norm, LayerNormProblem{kRows, kLength, f64, f64, f64}, true);
  check(rms_norm, RmsNormProblem{kRows, kLength, f64, f64, f64}, false);
  check(softmax, SoftmaxProblem{kRows, kLength, f64}, false);
}

// Workgroups that have waited too long read the slices of others, who may be overwriting them.
TEST_P(Values, SlicedImagesMayBeNormalisedInPlace) {
  GroupNormProblem problem;
  problem.m = 2, problem.n = 3000, problem.channels = 40, problem.groups = 4;
  problem.dtype = f32, problem.channels_last = true;
  const std::size_t count = problem.m * problem.n * problem.channels;
  const Buffer x = buffer(f32, wavy(count, 1)), y = buffer(f32, count);
  ASSERT_GT(plan(rig.context(), problem).workspace_size(), 0U);
  group_norm(rig.context(), problem, from_to(x, y));
  group_norm(rig.context(), problem, from_to(x, x));
  EXPECT_TRUE(x.get() == y.get());
}

TEST_P(Values, TheSameCallGivesTheSameBits) {
  constexpr std::int64_t kRows = 3, kLength = 40000;
  const Buffer x = buffer(f32, wavy(kRows * kLength, 1)),
               dy = buffer(f32, wavy(kRows * kLength, 3));
  const Buffer dx = buffer(f32, kRows * kLength), rstd = buffer(f32, Numbers(kRows, 1.1));
  const Buffer w = buffer(f32, wavy(kLength, 5)), dw = buffer(f32, kLength);
  RmsNormProblem problem = {kRows, kLength, f32, f32, f32};
  problem.backward = true;
  RowArgs args = {x.data(), nullptr, w.data()};
  args.dy = dy.data(), args.dx = dx.data(), args.rstd = rstd.data(), args.dweight = dw.data();
  rms_norm(rig.context(), problem, args);
  const Numbers first_dx = dx.get(), first_dw = dw.get();

  const RowPlan planned = plan(rig.context(), problem);
  const Buffer workspace(rig.platform(), DType::i8,
                         static_cast<std::int64_t>(planned.workspace_size()));
  args.workspace = workspace.data(), args.workspace_size = planned.workspace_size();
  for (int i = 0; i < 2; ++i) {
    planned.run(args);
    EXPECT_TRUE(dx.get() == first_dx && dw.get() == first_dw);
  }

  args.m = 0;
  planned.run(args);
  EXPECT_THAT(dw.get(), Each(0));
}

INSTANTIATE_TEST_SUITE_P(, Values, one_device(), name_of_device);

}  // namespace
}  // namespace ck_jit::test

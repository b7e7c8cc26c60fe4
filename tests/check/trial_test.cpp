// Every kernel's test rests on a trial, so these show that it passes what is right and fails what
// is only slightly wrong. The product here is a plain loop in f32.
#include "src/ops/gemm/trial.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <functional>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/epilogue.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "src/check/interval.hpp"
#include "src/platform/sim/sim_platform.hpp"

namespace ck_jit::check {
namespace {

using codegen::from_text;
using codegen::load_element;
using codegen::store_element;
using std::int64_t;
using testing::HasSubstr;

runtime::Platform& host() {
  static const auto platform = runtime::make_sim_platform("sim:gfx942");
  return *platform;
}

int64_t index_of(const Matrix& x, int64_t member, int64_t row, int64_t column) {
  return member * x.stride +
         (x.layout == Layout::row_major ? row * x.ld + column : column * x.ld + row);
}

struct Loop {
  int64_t terms_left_out = 0;
  std::function<float(float, int64_t row, int64_t column)> finish;

  void run(const GemmTrial& trial, int copy = 0) const {
    const GemmProblem& p = trial.launched();
    const GemmArgs& x = trial.args(copy);
    for (int64_t i = 0; i < p.batch * p.m * p.n; ++i) {
      const int64_t member = i / (p.m * p.n), row = i / p.n % p.m, column = i % p.n;
      float sum = 0;
      for (int64_t j = 0; x.alpha != 0 && j < p.k - terms_left_out; ++j) {
        sum += static_cast<float>(load_element(p.a.dtype, x.a, index_of(p.a, member, row, j)) *
                                  load_element(p.b.dtype, x.b, index_of(p.b, member, j, column)));
      }
      double value = x.alpha * sum;
      if (x.beta != 0)
        value += x.beta * load_element(p.c.dtype, x.c, index_of(p.c, member, row, column));
      if (finish) value = finish(static_cast<float>(value), row, column);
      store_element(p.d.dtype, x.d, index_of(p.d, member, row, column), value);
    }
  }
};

Verdict outcome(const std::string& problem, const Loop& loop,
                const GemmTrialOptions& options = {}) {
  const GemmTrial trial(host(), from_text(problem), options);
  loop.run(trial);
  return trial.check();
}

TEST(Trial, PassesARightProductOfEveryTypeAndLayout) {
  GemmTrialOptions options;
  options.alpha = -2, options.beta = 3, options.offsets = {1, 2, 3, 4};
  for (const std::string type : {"f32", "f16", "bf16", "i8", "f8e4m3", "f8e5m2fnuz"}) {
    for (const char* layout : {"rcr", "crc"}) {
      const Verdict verdict =
          outcome("m=9; n=7; k=33; batch=2; lda=40; ldd=11; stride_b=0; dtype=" + type +
                      "; layout=" + layout,
                  {}, options);
      EXPECT_TRUE(verdict.ok()) << type << ": " << verdict.message;
      EXPECT_EQ(verdict.checked, 9 * 7 * 2);
    }
  }
}

TEST(Trial, SeesOneMissingTermAmongThousands) {
  for (const std::string type : {"f32", "f16", "bf16", "i8"}) {
    const std::string problem = "m=6; n=6; k=8192; dtype=" + type;
    EXPECT_TRUE(outcome(problem, {}).ok()) << type;
    EXPECT_GT(outcome(problem, {1, {}}).wrong, 6 * 6 / 3) << type;
  }
}

TEST(Trial, SeesTruncationInPlaceOfRounding) {
  const auto truncate = [](float x, int64_t, int64_t) {
    int exponent = 0;
    const float mantissa = std::frexp(x, &exponent);
    return std::ldexp(std::trunc(mantissa * 256), exponent - 8);
  };
  EXPECT_GT(outcome("m=10; n=10; k=64; dtype=bf16", {0, truncate}).wrong, 30);
}

TEST(Trial, SeesAWriteToPadding) {
  const GemmTrial trial(host(), from_text("m=3; n=5; k=4; dtype=f16; ldd=6"));
  Loop().run(trial);
  store_element(DType::f16, trial.args().d, 11, 0);
  EXPECT_EQ(trial.check().message, "padding of D was written, 11 elements from its start");
}

TEST(Trial, SeesOneUnwrittenElementOutsideItsSample) {
  GemmTrialOptions options;
  options.budget = 1000;
  GemmTrial trial(host(), from_text("m=200; n=200; k=2; dtype=bf16"), options);
  Loop().run(trial);
  const Verdict sampled = trial.check();
  EXPECT_TRUE(sampled.ok());
  EXPECT_LT(sampled.checked, 200);
  std::memset(static_cast<char*>(trial.args().d) + 2 * (123 * 200 + 77), 0xff, 2);
  EXPECT_THAT(trial.check().message, HasSubstr("D[123, 77] is"));
}

TEST(Trial, SamplesTheCorners) {
  GemmTrialOptions options;
  options.budget = 1000;
  const auto spoil = [](float x, int64_t row, int64_t column) {
    return row == 199 && column == 0 ? x + 1 : x;
  };
  EXPECT_EQ(outcome("m=200; n=200; k=2; dtype=f32", {0, spoil}, options).wrong, 1);
}

TEST(Trial, PoisonsWhatMustNotBeRead) {
  GemmTrialOptions options;
  options.alpha = 0;
  const GemmTrial unread(host(), from_text("m=2; n=2; k=2; dtype=f32"), options);
  EXPECT_EQ(unread.args().a, nullptr);
  EXPECT_EQ(unread.args().b, nullptr);
  EXPECT_TRUE(std::isnan(load_element(DType::f32, unread.args().c, 3)));

  const GemmTrial padded(host(), from_text("m=2; n=2; k=2; dtype=f8e4m3fnuz; lda=3"));
  EXPECT_TRUE(std::isnan(load_element(DType::f8e4m3fnuz, padded.args().a, 2)));
  EXPECT_FALSE(std::isnan(load_element(DType::f8e4m3fnuz, padded.args().a, 3)));
}

TEST(Trial, ChecksAndResetsEachCopyByItself) {
  GemmTrialOptions options;
  options.beta = 1, options.c_is_d = true;
  GemmTrial trial(host(), from_text("m=4; n=4; k=4; dtype=f32"), options);
  trial.make_copies(2);
  Loop().run(trial, 1);
  EXPECT_FALSE(trial.check(0).ok());
  EXPECT_TRUE(trial.check(1).ok());
  trial.reset(1);
  Loop().run(trial, 1);
  EXPECT_TRUE(trial.check(1).ok());
}

TEST(Trial, TouchesOnlyTheLinesOfAnOperandThatSpansGigabytes) {
  const Verdict verdict = outcome("m=3; n=5; k=4; dtype=f16; lda=1100000000; ldd=1100000000", {});
  EXPECT_TRUE(verdict.ok()) << verdict.message;
}

TEST(Trial, DrawsUnevenGroupsOfWhichSomeAreEmpty) {
  GemmTrialOptions options;
  options.seed = 2;
  const GemmTrial trial(host(), from_text("m=800; n=8; k=8; dtype=f16; groups=6"), options);
  const std::vector<std::int32_t>& offsets = trial.group_offsets();
  ASSERT_EQ(offsets.size(), 7);
  EXPECT_NE(std::adjacent_find(offsets.begin(), offsets.end()), offsets.end());
  EXPECT_EQ(offsets.back(), 700);
}

TEST(Trial, FollowsTheEpilogue) {
  const GemmTrial trial(
      host(), from_text("m=9; n=8; k=16; dtype=f32; epilogue=gelu(save(y[m,n], acc + b[n]))"));
  const std::vector<Operand>& operands = trial.args().operands;
  const auto* bias = static_cast<const float*>(operands[operands[0].name[0] == 'b' ? 0 : 1].data);
  auto* saved = const_cast<void*>(operands[operands[0].name[0] == 'y' ? 0 : 1].data);
  const auto finish_by = [&](float (*step)(float)) {
    const auto finish = [&](float x, int64_t row, int64_t column) {
      x += bias[column];
      store_element(DType::f32, saved, row * 8 + column, x);
      return x * (1 + step(x)) / 2;
    };
    Loop{0, finish}.run(trial);
    return trial.check();
  };
  const Verdict right = finish_by([](float x) { return std::erf(x / std::sqrt(2.0F)); });
  EXPECT_TRUE(right.ok()) << right.message;
  EXPECT_EQ(right.checked, 2 * 9 * 8);
  EXPECT_FALSE(
      finish_by([](float x) { return std::tanh(0.7978846F * (x + 0.044715F * x * x * x)); }).ok());
}

Interval evaluated(const char* text, Interval sum) {
  std::vector<Interval> values;
  evaluate(codegen::parse_epilogue(text), {sum, {}, {}}, DType::f32, values);
  return values.back();
}

TEST(Interval, AllowsBothSidesOfAComparisonThatIsTooCloseToCall) {
  EXPECT_THAT(evaluated("acc < 1 ? 5 : 7", {0.9, 1.1}), testing::FieldsAre(5, 7));
  EXPECT_THAT(evaluated("acc < 1 ? 5 : 7", {0.8, 0.9}), testing::FieldsAre(5, 5));
}

TEST(Interval, HoldsAnActivationsMinimum) {
  EXPECT_NEAR(evaluated("silu(acc)", {-3, 0}).low, -0.27846, 1e-4);
}

TEST(Interval, AllowsAnythingOnlyAfterADivisionByAboutZero) {
  EXPECT_TRUE(evaluated("1 / acc", {-1e-9, 1e-9}).is_anything());
  EXPECT_FALSE(evaluated("exp(acc)", {100, 101}).is_anything());
}

}  // namespace
}  // namespace ck_jit::check

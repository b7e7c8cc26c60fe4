// The judge on an operation that is no product: y is x less its row's mean, which is an output too.
#include <gmock/gmock.h>

#include <set>

#include "src/check/timing.hpp"
#include "src/platform/sim/sim_platform.hpp"

namespace ck_jit::check {
namespace {

using std::int64_t;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t kRows = 300, kColumns = 40, kLd = 41;

struct Args {
  const float* x;
  float *y, *mean;
};

struct Centring final : Operands {
  const void* upload(DeviceCopy& copy) const override {
    const auto floats = [&](const Tensor& t) { return static_cast<float*>(copy.upload(t)); };
    return &copy.keep(Args{floats(x), floats(y), floats(mean)});
  }
  std::vector<Output> outputs() const override {
    return {{&y, 1, row_cost, {0, 100, 100, kRows}}, {&mean, kColumns}};
  }
  void bound(const Sample& sample, const Expect& expect) const override {
    for (const int64_t row : sample.rows) {
      double sum = 0;
      for (int64_t i = 0; i < kColumns; ++i) sum += x.at({}, row, i);
      if (&sample.output == &y) rows_of_y.insert(row);
      for (const int64_t column : sample.columns) {
        const double centre = sum / kColumns;
        const double value = &sample.output == &y ? x.at({}, row, column) - centre : centre;
        expect(row, column, Interval::around(value, 1e-5));
      }
    }
  }
  std::vector<int64_t> sizes() const override { return {kRows, kColumns}; }
  std::string remark() const override { return ""; }

  Tensor x{"x", DType::f32, Geometry::matrix(kRows, kColumns, kLd), {1, 2, 4, 8, 3, 5, 7}};
  Tensor y{"y", DType::f32, Geometry::matrix(kRows, kColumns, kLd)};
  Tensor mean{"mean", DType::f32, Geometry::matrix(kRows, 1, 1)};
  int64_t row_cost = kColumns;
  mutable std::set<int64_t> rows_of_y;
};

void centre(const void* launch, runtime::Stream /*stream*/) {
  const Args& args = *static_cast<const Args*>(launch);
  for (int64_t row = 0; row < kRows; ++row) {
    float sum = 0;
    for (int64_t i = 0; i < kColumns; ++i) sum += args.x[row * kLd + i];
    args.mean[row] = sum / kColumns;
    for (int64_t i = 0; i < kColumns; ++i) {
      args.y[row * kLd + i] = args.x[row * kLd + i] - args.mean[row];
    }
  }
}

class Judging : public testing::Test {
 protected:
  std::unique_ptr<runtime::Platform> platform = runtime::make_sim_platform("sim:gfx942");
  std::shared_ptr<Centring> operands = std::make_shared<Centring>();
};

TEST_F(Judging, ChecksEveryOutputInItsOwnShape) {
  Trial trial(*platform, operands);
  const Verdict verdict = try_once(trial, centre);
  EXPECT_EQ(verdict.message, "");
  EXPECT_EQ(verdict.checked, kRows * kColumns + kRows);

  const Args& args = *static_cast<const Args*>(trial.args());
  args.mean[7] += 1;
  args.y[kColumns] = 0;
  EXPECT_EQ(trial.check().wrong, 2);
  EXPECT_THAT(trial.check().message, HasSubstr("padding of y was written, 40 elements"));
  EXPECT_THAT(trial.check().message, HasSubstr("mean[7, 0] is"));
}

TEST_F(Judging, SamplesOnlyTheEndsOfSectionsWhereRowsAreDear) {
  operands->row_cost = int64_t{1} << 30;
  Trial trial(*platform, operands);
  EXPECT_EQ(try_once(trial, centre).message, "");
  EXPECT_THAT(operands->rows_of_y, ElementsAre(0, 1, 98, 99, 100, 101, 298, 299));
}

TEST_F(Judging, ALaunchThatWritesNothingFailsAfterOneThatWasRight) {
  Trial trial(*platform, operands);
  EXPECT_TRUE(try_once(trial, centre).ok());
  EXPECT_EQ(try_once(trial, [](const void*, runtime::Stream) {}).wrong, kRows * kColumns + kRows);
}

TEST_F(Judging, TimingRotatesEachFunctionThroughEveryCopy) {
  Trial trial(*platform, operands);
  trial.make_copies(3);
  std::set<const void*> first, second;
  const std::vector<Rounds> times =
      time_in_turn(trial,
                   {[&](const void* args, runtime::Stream) { first.insert(args); },
                    [&](const void* args, runtime::Stream) { second.insert(args); }},
                   {4});
  EXPECT_THAT(times, ElementsAre(testing::SizeIs(4), testing::SizeIs(4)));
  EXPECT_EQ(first.size(), 3);
  EXPECT_EQ(first, second);
}

TEST(SizesToTry, AreTheEndsAndOnePastEachPowerOfTwo) {
  EXPECT_THAT(sizes_to_try(5, {Sizing::dynamic, 1, 40}), ElementsAre(1, 9, 17, 33, 40));
  EXPECT_THAT(sizes_to_try(8, {Sizing::dynamic, 1, 40}, 16), ElementsAre(16, 32));
  EXPECT_THAT(sizes_to_try(5, {}), ElementsAre(5));
}

}  // namespace
}  // namespace ck_jit::check

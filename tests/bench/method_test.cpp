// The arithmetic behind the benchmark's figures. Nothing here is timed.
#include <gmock/gmock.h>

#include "codegen/gemm/problem_text.hpp"
#include "src/platform/sim/sim_platform.hpp"
#include "tools/bench/measurement.hpp"
#include "tools/bench/timing.hpp"

namespace ck_jit::tools {
namespace {

using codegen::from_text;
using testing::HasSubstr;

TEST(Floor, IsTheLongerOfArithmeticAndTraffic) {
  const Ceilings ceilings = {800e12, 3e12};
  EXPECT_DOUBLE_EQ(floor_seconds(from_text("m=4000; n=4000; k=4000; dtype=bf16"), 1, ceilings),
                   160e-6);
  // A has 2000 bytes and D 1000. B is gated, and 3 of its groups have rows.
  const GemmProblem experts =
      from_text("m=1; n=500; k=1000; dtype=f16; groups=8; epilogue=gate * up");
  EXPECT_DOUBLE_EQ(floor_seconds(experts, 3, ceilings), (3000 + 3 * 2e6) / 3e12);
}

TEST(Labels, AverageOnlyWhatThePeerRan) {
  std::vector<Measurement> measurements(3);
  for (Measurement& m : measurements) m.listed.label = "decode", m.ours = 1;
  measurements[0].peer = 2;
  measurements[1].peer = 8;
  const std::string json = to_json(label_rows(measurements));
  for (const char* field :
       {R"("problems":3)", R"("compared":2)", R"("speedup":4.0)", R"("lowest_speedup":2.0)"}) {
    EXPECT_THAT(json, HasSubstr(field));
  }
}

TEST(Rotation, FillsTheCacheWithTheGroupsThatAreRead) {
  const auto platform = runtime::make_sim_platform("sim:gfx942");
  check::TrialOptions options;
  options.group_offsets = {0, 0, 1, 1, 1};
  const check::Trial trial(*platform, from_text("m=1; n=128; k=128; dtype=f16; groups=4"), options);
  constexpr int kGroupBytes = 128 * 128 * 2;
  TimingOptions timing;
  timing.rotation_bytes = std::size_t{20} * kGroupBytes;
  EXPECT_EQ(groups_in_use(trial), 1);
  EXPECT_GT(copies_to_rotate(trial, timing), 20);
}

}  // namespace
}  // namespace ck_jit::tools

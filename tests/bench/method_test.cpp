// The arithmetic behind the benchmark's figures. Nothing here is timed.
#include <gmock/gmock.h>

#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "src/ops/gemm/trial.hpp"
#include "src/platform/sim/sim_platform.hpp"
#include "tools/bench/measurement.hpp"

namespace ck_jit::tools {
namespace {

using codegen::from_text;
using testing::HasSubstr;

codegen::Work work_of(const char* problem, std::vector<std::int32_t> group_offsets = {}) {
  check::GemmTrialOptions options;
  options.group_offsets = std::move(group_offsets);
  const GemmProblem gemm = from_text(problem);
  return check::GemmOperands(gemm, options).work(codegen::Gemm(gemm));
}

TEST(Floor, IsTheLongerOfArithmeticAndTraffic) {
  const Ceilings ceilings = {800e12, 3e12};
  EXPECT_DOUBLE_EQ(floor_seconds(work_of("m=4000; n=4000; k=4000; dtype=bf16"), ceilings), 160e-6);
  // A has 6000 bytes and D 3000. B is gated, and 3 of its groups have rows.
  const codegen::Work experts =
      work_of("m=3; n=500; k=1000; dtype=f16; groups=5; epilogue=gate * up", {0, 0, 1, 2, 2, 3});
  EXPECT_DOUBLE_EQ(floor_seconds(experts, ceilings), (9000 + 3 * 2e6) / 3e12);
}

TEST(Labels, AverageOnlyWhatThePeerRan) {
  std::vector<Measurement> measurements(3);
  for (Measurement& m : measurements) m.listed.label = "decode", m.ours = 1, m.has_peer = true;
  measurements[0].peer = 2;
  measurements[1].peer = 8;
  const std::string json = to_json(label_rows(measurements));
  for (const char* field :
       {R"("problems":3)", R"("compared":2)", R"("speedup":4.0)", R"("lowest_speedup":2.0)"}) {
    EXPECT_THAT(json, HasSubstr(field));
  }
}

TEST(Labels, HaveNoPeersColumnsForAnOperationThatHasNone) {
  std::vector<Measurement> measurements(1);
  measurements[0].ours = 2, measurements[0].floor = 1;
  EXPECT_EQ(to_json(label_rows(measurements)),
            R"([{"label":"","problems":1,"of_floor":0.5,"of_best_candidate":null}])");
}

TEST(Rotation, FillsTheCacheWithTheGroupsThatAreRead) {
  const auto platform = runtime::make_sim_platform("sim:gfx942");
  check::GemmTrialOptions options;
  options.group_offsets = {0, 0, 1, 1, 1};
  const check::GemmTrial trial(*platform, from_text("m=1; n=1024; k=1024; dtype=f16; groups=4"),
                               options);
  // One group's B has 2 MB, and 200 MB are to be filled.
  EXPECT_EQ(copies_to_rotate(codegen::parse_target("sm_90"), trial), 101);
}

}  // namespace
}  // namespace ck_jit::tools

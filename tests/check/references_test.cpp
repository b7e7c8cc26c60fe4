// What the tools and tuning rely on, in the reference of every operation.
#include <gtest/gtest.h>

#include "src/check/trial.hpp"
#include "src/ops/operations.hpp"
#include "src/platform/sim/sim_platform.hpp"

namespace ck_jit::check {
namespace {

TEST(EveryReference, GivesLaunchesThatItsOperationTakesAndFailsThemUnrun) {
  const auto platform = runtime::make_sim_platform("sim:gfx942");
  const codegen::Target target = codegen::parse_target("sim:gfx942");
  for (const ops::Entry& entry : ops::operations()) {
    const std::vector<SuiteEntry> suite = entry.reference.suite();
    EXPECT_FALSE(suite.empty()) << entry.operation.name;
    for (const SuiteEntry& listed : suite) {
      SCOPED_TRACE(listed.problem);
      const codegen::ProblemPtr problem = ops::parse_problem(codegen::split_fields(listed.problem));
      ASSERT_EQ(&problem->operation(), &entry.operation);
      const Trial trial(*platform, entry.reference.usual(*problem), {1000});
      const codegen::FamilyPtr family = problem->family(target, target.leading_card());
      codegen::Call call;
      ASSERT_TRUE(family->bind(*problem, trial.args(), call));
      family->check_overlap(call);
      EXPECT_GT(trial.operands().work(*problem).bytes, 0);
      EXPECT_FALSE(trial.check().ok());
    }
  }
}

}  // namespace
}  // namespace ck_jit::check

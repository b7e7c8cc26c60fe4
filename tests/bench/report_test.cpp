// The problems that `ck-jit report` takes when it is given none.
#include <gmock/gmock.h>

#include <set>

#include "src/ops/operations.hpp"
#include "tools/report/problems.hpp"

namespace ck_jit::tools {
namespace {

std::set<std::string_view> operations_of(const std::vector<ListedProblem>& problems) {
  std::set<std::string_view> names;
  for (const ListedProblem& listed : problems) names.insert(listed.problem->operation().name);
  return names;
}

TEST(Report, VerifiesEveryOperationBeforeItRepeatsOne) {
  std::vector<ListedProblem> first = problems_to_verify();
  first.resize(ops::operations().size());
  EXPECT_EQ(operations_of(first).size(), ops::operations().size());
}

TEST(Report, TimesEveryOperationButTheSmallHelpers) {
  for (const char* target : {"gfx906", "gfx942", "gfx1201"}) {
    std::set<std::string_view> timed =
        operations_of(problems_to_time(codegen::parse_target(target)));
    timed.insert({"attention_merge", "moe_route"});
    EXPECT_EQ(timed.size(), ops::operations().size()) << target;
  }
}

}  // namespace
}  // namespace ck_jit::tools

// Release 0.1 recorded a line for every size, batch and stride that it launched.
#include <fmt/format.h>

#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/lists/reading.hpp"

namespace ck_jit::tools {
namespace {

TEST(Record, PastTheLimitOfProblemsIsReadWhole) {
  std::string content;
  const auto add = [&](const std::string& m, int n) {
    content += fmt::format(R"({{"m": "{}", "n": "{}", "k": "64", "dtype": "f16"}})", m, n) + "\n";
  };
  add("3", 32), add("4", 32), add("9", 32);
  for (std::size_t m = 1; m <= kMaxProblems + 1; ++m) add(fmt::format("{} in 1..300000", m), 64);
  add("5", 32), add("5", 48);

  const ProblemList list = read_text(content);
  Texts sizes;
  for (const ListedProblem& x : list.problems) {
    sizes.push_back(fmt::format("{} x {} to {}", as_gemm(*x.problem)->m, as_gemm(*x.problem)->n,
                                as_gemm(*x.problem)->m_range.sizing == Sizing::dynamic
                                    ? as_gemm(*x.problem)->m_range.max
                                    : as_gemm(*x.problem)->m));
  }
  EXPECT_THAT(sizes, ElementsAre("3 x 32 to 3", "9 x 32 to 9", "1 x 64 to 300000", "5 x 48 to 5"));
  EXPECT_THAT(list.remarks, ElementsAre(HasSubstr("stands for the rest")));
}

}  // namespace
}  // namespace ck_jit::tools

#include "tools/commands/verification.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "src/check/trial.hpp"
#include "src/ops/operations.hpp"
#include "tools/cli/problem_options.hpp"

namespace ck_jit::tools {

std::vector<ListedProblem> standard_suite() {
  std::vector<ListedProblem> suite;
  for (const ops::Entry& entry : ops::operations()) {
    for (const auto& [label, text] : entry.reference.suite()) {
      suite.push_back(
          {ops::parse_problem(codegen::split_fields(text)), label, "the standard suite"});
    }
  }
  return suite;
}

Outcome verify(runtime::Engine& engine, const codegen::Problem& problem, std::int64_t seed,
               bool quick) {
  Outcome outcome;
  std::vector<check::OperandsPtr> launches;
  try {
    launches = ops::reference_of(problem).launches(problem, seed, quick);
  } catch (const Error& error) {
    outcome.fault = error.what();
  }
  for (const check::OperandsPtr& launch : launches) {
    check::Sampling sampling;
    sampling.seed = seed + outcome.launches++;
    try {
      const check::Trial trial(*engine.platform(), launch, sampling);
      runtime::run(engine, problem, trial.args(), nullptr);
      const check::Verdict verdict = trial.check();
      outcome.checked += verdict.checked;
      outcome.worst = std::max(outcome.worst, verdict.worst);
      outcome.fault = verdict.message;
    } catch (const Error& error) {
      // These would be the same for every problem.
      if (error.status() == Status::no_compiler || error.status() == Status::unknown_target) throw;
      outcome.fault = error.what();
    }
    if (outcome.fault.empty()) continue;
    outcome.fault = fmt::format("at {}, {}: {}", fmt::join(launch->sizes(), " x "),
                                launch->remark(), outcome.fault);
    break;
  }
  return outcome;
}

Record outcome_row(const ListedProblem& listed, const Outcome& outcome) {
  Record row = problem_columns(listed);
  row.update({{"ok", outcome.fault.empty()},
              {"launches", outcome.launches},
              {"checked", outcome.checked},
              {"worst", outcome.worst},
              {"fault", outcome.fault}});
  return row;
}

}  // namespace ck_jit::tools

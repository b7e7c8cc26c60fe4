// Runs problems as a program's calls would, on random operands, and checks them against float64.
#include <fmt/ranges.h>

#include <algorithm>

#include "src/check/trial.hpp"
#include "src/ops/operations.hpp"
#include "src/run/call.hpp"
#include "tools/cli/problem_options.hpp"
#include "tools/commands/commands.hpp"

namespace ck_jit::tools {
namespace {

using std::int64_t;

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

class Verifier {
 public:
  explicit Verifier(Command& command) {
    add_device_option(command, device_);
    command.option("--seed", seed_, "Of the random operands").shown_as("N");
    command.flag("--quick", quick_,
                 "Only plain launches: no misaligned pointers, beta or hard values");
    command.flag("--json", json_, "Print JSON");
    problems_ = &command.make<ProblemOptions>(command);
  }

  int run() const {
    const ProblemList list =
        problems_->empty() ? ProblemList{standard_suite(), {}, {}} : problems_->read();
    const auto engine = std::make_unique<runtime::Engine>(
        runtime::Options::from_environment(device_settings(device_)));
    const runtime::Device& current = engine->current_device();
    const Record device = describe_device(current.platform, current.index);
    if (!json_) print_fields({{"ck_jit", ck_jit_version()}, {"device", device}});

    std::vector<Record> rows;
    int64_t failed = 0;
    for (const ListedProblem& listed : list.for_target(current.target())) {
      const Outcome outcome = verify(*engine, *listed.problem);
      failed += outcome.fault.empty() ? 0 : 1;
      Record& row = rows.emplace_back(problem_columns(listed));
      row.update({{"ok", outcome.fault.empty()},
                  {"launches", outcome.launches},
                  {"checked", outcome.checked},
                  {"worst", outcome.worst},
                  {"fault", outcome.fault}});
      if (!json_) print_outcome(listed, outcome);
    }
    const auto count = static_cast<int64_t>(rows.size());
    if (json_) {
      print_json(Record{{"version", ck_jit_version()},
                        {"device", device},
                        {"problems", count},
                        {"failed", failed},
                        {"results", rows}});
    } else {
      fmt::print("{}: {} right, {} failed\n", count_of(count, "problem"), count - failed, failed);
    }
    return failed == 0 ? kSuccess : kFailure;
  }

 private:
  struct Outcome {
    int64_t launches = 0, checked = 0;
    double worst = 0;
    std::string fault;
  };

  Outcome verify(runtime::Engine& engine, const codegen::Problem& problem) const {
    Outcome outcome;
    std::vector<check::OperandsPtr> launches;
    try {
      launches = ops::reference_of(problem).launches(problem, seed_, quick_);
    } catch (const Error& error) {
      outcome.fault = error.what();
    }
    for (const check::OperandsPtr& launch : launches) {
      check::Sampling sampling;
      sampling.seed = seed_ + outcome.launches++;
      try {
        const check::Trial trial(*engine.platform(), launch, sampling);
        runtime::run(engine, problem, trial.args(), nullptr);
        const check::Verdict verdict = trial.check();
        outcome.checked += verdict.checked;
        outcome.worst = std::max(outcome.worst, verdict.worst);
        outcome.fault = verdict.message;
      } catch (const Error& error) {
        // These would be the same for every problem.
        if (error.status() == Status::no_compiler || error.status() == Status::unknown_target)
          throw;
        outcome.fault = error.what();
      }
      if (outcome.fault.empty()) continue;
      outcome.fault = fmt::format("at {}, {}: {}", fmt::join(launch->sizes(), " x "),
                                  launch->remark(), outcome.fault);
      break;
    }
    return outcome;
  }

  /// At once, so that a GPU's fault, which ends the process, leaves the results before it.
  static void print_outcome(const ListedProblem& listed, const Outcome& outcome) {
    const std::string problem = to_text(*listed.problem);
    if (outcome.fault.empty()) {
      fmt::print("ok    {}  ({} elements, {:.0f}% of the error bound)\n", problem, outcome.checked,
                 100 * outcome.worst);
    } else {
      fmt::print("FAIL  {}  ({})\n      {}\n", problem, listed.origin, outcome.fault);
    }
    std::fflush(stdout);
  }

  std::string device_;
  int64_t seed_ = 1;
  bool quick_ = false, json_ = false;
  const ProblemOptions* problems_ = nullptr;
};

}  // namespace

void add_verify(Command& program) {
  Command& command = program.subcommand(
      "verify", "Check problems against float64; with no problem, a suite of every feature");
  auto& verifier = command.make<Verifier>(command);
  command.on_run([&verifier] { return verifier.run(); });
}

}  // namespace ck_jit::tools

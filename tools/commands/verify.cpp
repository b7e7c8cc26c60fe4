#include "tools/cli/problem_options.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/verification.hpp"

namespace ck_jit::tools {
namespace {

using std::int64_t;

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
      const Outcome outcome = verify(*engine, *listed.problem, seed_, quick_);
      failed += outcome.fault.empty() ? 0 : 1;
      rows.push_back(outcome_row(listed, outcome));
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

#include "tools/bench/bench.hpp"

#include <algorithm>

#include "tools/cli/jobs.hpp"
#include "tools/cli/problem_options.hpp"
#include "tools/commands/commands.hpp"

namespace ck_jit::tools {
namespace {

class BenchCommand {
 public:
  explicit BenchCommand(Command& command) : problems_(command) {
    add_device_option(command, options_.device);
    command
        .option("--peer", options_.peer.name,
                "The BLAS library to time (default: the usual one for this GPU)")
        .one_of({"hipblaslt", "rocblas", "cublaslt"});
    command
        .option("--peer-choices", options_.peer.choices, "How many of the vendor's choices to time")
        .within(0, 64);
    command
        .option("--candidates", options_.candidates,
                "Also time this many of the cost model's best tiles")
        .within(0, 10000);
    command.option("--rounds", options_.rounds, "Replays of each graph; the median counts")
        .within(1, 1000);
    command
        .option("--seconds", seconds_,
                "Take the labels in turn, and start no problem after this time")
        .within(0, 1e9);
    command.option("--tflops", options_.tflops, "The device's best rate, for the floor")
        .within(0, 1e6);
    command.option("--bandwidth", options_.bandwidth, "Its best GB/s, for the floor")
        .within(0, 1e6);
    command.flag("--tuned", options_.tuned, "Use the cache, with what `ck-jit tune` stored there");
    command.flag("--json", json_, "Print one JSON object");
  }

  int run() const {
    const ProblemList list = problems_.read();
    Bench bench(options_);
    std::vector<ListedProblem> problems = list.for_target(bench.target());
    for (ListedProblem& listed : problems) listed.problem = listed.problem->at_largest();
    if (seconds_ > 0) problems = in_turns(problems);
    std::vector<Measurement> measurements;
    measurements.reserve(problems.size());
    const auto start = runtime::Clock::now();
    // Enough to keep the compilers busy. A run that ends early has compiled little in vain.
    const std::size_t at_once = seconds_ > 0 ? 2 * default_jobs() : problems.size();
    for (std::size_t i = 0; i < problems.size(); ++i) {
      const runtime::Seconds spent = runtime::Clock::now() - start;
      if (i > 0 && seconds_ > 0 && spent.count() > seconds_) break;
      if (i % at_once == 0)
        bench.prepare({&problems[i], &problems[i] + std::min(at_once, problems.size() - i)});
      measurements.push_back(bench.measure(problems[i]));
    }
    Record summary = bench.summary();
    if (measurements.size() < problems.size())
      summary["unmeasured"] = problems.size() - measurements.size();
    print(summary, measurements);
    const auto right = [](const Measurement& m) { return m.fault.empty(); };
    return std::all_of(measurements.begin(), measurements.end(), right) ? kSuccess : kFailure;
  }

 private:
  void print(Record summary, const std::vector<Measurement>& measurements) const {
    if (json_) {
      summary.update(full_results(measurements));
      return print_json(summary);
    }
    std::vector<Record> rows;
    for (const Measurement& m : measurements) {
      rows.push_back(problem_row(m));
      if (m.candidates.empty()) continue;
      fmt::print("{}\n", to_text(*m.listed.problem));
      print_table(candidate_rows(m));
      fmt::print("\n");
    }
    print_fields(summary);
    fmt::print("\n");
    print_table(rows);
    fmt::print("\nGeometric means:\n");
    print_table(label_rows(measurements));
  }

  ProblemOptions problems_;
  BenchOptions options_;
  double seconds_ = 0;
  bool json_ = false;
};

}  // namespace

void add_bench(Command& program) {
  Command& command = program.subcommand("bench", "Time problems beside the vendor's library");
  const auto& bench = command.make<BenchCommand>(command);
  command.on_run([&bench] { return bench.run(); });
}

}  // namespace ck_jit::tools

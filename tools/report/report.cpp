// `ck-jit report`: verifies and times every operation, and writes a page and a JSON file.
#include <ck_jit/ck_jit.h>

#include <fstream>
#include <regex>

#include "codegen/common/errors.hpp"
#include "tools/bench/bench.hpp"
#include "tools/cli/jobs.hpp"
#include "tools/cli/problem_options.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/verification.hpp"
#include "tools/report/page.hpp"
#include "tools/report/problems.hpp"

namespace ck_jit::tools {
namespace {

constexpr std::string_view kJsonStart = "{\n  \"report\": 1,";

/// A folder may name its user. Only messages have any.
std::string without_folders(const std::string& message) {
  static const std::regex folders(R"((^|[\s'"(=])/[^:'"\n]*/)");
  return std::regex_replace(message, folders, "$1");
}

void require_replaceable(const std::string& path, std::string_view start) {
  std::string found(start.size(), '\0');
  std::ifstream file(path);
  if (file.read(found.data(), static_cast<std::streamsize>(found.size())).gcount() > 0 &&
      found != start)
    reject("{} is not a report, and is left untouched; -o gives another name", path);
}

void write_text(const std::string& path, const std::string& text) {
  if (!(std::ofstream(path) << text << std::flush)) reject("{} cannot be written", path);
}

class Report {
 public:
  Report(const BenchOptions& options, std::string name) : bench_(options), name_(std::move(name)) {}

  const codegen::Target& target() const { return bench_.target(); }

  int run(std::vector<ListedProblem> to_verify, std::vector<ListedProblem> to_time,
          double seconds) {
    to_verify_ = std::move(to_verify), to_time_ = std::move(to_time);
    work_through(to_verify_, seconds / 2, [&](const ListedProblem& listed) { check(listed); });
    note("verified {}: {} wrong", count_of(static_cast<int>(verified_.size()), "problem"), failed_);
    work_through(to_time_, seconds, [&](const ListedProblem& listed) { time(listed); });
    save({});
    print_table(label_rows(measurements_));
    note("wrote {0}.html and {0}.json", name_);
    return failed_ == 0 ? kSuccess : kFailure;
  }

 private:
  /// In batches that are compiled at once. None is started unless the longest yet would fit.
  template <class Step>
  void work_through(const std::vector<ListedProblem>& problems, double deadline, Step step) {
    const std::size_t at_once = default_jobs();
    const auto spent = [&] { return runtime::Seconds(runtime::Clock::now() - start_).count(); };
    double longest = 0;
    for (std::size_t first = 0; first < problems.size(); first += at_once) {
      const double before = spent();
      if (first > 0 && before + longest > deadline) return;
      const std::size_t count = std::min(at_once, problems.size() - first);
      run_jobs(count, static_cast<int>(at_once),
               [&](std::size_t i) { compile(problems[first + i]); });
      for (std::size_t i = first; i < first + count; ++i) {
        // A GPU's fault ends the process, and so does a vendor's library that lacks the card.
        save(to_text(*problems[i].problem));
        step(problems[i]);
      }
      longest = std::max(longest, spent() - before);
    }
  }

  void compile(const ListedProblem& listed) const {
    try {
      const runtime::Plan plan(bench_.engine(), *listed.problem->at_largest());
    } catch (const Error& error) {
      // Any other comes again in the problem's own turn.
      if (error.status() == Status::no_compiler) throw;
    }
  }

  void check(const ListedProblem& listed) {
    Outcome outcome = verify(bench_.engine(), *listed.problem, 1, false);
    outcome.fault = without_folders(outcome.fault);
    failed_ += outcome.fault.empty() ? 0 : 1;
    verified_.push_back(outcome_row(listed, outcome));
  }

  void time(ListedProblem listed) {
    listed.problem = listed.problem->at_largest();
    Measurement m;
    try {
      m = bench_.measure(listed);
    } catch (const Error& error) {
      m.listed = listed, m.fault = error.what();
    }
    m.remark = without_folders(m.fault.empty() ? m.remark : m.fault);
    failed_ += m.fault.empty() ? 0 : 1;
    measurements_.push_back(std::move(m));
  }

  void save(const Value& current) const {
    Record report = {{"report", 1}, {"version", ck_jit_version()}};
    report.update(bench_.summary());
    report.update({{"stopped_in", current},
                   {"unverified", to_verify_.size() - verified_.size()},
                   {"unmeasured", to_time_.size() - measurements_.size()},
                   {"verified", verified_}});
    report.update(full_results(measurements_));
    write_text(name_ + ".json", to_json(report, true) + "\n");
    write_text(name_ + ".html", page_of(report));
  }

  runtime::Clock::time_point start_ = runtime::Clock::now();
  Bench bench_;
  std::string name_;
  std::vector<ListedProblem> to_verify_, to_time_;
  std::vector<Record> verified_;
  std::vector<Measurement> measurements_;
  int failed_ = 0;
};

class ReportCommand {
 public:
  explicit ReportCommand(Command& command) : problems_(command) {
    options_.candidates = 4, options_.rounds = 5, options_.peer.choices = 1;
    add_device_option(command, options_.device);
    command.option("-o,--output", name_, "Write NAME.html and NAME.json")
        .not_empty()
        .shown_as("NAME");
    command.option("--seconds", seconds_, "The time that it may take").within(0, 1e9);
    command.flag("--no-peer", alone_,
                 "Leave out the vendor's libraries, which abort on some cards");
  }

  int run() {
    require_replaceable(name_ + ".json", kJsonStart);
    require_replaceable(name_ + ".html", kPageStart);
    if (alone_) options_.peer.choices = 0;
    Report report(options_, name_);
    if (problems_.empty())
      return report.run(problems_to_verify(), problems_to_time(report.target()), seconds_);
    const std::vector<ListedProblem> own = problems_.read().for_target(report.target());
    return report.run(own, own, seconds_);
  }

 private:
  ProblemOptions problems_;
  BenchOptions options_;
  std::string name_ = "ck_jit-report";
  double seconds_ = 300;
  bool alone_ = false;
};

}  // namespace

void add_report(Command& program) {
  Command& command =
      program.subcommand("report", "Verify and time every operation on this GPU, and write a page");
  auto& report = command.make<ReportCommand>(command);
  command.on_run([&report] { return report.run(); });
}

}  // namespace ck_jit::tools

// Times the model's best kernels on this device, and stores the winners.
#include "src/run/tune.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <memory>

#include "codegen/common/errors.hpp"
#include "src/ops/operations.hpp"
#include "src/service/locations.hpp"
#include "tools/cli/problem_options.hpp"
#include "tools/commands/commands.hpp"

namespace ck_jit::tools {
namespace {

class TuneCommand {
 public:
  explicit TuneCommand(Command& command) {
    add_device_option(command, device_);
    command.option("--cache", cache_, "Where to store the winners; by default, the user's cache")
        .shown_as("FILE");
    command.option("--budget", budget_, "For each problem").within(0.001, 1e6).shown_as("SECONDS");
    command.flag("--json", json_, "Print JSON, with every candidate");
    problems_ = &command.make<ProblemOptions>(command);
  }

  int run() {
    const ProblemList list = problems_->read();
    runtime::Options::Settings settings = device_settings(device_);
    if (!cache_.empty()) settings.emplace_back("cache", cache_);
    runtime::Options options = runtime::Options::from_environment(settings);
    if (options.cache != "off") {
      options.cache = runtime::lasting_cache_path(options);
      cache::holds_cache(options.cache);  // refuses another program's file before the work
    }
    const auto engine = std::make_unique<runtime::Engine>(options);
    runtime::Device& device = engine->current_device();

    for (const ListedProblem& listed : list.for_target(device.target())) {
      try {
        const auto buckets =
            runtime::tune(*engine, *listed.problem, ops::reference_of(*listed.problem), budget_);
        if (buckets.empty())
          note("{}: nothing to tune, as it is empty or runs the generic kernel", listed.origin);
        for (const runtime::TunedBucket& bucket : buckets)
          add_row(listed, bucket, options.cache != "off");
      } catch (const Error& error) {
        if (error.status() == Status::no_compiler || error.status() == Status::unknown_target)
          throw;
        note("{}: {}", listed.origin, error.what());
        ++failed_;
      }
    }
    print(describe_device(device.platform, device.index));
    return failed_ == 0 ? kSuccess : kFailure;
  }

 private:
  void add_row(const ListedProblem& listed, const runtime::TunedBucket& bucket,
               bool should_be_stored) {
    const auto& untuned = bucket.candidates.front();
    const auto& tuned = bucket.candidates[bucket.winner];
    log_speedups_ += std::log(untuned.seconds / tuned.seconds);
    if (should_be_stored && !bucket.stored) ++failed_;

    Record& row = rows_.emplace_back(problem_columns(listed));
    row.update({{"timed_at", fmt::format("{}", fmt::join(bucket.sizes, "x"))},
                {"tried", bucket.candidates.size()},
                {"untuned_us", untuned.seconds * 1e6},
                {"tuned_us", tuned.seconds * 1e6},
                {"speedup", untuned.seconds / tuned.seconds},
                {"tile", tuned.variant}});
    if (!json_) return;
    std::vector<Record> candidates;
    candidates.reserve(bucket.candidates.size());
    for (const auto& [tile, seconds] : bucket.candidates)
      candidates.push_back({{"tile", tile}, {"us", seconds * 1e6}});
    row.update({{"stored", bucket.stored}, {"candidates", candidates}});
  }

  void print(const Record& device) const {
    const double speedup =
        rows_.empty() ? 1 : std::exp(log_speedups_ / static_cast<double>(rows_.size()));
    if (json_)
      return print_json(Record{
          {"device", device}, {"speedup", speedup}, {"failed", failed_}, {"results", rows_}});
    print_fields({{"device", device}});
    print_table(rows_);
    fmt::print("tuned kernels are {:.3f}x as fast as the untuned choice (geometric mean)\n",
               speedup);
  }

  std::string device_, cache_;
  double budget_ = 10;
  bool json_ = false;
  const ProblemOptions* problems_ = nullptr;

  std::vector<Record> rows_;
  double log_speedups_ = 0;
  int failed_ = 0;
};

}  // namespace

void add_tune(Command& program) {
  Command& command = program.subcommand(
      "tune", "Time the best candidates, and store the fastest for this model of GPU");
  auto& tuner = command.make<TuneCommand>(command);
  command.on_run([&tuner] { return tuner.run(); });
}

}  // namespace ck_jit::tools

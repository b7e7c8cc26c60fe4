#include "src/run/tune.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "codegen/common/errors.hpp"
#include "codegen/gemm/family.hpp"
#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "src/ops/gemm/trial.hpp"
#include "src/run/choose.hpp"
#include "src/run/launch.hpp"

namespace ck_jit::runtime {
namespace {

using codegen::GemmKernel;
using codegen::Sizes;

constexpr std::size_t kMaxCandidates = 32;
constexpr int kMaxCompilers = 8;                    // compiling is most of what tuning spends
constexpr std::int64_t kLargestTimed = 8192;        // of a size whose range has no useful end
constexpr std::int64_t kCheckedProducts = 1 << 23;  // multiply-adds of the float64 reference
constexpr double kRotatedBytes = 512 << 20;  // past the last cache of any GPU, as weights are
constexpr double kMaxCopies = 64, kMaxLaunches = 256;
constexpr double kGraphSeconds = 3e-3;
constexpr int kReplays = 5;
constexpr double kSecondsToTime = 0.2;  // a slow kernel gets fewer replays
constexpr double kClearWin = 0.99;      // a smaller gain may be noise

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// Tunes one bucket, at one size.
class Contest {
 public:
  Contest(Engine& engine, Family& family, const GemmProblem& problem, const Sizes& sizes)
      : service_(engine.service),
        family_(family),
        kernels_(family.device.target(), problem, family.device.info.card()),
        platform_(family.device.platform),
        problem_(problem),
        trial_(platform_, problem, trial_options(sizes)) {
    const double copies = std::ceil(kRotatedBytes / static_cast<double>(trial_.bytes()));
    if (!family.device.target().simulated)
      trial_.make_copies(static_cast<int>(std::min(copies, kMaxCopies)));
  }

  struct Runner {
    GemmKernel kernel;
    Binary binary = {};
    std::string failure = {};
    double seconds = 0;
    bool stored = false;  // the winner of an earlier contest
  };

  /// The runners that were right: the model's choice, the stored winner, then the rest in the
  /// model's order. Empty if the call is the generic kernel's.
  std::vector<Runner> run(int bucket, Clock::time_point deadline) {
    std::vector<Runner> field = field_of(bucket);
    const auto is_due = [&](std::size_t i) {
      return i == 0 || field[i].stored || Clock::now() < deadline;
    };
    const std::size_t at_once = foreground_compilers(kMaxCompilers);
    std::vector<Runner> finishers;
    for (std::size_t i = 0; i < field.size() && is_due(i); ++i) {
      if (i % at_once == 0) compile(&field[i], std::min(at_once, field.size() - i));
      Runner& runner = field[i];
      if (runner.failure.empty()) measure(runner);
      if (runner.failure.empty()) {
        finishers.push_back(std::move(runner));
      } else {
        const std::string name = runner.kernel.name();
        if (i == 0) fail(Status::compile_failed, "{} cannot be tuned: {}", name, runner.failure);
        service_.monitor().warn(name,
                                fmt::format("tuning passes over {}: {}", name, runner.failure));
      }
    }
    return finishers;
  }

  /// Times two runners again, in turn: the best of many is partly luck, and clocks drift. A stored
  /// winner has beaten others before, so it yields only to one that wins every round.
  bool yields(Runner& holder, Runner& challenger) {
    const Entrant one(*this, holder), other(*this, challenger);
    std::vector<double> ones, others;
    bool lost_every_round = true;
    for (int round = 0; round < replays(holder.seconds); ++round) {
      ones.push_back(one.time(holder.seconds));
      others.push_back(other.time(challenger.seconds));
      lost_every_round = lost_every_round && others.back() < ones.back();
    }
    holder.seconds = median(ones);
    challenger.seconds = median(others);
    return challenger.seconds <= holder.seconds * kClearWin && (lost_every_round || !holder.stored);
  }

 private:
  std::vector<Runner> field_of(int bucket) {
    std::vector<Runner> field;
    for (GemmKernel& kernel : kernels_.candidates(bucket)) {
      const bool suited =
          kernel.accepts(bind(0)) && !prefers_generic(kernel, kernels_.generic_kernel(), bind(0),
                                                      family_.device.info.compute_units);
      if (field.size() == kMaxCandidates || (field.empty() && !suited)) break;
      if (suited) field.push_back({std::move(kernel)});
    }
    const auto stored = service_.stored_tuning(family_.device, family_.tuning_key(bucket));
    if (field.empty() || !stored) return field;
    const auto found = candidate_with(*family_.kernels, bucket, stored->variant);
    const GemmKernel* winner = found ? as_gemm(*found) : nullptr;
    if (!winner) return field;
    if (!winner->accepts(bind(0))) return {};  // it cannot be timed on this call, so it stays

    const auto is_winner = [&](const Runner& runner) {
      return codegen::to_text(runner.kernel.tile) == stored->variant;
    };
    if (!is_winner(field.front())) {
      field.erase(std::remove_if(field.begin(), field.end(), is_winner), field.end());
      field.insert(field.begin() + 1, {*winner});
    }
    std::find_if(field.begin(), field.end(), is_winner)->stored = true;
    return field;
  }

  /// A runner on the device. Nobody else has seen its module, so it can be unloaded.
  class Entrant {
   public:
    Entrant(Contest& contest, const Runner& runner)
        : contest_(contest),
          kernel_(runner.kernel),
          module_(contest.platform_.load(runner.binary.code, runner.binary.entries)),
          bytes_(
              kernel_.workspace_bytes(contest.bind(0), contest.family_.device.info.compute_units)),
          workspace_(bytes_ == 0 ? nullptr : contest.platform_.allocate(bytes_)) {}
    ~Entrant() {
      if (workspace_ != nullptr) contest_.platform_.free(workspace_);
    }
    Entrant(const Entrant&) = delete;
    Entrant& operator=(const Entrant&) = delete;

    /// Seconds of one launch, from a graph of as many as suit that `estimate`.
    double time(double estimate) const {
      const int launches =
          static_cast<int>(std::clamp(kGraphSeconds / estimate, 1.0, kMaxLaunches));
      const auto graph = contest_.platform_.capture([&](Stream stream) {
        for (int i = 0; i < launches; ++i) {
          codegen::GemmParams call = contest_.bind(i % contest_.trial_.copies());
          call.workspace = reinterpret_cast<std::uintptr_t>(workspace_);
          StreamLauncher launcher(contest_.platform_, *module_, stream);
          kernel_.launch(call, contest_.family_.device.info.compute_units, launcher);
        }
      });
      std::vector<double> times(launches == 1 && estimate >= kSecondsToTime ? 1 : 3);
      for (double& time : times) time = graph->replay() / launches;
      return median(times);
    }

   private:
    Contest& contest_;
    const GemmKernel& kernel_;
    std::unique_ptr<Module> module_;
    std::size_t bytes_;
    void* workspace_;
  };

  static check::TrialOptions trial_options(const Sizes& sizes) {
    check::TrialOptions options;
    options.m = sizes.m, options.n = sizes.n, options.k = sizes.k;
    options.null_c = true;
    options.budget = kCheckedProducts;
    return options;
  }

  static int replays(double seconds) {
    return static_cast<int>(std::clamp<double>(kSecondsToTime / seconds, 1, kReplays));
  }

  codegen::GemmParams bind(int copy) const {
    codegen::GemmParams call;
    kernels_.bind(problem_, detail::to_c(trial_.args(copy)), call);
    return call;
  }

  /// Side by side, and all done before anything is timed.
  void compile(Runner* runners, std::size_t count) {
    WorkQueue queue(static_cast<int>(count));
    for (Runner* runner = runners; runner != runners + count; ++runner) {
      queue.add([this, runner] {
        try {
          runner->binary = service_.compile(request_for(make_kernel(runner->kernel), ""));
        } catch (const Error& error) {
          if (error.status() != Status::compile_failed) throw;
          runner->failure = error.what();
        }
      });
    }
    queue.wait();
  }

  void measure(Runner& runner) {
    const Entrant entrant(*this, runner);
    trial_.reset();
    runner.seconds = entrant.time(kSecondsToTime);
    if (const check::Verdict verdict = trial_.check(); !verdict.ok()) {
      runner.failure = "its result is wrong: " + verdict.message;
    } else if (runner.seconds < kSecondsToTime) {
      runner.seconds = entrant.time(runner.seconds);
    }
  }

  KernelService& service_;
  Family& family_;
  codegen::GemmFamily kernels_;
  Platform& platform_;
  const GemmProblem& problem_;
  check::Trial trial_;
};

/// The problem's own sizes where they are not dynamic, else the bucket's largest.
Sizes sizes_to_time(const codegen::GemmFamily& family, const GemmProblem& resolved, int bucket) {
  Sizes sizes = family.largest_sizes(resolved, bucket);
  if (resolved.d.layout != family.signature().d.layout) std::swap(sizes.m, sizes.n);
  const auto pick = [](std::int64_t largest, std::int64_t own, const SizeRange& range) {
    return range.sizing == Sizing::dynamic ? std::min(largest, std::max(kLargestTimed, range.min))
                                           : own;
  };
  return {pick(sizes.m, resolved.m, resolved.m_range), pick(sizes.n, resolved.n, resolved.n_range),
          pick(sizes.k, resolved.k, resolved.k_range)};
}

std::optional<TunedBucket> tune_bucket(Engine& engine, Family& family, const GemmProblem& problem,
                                       int bucket, Clock::time_point deadline) {
  const GemmProblem resolved = codegen::resolve(problem);
  TunedBucket result;
  result.sizes = sizes_to_time({family.device.target(), problem}, resolved, bucket);
  if (result.sizes.m == 0 || result.sizes.n == 0 || problem.batch == 0 || problem.outer_batch == 0)
    return {};
  Contest contest(engine, family, problem, result.sizes);
  std::vector<Contest::Runner> runners = contest.run(bucket, deadline);
  if (runners.empty()) return {};

  auto best = std::min_element(runners.begin(), runners.end(),
                               [](const auto& x, const auto& y) { return x.seconds < y.seconds; });
  auto holder =
      std::find_if(runners.begin(), runners.end(), [](const auto& x) { return x.stored; });
  if (holder == runners.end()) holder = runners.begin();
  if (best != holder && !contest.yields(*holder, *best)) best = holder;
  result.winner = best - runners.begin();
  for (const Contest::Runner& runner : runners) {
    result.candidates.push_back({codegen::to_text(runner.kernel.tile), runner.seconds});
  }
  Binary winner = std::move(best->binary);
  winner.variant = codegen::to_text(best->kernel.tile);
  result.stored = engine.service.store_tuned(family.device, family.tuning_key(bucket),
                                             codegen::to_text(resolved), std::move(winner));
  engine.families.forget_choices();
  return result;
}

}  // namespace

std::vector<TunedBucket> tune(Engine& engine, const GemmProblem& problem, double budget_seconds) {
  constexpr double kLongestBudget = 1e6;
  if (!(budget_seconds > 0 && budget_seconds <= kLongestBudget)) {
    reject("the budget for tuning is {} s, but must be above 0 and at most {:.0f}", budget_seconds,
           kLongestBudget);
  }
  const auto end =
      Clock::now() + std::chrono::duration_cast<Clock::duration>(Seconds(budget_seconds));
  Family& family = family_of(engine, codegen::Gemm(problem));
  std::vector<TunedBucket> results;
  const std::vector<int> buckets = family.kernels->buckets(codegen::Gemm(problem));
  for (std::size_t i = 0; i < buckets.size() && (results.empty() || Clock::now() < end); ++i) {
    const auto share = (end - Clock::now()) / static_cast<int>(buckets.size() - i);
    if (auto result = tune_bucket(engine, family, problem, buckets[i], Clock::now() + share))
      results.push_back(*std::move(result));
  }
  return results;
}

ck_jit_tuning totals_of(const std::vector<TunedBucket>& buckets) {
  ck_jit_tuning total = {sizeof total, 0, 0, 0};
  for (const TunedBucket& bucket : buckets) {
    total.candidates += bucket.candidates.size();
    total.untuned_seconds += bucket.candidates.front().seconds;
    total.tuned_seconds += bucket.candidates[bucket.winner].seconds;
  }
  return total;
}

}  // namespace ck_jit::runtime

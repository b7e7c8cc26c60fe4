#include "src/run/tune.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "codegen/common/errors.hpp"
#include "src/check/candidate.hpp"
#include "src/run/choose.hpp"

namespace ck_jit::runtime {
namespace {

using check::Candidate;

constexpr std::size_t kMaxCandidates = 32;
constexpr int kMaxCompilers = 8;             // compiling is most of what tuning spends
constexpr double kRotatedBytes = 512 << 20;  // past the last cache of any GPU, as weights are
constexpr double kMaxCopies = 64;
constexpr double kPatience = 0.2;
constexpr check::TimingOptions kFirstTiming = {3, kPatience}, kSecondTiming = {7, kPatience};
constexpr double kClearWin = 0.99;  // a smaller gain may be noise

/// Tunes one bucket, at one size.
class Tuner {
 public:
  Tuner(KernelService& service, Family& family, int bucket, const codegen::Problem& problem,
        const check::Reference& reference)
      : service_(service),
        family_(family),
        kernels_(*family.kernels),
        bucket_(bucket),
        sample_(kernels_.sample(problem, bucket)),
        trial_(family.device.platform, reference.usual(*sample_), check::kBeforeTiming) {}

  /// Stores the winner. Nothing if the launch is empty, or no candidate would run it.
  std::optional<TunedBucket> run(const std::string& problem_text, Clock::time_point deadline) {
    list_candidates();
    if (candidates_.empty()) return {};
    if (!family_.device.target().simulated) {
      const double copies = std::ceil(kRotatedBytes / static_cast<double>(trial_.bytes()));
      trial_.make_copies(static_cast<int>(std::min(copies, kMaxCopies)));
    }
    const std::vector<Candidate*> timed = time_until(deadline);
    Candidate* const winner = winner_of(timed);

    TunedBucket result;
    result.sizes = trial_.operands().sizes();
    for (const Candidate* candidate : timed) {
      if (candidate == winner) result.winner = result.candidates.size();
      result.candidates.push_back({candidate->kernel->variant(), candidate->seconds});
    }
    winner->binary.variant = winner->kernel->variant();
    result.stored = service_.store_tuned(family_.device, family_.tuning_key(bucket_), problem_text,
                                         std::move(winner->binary));
    return result;
  }

 private:
  /// The model's choice, the stored winner, then the rest in the model's order.
  void list_candidates() {
    codegen::Call call;
    if (!kernels_.bind(*sample_, trial_.args(), call)) return;
    call.bucket = bucket_;
    const codegen::KernelPtr untuned = untuned_kernel(kernels_, call);
    if (untuned == nullptr || untuned == kernels_.generic()) return;

    const codegen::Kernels all = kernels_.candidates(bucket_);
    const auto with_variant = [&](const std::string& variant) {
      const auto found = std::find_if(all.begin(), all.end(),
                                      [&](const auto& x) { return x->variant() == variant; });
      return found == all.end() ? nullptr : *found;
    };
    const codegen::KernelPtr first = with_variant(untuned->variant());
    if (!first) return;
    const auto stored = service_.stored_tuning(family_.device, family_.tuning_key(bucket_));
    if (stored) stored_ = with_variant(stored->variant);
    if (stored_ && !stored_->accepts(call)) return;  // it cannot be timed on this call, so it stays

    candidates_.push_back({first});
    if (stored_ && stored_ != first) candidates_.push_back({stored_});
    for (const codegen::KernelPtr& kernel : all) {
      if (candidates_.size() == kMaxCandidates) break;
      std::array<Choice, 1> alone = {{{kernel}}};
      if (kernel != first && kernel != stored_ && select(kernels_, alone, call) != nullptr) {
        candidates_.push_back({kernel});
      }
    }
  }

  /// Gives those that were right.
  std::vector<Candidate*> time_until(Clock::time_point deadline) {
    const std::size_t at_once = foreground_compilers(kMaxCompilers);
    std::vector<Candidate*> timed;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      Candidate& candidate = candidates_[i];
      if (i > 0 && candidate.kernel != stored_ && Clock::now() >= deadline) break;
      if (i % at_once == 0) compile_from(i, at_once);
      if (candidate.failure.empty()) measure(candidate);
      if (candidate.failure.empty()) {
        timed.push_back(&candidate);
        continue;
      }
      const std::string name = candidate.kernel->name();
      if (i == 0) fail(Status::compile_failed, "{} cannot be tuned: {}", name, candidate.failure);
      service_.monitor().warn(name,
                              fmt::format("tuning passes over {}: {}", name, candidate.failure));
    }
    return timed;
  }

  void compile_from(std::size_t first, std::size_t count) {
    std::vector<Candidate*> batch;
    for (std::size_t i = first; i < std::min(first + count, candidates_.size()); ++i) {
      batch.push_back(&candidates_[i]);
    }
    check::compile_all(batch, service_, static_cast<int>(batch.size()));
  }

  void measure(Candidate& candidate) {
    const auto loaded = check::load_all({&candidate}, trial_, kernels_, *sample_);
    if (const check::Verdict verdict = check::try_once(trial_, loaded[0]); !verdict.ok()) {
      candidate.failure = "its result is wrong: " + verdict.message;
    } else {
      candidate.seconds = check::median(check::time_in_turn(trial_, loaded, kFirstTiming)[0]);
    }
  }

  /// Times the fastest again, in turn with the one in use: the best of many is partly luck, and
  /// clocks drift. A stored winner has beaten others before, so it must lose every round.
  Candidate* winner_of(const std::vector<Candidate*>& timed) {
    Candidate *in_use = timed[0], *fastest = timed[0];
    for (Candidate* candidate : timed) {
      if (candidate->kernel == stored_) in_use = candidate;
      if (candidate->seconds < fastest->seconds) fastest = candidate;
    }
    if (fastest == in_use) return in_use;

    const std::vector<check::Rounds> times = check::time_in_turn(
        trial_, check::load_all({in_use, fastest}, trial_, kernels_, *sample_), kSecondTiming);
    in_use->seconds = check::median(times[0]);
    fastest->seconds = check::median(times[1]);
    const bool lost_every_round =
        std::equal(times[0].begin(), times[0].end(), times[1].begin(), std::greater<>());
    const bool beaten = fastest->seconds <= in_use->seconds * kClearWin &&
                        (lost_every_round || in_use->kernel != stored_);
    return beaten ? fastest : in_use;
  }

  KernelService& service_;
  Family& family_;
  const codegen::Family& kernels_;
  int bucket_;
  codegen::ProblemPtr sample_;
  check::Trial trial_;
  std::vector<Candidate> candidates_;
  codegen::KernelPtr stored_;  // the winner of an earlier tuning
};

}  // namespace

std::vector<TunedBucket> tune(Engine& engine, const codegen::Problem& problem,
                              const check::Reference& reference, double budget_seconds) {
  constexpr double kLongestBudget = 1e6;
  if (!(budget_seconds > 0 && budget_seconds <= kLongestBudget)) {
    reject("the budget for tuning is {} s, but must be above 0 and at most {:.0f}", budget_seconds,
           kLongestBudget);
  }
  const auto end =
      Clock::now() + std::chrono::duration_cast<Clock::duration>(Seconds(budget_seconds));
  const std::string text = to_text(problem);
  Family& family = family_of(engine, problem);
  std::vector<TunedBucket> results;
  const std::vector<int> buckets = family.kernels->buckets(problem);
  for (std::size_t i = 0; i < buckets.size() && (results.empty() || Clock::now() < end); ++i) {
    const auto share = (end - Clock::now()) / static_cast<int>(buckets.size() - i);
    const auto deadline = Clock::now() + share;
    Tuner tuner(engine.service, family, buckets[i], problem, reference);
    if (std::optional<TunedBucket> result = tuner.run(text, deadline)) {
      results.push_back(*std::move(result));
      engine.families.forget_choices();
    }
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

// Times launches fairly: on operands that have left the caches, in graphs, and taking turns.
#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "src/check/trial.hpp"

namespace ck_jit::check {

/// Queues one launch, given the operation's launch struct, on a stream that may be under capture.
using LaunchFunction = std::function<void(const void* args, runtime::Stream)>;

/// A light check, of a kernel that is about to be timed.
inline constexpr Sampling kBeforeTiming = {std::int64_t{1} << 23};

/// Checks one launch on fresh outputs.
Verdict try_once(Trial& trial, const LaunchFunction& launch, double slack = 1);

struct TimingOptions {
  int rounds = 15;
  /// The seconds that each function is worth. A slow one gets fewer rounds, but at least one.
  double patience = std::numeric_limits<double>::infinity();
};

/// The seconds of one launch, from each round.
using Rounds = std::vector<double>;

/// Each function's launches rotate through the trial's copies in one graph, and every round replays
/// each graph once. The first function's speed sets the length of all the graphs.
std::vector<Rounds> time_in_turn(const Trial& trial, const std::vector<LaunchFunction>& functions,
                                 const TimingOptions& options);

double median(Rounds rounds);

}  // namespace ck_jit::check

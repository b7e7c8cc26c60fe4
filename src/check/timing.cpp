#include "src/check/timing.hpp"

#include <algorithm>
#include <cmath>

namespace ck_jit::check {
namespace {

constexpr double kGraphSeconds = 2e-3;  // at least, so that starting a graph counts for nothing
constexpr int kMaxLaunches = 2048;      // in one graph

}  // namespace

Verdict try_once(Trial& trial, const LaunchFunction& launch, double slack) {
  trial.reset();
  launch(trial.args(), nullptr);
  return trial.check(0, slack);
}

std::vector<Rounds> time_in_turn(const Trial& trial, const std::vector<LaunchFunction>& functions,
                                 const TimingOptions& options) {
  const int copies = trial.copies();
  const auto capture = [&](const LaunchFunction& launch, int laps) {
    return trial.platform().capture([&](runtime::Stream stream) {
      for (int i = 0; i < laps * copies; ++i) launch(trial.args(i % copies), stream);
    });
  };
  const auto first_lap = capture(functions.at(0), 1);
  double lap = first_lap->replay();
  // A graph's first replay is slower, but not by enough to show in a slow one.
  const bool slow = lap >= options.patience;
  if (slow && functions.size() == 1) return {{lap / copies}};
  if (!slow) lap = std::max(first_lap->replay(), 1e-9);
  const int laps = static_cast<int>(
      std::min<double>(std::ceil(kGraphSeconds / lap), std::max(kMaxLaunches / copies, 1)));
  const int rounds =
      static_cast<int>(std::clamp<double>(options.patience / (laps * lap), 1, options.rounds));

  std::vector<std::unique_ptr<runtime::Graph>> graphs;
  for (const LaunchFunction& launch : functions) {
    graphs.push_back(capture(launch, laps));
    if (!slow) graphs.back()->replay();
  }
  // Each round starts with another, as a GPU's clock depends on what ran just before.
  std::vector<Rounds> times(graphs.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < graphs.size(); ++turn) {
      const std::size_t i = (turn + round) % graphs.size();
      times[i].push_back(graphs[i]->replay() / (laps * copies));
    }
  }
  return times;
}

double median(Rounds rounds) {
  const auto middle = rounds.begin() + static_cast<std::ptrdiff_t>(rounds.size() / 2);
  std::nth_element(rounds.begin(), middle, rounds.end());
  return *middle;
}

}  // namespace ck_jit::check

#include "codegen/common/cover.hpp"

#include <algorithm>
#include <cmath>

namespace ck_jit::codegen {
namespace {

constexpr double kLeastGain = 0.05;  // the loss of one case that is some 5% too slow
constexpr double kWorstExcess = 100;

/// What each kernel loses to the best in each case. One bad loss counts for more than several
/// slight ones.
CostTable losses_of(CostTable costs) {
  const std::vector<double> best = least_times(costs);
  for (std::vector<double>& row : costs) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const double excess = row[i] == best[i] ? 0 : std::min(row[i] / best[i] - 1, kWorstExcess);
      row[i] = excess + 4 * excess * excess;
    }
  }
  return costs;
}

/// The total loss with each row beside those picked.
std::vector<double> totals_with_each(const CostTable& losses,
                                     const std::vector<std::size_t>& picked) {
  std::vector<double> held(losses.front().size(), HUGE_VAL), totals;
  for (const std::size_t row : picked) {
    for (std::size_t i = 0; i < held.size(); ++i) held[i] = std::min(held[i], losses[row][i]);
  }
  for (const std::vector<double>& row : losses) {
    double total = 0;
    const double *own = row.data(), *others = held.data();
    for (std::size_t i = 0, n = held.size(); i < n; ++i)
      total += own[i] < others[i] ? own[i] : others[i];
    totals.push_back(total);
  }
  return totals;
}

}  // namespace

std::size_t index_of_least(const std::vector<double>& values) {
  return std::min_element(values.begin(), values.end()) - values.begin();
}

std::vector<double> least_times(const CostTable& costs) {
  std::vector<double> least = costs.front();
  for (const std::vector<double>& row : costs) {
    for (std::size_t i = 0; i < row.size(); ++i) least[i] = std::min(least[i], row[i]);
  }
  return least;
}

std::vector<std::size_t> cover(const CostTable& costs, std::size_t most,
                               std::vector<std::size_t> kept) {
  const CostTable losses = losses_of(costs);
  const std::size_t fixed = kept.size();
  std::vector<std::size_t> picked = std::move(kept);
  const auto add_best = [&] {
    const std::vector<double> totals = totals_with_each(losses, picked);
    const std::size_t best = index_of_least(totals);
    const bool gains = picked.empty() || totals[best] + kLeastGain < totals[picked.front()];
    if (gains) picked.push_back(best);
    return gains;
  };
  while (picked.size() < most && add_best()) {
  }
  // The first picks were compromises, which the later ones may have made needless.
  for (std::size_t turns = picked.size() - fixed; turns > 0; --turns) {
    picked.erase(picked.begin() + static_cast<std::ptrdiff_t>(fixed));
    add_best();
  }
  std::sort(picked.begin(), picked.end());
  return picked;
}

}  // namespace ck_jit::codegen

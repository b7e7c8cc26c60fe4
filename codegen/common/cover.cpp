#include "codegen/common/cover.hpp"

#include <algorithm>
#include <cmath>

namespace ck_jit::codegen {
namespace {

constexpr double kCloseEnough = 1.1;

}  // namespace

std::size_t index_of_least(const std::vector<double>& values) {
  return std::min_element(values.begin(), values.end()) - values.begin();
}

std::vector<std::size_t> cover(const CostTable& costs, std::size_t exact_rows, std::size_t most) {
  std::vector<double> best, held(costs.size(), HUGE_VAL);
  for (const auto& row : costs) best.push_back(row[index_of_least(row)]);

  std::vector<std::size_t> picked;
  const auto pick = [&](std::size_t column) {
    if (std::find(picked.begin(), picked.end(), column) == picked.end()) picked.push_back(column);
    for (std::size_t i = 0; i < costs.size(); ++i) held[i] = std::min(held[i], costs[i][column]);
  };
  // Squared, so that one bad loss counts for more than several slight ones.
  const auto loss_with = [&](std::size_t column) {
    double loss = 0;
    for (std::size_t i = 0; i < costs.size(); ++i) {
      const double excess = std::min(held[i], costs[i][column]) / best[i] - kCloseEnough;
      if (excess > 0) loss += excess * excess;
    }
    return loss;
  };

  for (std::size_t i = 0; i < exact_rows; ++i) pick(index_of_least(costs[i]));
  while (picked.size() < most && loss_with(picked.front()) > 0) {
    std::vector<double> losses(costs.front().size());
    for (std::size_t column = 0; column < losses.size(); ++column)
      losses[column] = loss_with(column);
    pick(index_of_least(losses));
  }
  return picked;
}

}  // namespace ck_jit::codegen

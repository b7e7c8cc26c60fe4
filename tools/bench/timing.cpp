#include "tools/bench/timing.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace ck_jit::tools {
namespace {

constexpr std::size_t kMaxCopies = 1024;
constexpr double kMaxLaunches = 2048;  // in one graph

double median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

std::shared_ptr<void> device_memory(runtime::Platform& platform, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  return {platform.allocate(bytes), [&platform](void* memory) { platform.free(memory); }};
}

std::int64_t groups_in_use(const check::Trial& trial) {
  const std::set<std::int32_t> ends(trial.group_offsets().begin(), trial.group_offsets().end());
  return std::max<std::int64_t>(static_cast<std::int64_t>(ends.size()) - 1, 1);
}

int copies_to_rotate(const check::Trial& trial, const TimingOptions& options) {
  const std::size_t read = trial.bytes() /
                           std::max<std::int64_t>(trial.launched().groups.count, 1) *
                           groups_in_use(trial);
  const std::size_t filling = options.rotation_bytes / std::max<std::size_t>(read, 1);
  return static_cast<int>(std::min(filling + 2, kMaxCopies));
}

std::vector<double> time_in_turn(runtime::Platform& platform, check::Trial& trial,
                                 const std::vector<Product>& products,
                                 const TimingOptions& options) {
  trial.make_copies(copies_to_rotate(trial, options));

  const auto capture = [&](const Product& product, int launches) {
    return platform.capture([&](runtime::Stream stream) {
      for (int i = 0; i < launches; ++i) product(trial.args(i % trial.copies()), stream);
    });
  };
  const auto first_lap = capture(products.at(0), trial.copies());
  first_lap->replay();
  const double laps = std::ceil(options.graph_seconds / std::max(first_lap->replay(), 1e-9));
  const int launches =
      trial.copies() * static_cast<int>(std::clamp(laps, 1.0, kMaxLaunches / trial.copies()));

  std::vector<std::unique_ptr<runtime::Graph>> graphs;
  graphs.reserve(products.size());
  for (const Product& product : products) graphs.push_back(capture(product, launches));
  for (const auto& graph : graphs) graph->replay();

  // Each round starts with another, as a GPU's clock depends on what ran just before.
  std::vector<std::vector<double>> samples(graphs.size());
  for (int round = 0; round < options.rounds; ++round) {
    for (std::size_t turn = 0; turn < graphs.size(); ++turn) {
      const std::size_t i = (turn + round) % graphs.size();
      samples[i].push_back(graphs[i]->replay() / launches);
    }
  }
  std::vector<double> medians(samples.size());
  std::transform(samples.begin(), samples.end(), medians.begin(), median);
  return medians;
}

double geometric_mean(const std::vector<double>& values) {
  double logarithms = 0;
  for (const double value : values) logarithms += std::log(value);
  return values.empty() ? 0 : std::exp(logarithms / static_cast<double>(values.size()));
}

}  // namespace ck_jit::tools

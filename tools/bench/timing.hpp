// Times products fairly: on operands that have left the caches, in graphs, and taking turns.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "src/ops/gemm/trial.hpp"
#include "tools/bench/peer.hpp"

namespace ck_jit::tools {

std::shared_ptr<void> device_memory(runtime::Platform& platform, std::size_t bytes);

struct TimingOptions {
  std::size_t rotation_bytes = 0;  // of the copies of the operands, together
  double graph_seconds = 2e-3;     // at least, so that starting a graph counts for nothing
  int rounds = 15;
};

/// The groups that have rows, whose B is read; 1 for a product without groups.
std::int64_t groups_in_use(const check::Trial& trial);
int copies_to_rotate(const check::Trial& trial, const TimingOptions& options);

/// The median seconds that each takes for one product. Every round replays each one's graph once.
std::vector<double> time_in_turn(runtime::Platform& platform, check::Trial& trial,
                                 const std::vector<Product>& products,
                                 const TimingOptions& options);

/// 0 for no values.
double geometric_mean(const std::vector<double>& values);

}  // namespace ck_jit::tools

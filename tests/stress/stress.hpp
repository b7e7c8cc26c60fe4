// The scenarios of ck-jit-stress. Each gives its figures, and counts what went wrong.
#pragma once

#include <cstdint>
#include <random>

#include "tests/rig/rig.hpp"
#include "tools/cli/report.hpp"

namespace ck_jit::stress {

struct Settings {
  int seed = 1;
  int processes = 32, threads = 4, kernels = 20;
  int rounds = 1000;
  int entries = 100000;
  bool always_compile = false;
};

struct Outcome {
  tools::Record figures;
  std::int64_t faults = 0;
};

Outcome herd(const Settings& settings);
Outcome kill_writers(const Settings& settings);
Outcome damage(const Settings& settings);
Outcome scale(const Settings& settings);

/// From 0 to below `end`.
inline int below(std::mt19937& random, std::size_t end) { return static_cast<int>(random() % end); }

}  // namespace ck_jit::stress

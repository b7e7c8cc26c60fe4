// Replaces the cost model's choice by measurement. An ordinary call never comes here.
#pragma once

#include <ck_jit/ck_jit.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "src/check/reference.hpp"
#include "src/run/engine.hpp"

namespace ck_jit::runtime {

struct TunedBucket {
  struct Timed {
    std::string variant;
    double seconds = 0;  // of one launch
  };

  std::vector<std::int64_t> sizes;  // that were timed
  std::vector<Timed> candidates;    // those that were right, the model's choice first
  std::size_t winner = 0;
  bool stored = false;  // else it lasts only as long as the context
};

/// Tunes each bucket of the problem's ranges on the current device. Once the budget is spent it
/// finishes the candidate at hand, so later buckets may be left out. A stored winner always takes
/// part.
std::vector<TunedBucket> tune(Engine& engine, const codegen::Problem& problem,
                              const check::Reference& reference, double budget_seconds);

ck_jit_tuning totals_of(const std::vector<TunedBucket>& buckets);

}  // namespace ck_jit::runtime

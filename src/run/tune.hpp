// Replaces the cost model's choice by measurement. An ordinary call never comes here.
#pragma once

#include <ck_jit/ck_jit.h>
#include <ck_jit/types.hpp>

#include <cstddef>
#include <string>
#include <vector>

#include "codegen/gemm/kernel.hpp"
#include "src/run/engine.hpp"

namespace ck_jit::runtime {

struct TunedBucket {
  struct Candidate {
    std::string tile;
    double seconds = 0;  // of one launch
  };

  codegen::Sizes sizes;               // that were timed, as the problem orients them
  std::vector<Candidate> candidates;  // those that were right, the model's choice first
  std::size_t winner = 0;
  bool stored = false;  // else it lasts only as long as the context
};

/// Tunes each bucket of the problem's ranges on the current device. Once the budget is spent it
/// finishes the candidate at hand, so later buckets may be left out. A stored winner always takes
/// part.
std::vector<TunedBucket> tune(Engine& engine, const GemmProblem& problem, double budget_seconds);

ck_jit_tuning totals_of(const std::vector<TunedBucket>& buckets);

}  // namespace ck_jit::runtime

// Runs problems as a program's calls would, on random operands, and checks them against float64.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/run/call.hpp"
#include "tools/cli/report.hpp"
#include "tools/lists/problem_list.hpp"

namespace ck_jit::tools {

/// Every operation, type, layout and feature.
std::vector<ListedProblem> standard_suite();

struct Outcome {
  std::int64_t launches = 0, checked = 0;
  double worst = 0;
  std::string fault;
};

/// `quick` leaves out misaligned pointers, beta and hard values.
Outcome verify(runtime::Engine& engine, const codegen::Problem& problem, std::int64_t seed,
               bool quick);

Record outcome_row(const ListedProblem& listed, const Outcome& outcome);

}  // namespace ck_jit::tools

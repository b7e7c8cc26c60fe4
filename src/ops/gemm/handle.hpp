#pragma once

#include <vector>

#include "src/run/handles.hpp"

struct ck_jit_gemm_problem : ck_jit::GemmProblem {
  std::vector<ck_jit::OperandType> spare;  // keeps the names' memory across a reset
};

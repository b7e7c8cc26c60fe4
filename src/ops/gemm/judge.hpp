// Compares a trial's outputs with the reference.
#pragma once

#include <map>

#include "src/ops/gemm/operands.hpp"
#include "src/ops/gemm/reference.hpp"
#include "src/ops/gemm/trial.hpp"

namespace ck_jit::check {

/// `outputs` holds the host's copy of D and of each saved matrix, which this spoils.
Verdict judge(const Operands& operands, const std::map<const Tensor*, Image>& outputs,
              const Leeway& leeway);

}  // namespace ck_jit::check

// Every operand of a trial, as the host describes it.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>
#include <vector>

#include "codegen/common/expression.hpp"
#include "src/check/tensor.hpp"
#include "src/ops/gemm/trial.hpp"

namespace ck_jit::check {

struct Operands {
  Operands(const GemmProblem& problem, const TrialOptions& options);

  /// The values that beta multiplies.
  const Tensor& addend() const { return options.c_is_d ? d : c; }

  TrialOptions options;
  GemmProblem launched;
  codegen::Expression epilogue;
  std::vector<std::int32_t> group_offsets;  // {0, m} for a product without groups

  Tensor a, b, c, d;
  Tensor a_scale, b_scale, b_zero;
  std::vector<Tensor> named;  // one for each of epilogue.operands
};

}  // namespace ck_jit::check

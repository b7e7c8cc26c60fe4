// A trial of one product in GEMM's own types, for the tests of its kernels.
#pragma once

#include <memory>

#include "src/check/trial.hpp"
#include "src/ops/gemm/operands.hpp"

namespace ck_jit::check {

class GemmTrial : public Trial {
 public:
  GemmTrial(runtime::Platform& platform, const GemmProblem& problem,
            const GemmTrialOptions& options = {})
      : Trial(platform, std::make_shared<GemmOperands>(problem, options),
              {options.budget, options.seed}) {}

  /// Leaves unset whatever the options left to the problem.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the same launch, typed
  const GemmArgs& args(int copy = 0) const { return gemm_args(Trial::args(copy)); }
  const GemmProblem& launched() const { return gemm().launched; }
  const std::vector<std::int32_t>& group_offsets() const { return gemm().group_offsets; }

 private:
  const GemmOperands& gemm() const { return static_cast<const GemmOperands&>(operands()); }
};

}  // namespace ck_jit::check

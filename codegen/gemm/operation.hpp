// GEMM as one operation among others.
#pragma once

#include "codegen/common/operation.hpp"
#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// Its launch struct is ck_jit_gemm_args, and a Call's params are GemmParams.
const Operation& gemm_operation();

/// Refers to a caller's problem, which may be unresolved. Making one costs nothing.
class Gemm : public Problem {
 public:
  explicit Gemm(const GemmProblem& problem) : problem_(problem) {}

  const GemmProblem& get() const { return problem_; }

  const Operation& operation() const override { return gemm_operation(); }
  std::uint64_t family_hash() const override;
  std::uint64_t launch_hash(const void* args) const override;
  Fields fields() const override;
  FamilyPtr family(const Target& target, Card card) const override;
  Work work() const override;
  ProblemPtr clone() const override;
  ProblemPtr as_launched(const void* args) const override;
  ProblemPtr at_largest() const override;
  ProblemPtr with_dynamic_sizes() const override;
  std::string kernel_set() const override;

 private:
  const GemmProblem& problem_;
};

/// Owns the problem.
ProblemPtr make_gemm(GemmProblem problem);
KernelPtr make_kernel(GemmKernel kernel);

/// Each is null for another operation's.
const GemmProblem* as_gemm(const Problem& problem);
const GemmKernel* as_gemm(const Kernel& kernel);

}  // namespace ck_jit::codegen

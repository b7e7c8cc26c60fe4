// A row operation's problem, as the runtime sees it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codegen/common/description.hpp"
#include "codegen/rows/operations.hpp"

namespace ck_jit::codegen::rows {

class RowProblem : public Problem {
 public:
  /// Borrows the description's text, and so allocates nothing.
  explicit RowProblem(const ck_jit_rows_problem& description);
  /// Copies that text.
  static std::shared_ptr<const RowProblem> owning(const ck_jit_rows_problem& description);

  const ck_jit_rows_problem& description() const { return description_; }
  /// Whether the two differ only in what a launch may change.
  bool shares_kernels_with(const RowProblem& other) const;
  ProblemPtr with_sizes(std::int64_t m, std::int64_t n) const;

  const Operation& operation() const override { return operation_of(description_.op); }
  std::uint64_t family_hash() const override;
  std::uint64_t launch_hash(const void* args) const override;
  Fields fields() const override;
  FamilyPtr family(const Target& target, Card card) const override;
  Work work() const override;
  ProblemPtr clone() const override { return owning(description_); }
  ProblemPtr as_launched(const void* args) const override;
  ProblemPtr at_largest() const override;
  ProblemPtr with_dynamic_sizes() const override;

 private:
  ck_jit_rows_problem description_;
  std::shared_ptr<const OwnedText> text_;
};

/// Of a problem whose operation is one of these.
inline const ck_jit_rows_problem& description_of(const Problem& problem) {
  return static_cast<const RowProblem&>(problem).description();
}

}  // namespace ck_jit::codegen::rows

// An attention problem, as the runtime sees it.
#pragma once

#include <memory>

#include "codegen/attention/signature.hpp"

namespace ck_jit::codegen::attention {

class AttentionProblem : public Problem {
 public:
  /// Borrows the description's text, and so allocates nothing.
  explicit AttentionProblem(const Description& description);
  /// Copies that text.
  static std::shared_ptr<const AttentionProblem> owning(const Description& description);

  const Description& description() const { return description_; }
  bool shares_kernels_with(const AttentionProblem& other) const;

  const Operation& operation() const override { return operation_of(description_.op); }
  std::uint64_t family_hash() const override;
  std::uint64_t launch_hash(const void* args) const override;
  Fields fields() const override;
  FamilyPtr family(const Target& target, Card card) const override;
  Work work() const override;
  ProblemPtr clone() const override { return owning(description_); }
  ProblemPtr as_launched(const void* args) const override;
  ProblemPtr at_largest() const override;

 private:
  Description launched(const void* args) const;

  Description description_;
  std::shared_ptr<const OwnedText> text_;
};

/// Of a problem whose operation is one of these.
inline const Description& description_of(const Problem& problem) {
  return static_cast<const AttentionProblem&>(problem).description();
}

}  // namespace ck_jit::codegen::attention

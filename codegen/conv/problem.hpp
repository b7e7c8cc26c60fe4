// A convolution, as the runtime sees it.
#pragma once

#include <memory>

#include "codegen/common/description.hpp"
#include "codegen/conv/layer.hpp"
#include "codegen/conv/operations.hpp"

namespace ck_jit::codegen::conv {

class ConvProblem : public Problem {
 public:
  /// Borrows the description's text, and so allocates nothing.
  explicit ConvProblem(const Description& description);
  /// Copies that text.
  static std::shared_ptr<const ConvProblem> owning(const Description& description);

  const Description& description() const { return description_; }
  bool shares_kernels_with(const ConvProblem& other) const;

  const Operation& operation() const override { return operation_of(description_.op); }
  std::uint64_t family_hash() const override;
  Fields fields() const override;
  FamilyPtr family(const Target& target, Card card) const override;
  Work work() const override;
  ProblemPtr clone() const override { return owning(description_); }
  ProblemPtr as_launched(const void* args) const override;
  ProblemPtr at_largest() const override;
  std::string kernel_set() const override { return layer_of(description_).name(); }

 private:
  Description description_;
  std::shared_ptr<const OwnedText> text_;
};

/// Of a problem whose operation is one of these.
inline const Description& description_of(const Problem& problem) {
  return static_cast<const ConvProblem&>(problem).description();
}

}  // namespace ck_jit::codegen::conv

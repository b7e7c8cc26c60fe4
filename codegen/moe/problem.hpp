// A layer of experts or its routing, as the runtime sees it.
#pragma once

#include <ck_jit/moe.h>

#include <memory>
#include <string>

#include "codegen/common/description.hpp"
#include "codegen/common/operation.hpp"

namespace ck_jit::codegen::moe {

using Description = ck_jit_moe_problem;

const Operation& operation_of(ck_jit_moe_op op);
bool is_moe(const Operation& operation);
const Vocabulary& activation_vocabulary();

class MoeProblem : public Problem {
 public:
  /// Borrows the description's text, and so allocates nothing.
  explicit MoeProblem(const Description& description);
  /// Copies that text.
  static std::shared_ptr<const MoeProblem> owning(const Description& description);

  const Description& description() const { return description_; }
  bool shares_kernels_with(const MoeProblem& other) const;
  ProblemPtr with_tokens(std::int64_t m) const;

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
  Description description_;
  std::shared_ptr<const std::string> activation_;
};

/// Of a problem whose operation is one of these.
inline const Description& description_of(const Problem& problem) {
  return static_cast<const MoeProblem&>(problem).description();
}

/// Throws an Error that names the field which is wrong.
void check(const Description& p);

/// A launch's own count of tokens.
std::int64_t tokens_of(const Description& p, const ck_jit_moe_args& args);

}  // namespace ck_jit::codegen::moe

// Runs attention on a device: simulated ones, or the GPU that CK_JIT_TEST_DEVICE names.
#pragma once

#include <ck_jit/attention.hpp>

#include <string>

#include "codegen/attention/problem.hpp"
#include "src/check/trial.hpp"
#include "src/ops/attention/operands.hpp"
#include "src/ops/operations.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {

/// Of the forward pass, unless it starts with its `op`.
inline codegen::ProblemPtr parse_attention(const std::string& text) {
  return ops::parse_problem(
      codegen::split_fields(text.rfind("op=", 0) == 0 ? text : "op=attention; " + text));
}

inline bool runs_all() { return !runtime::environment("CK_JIT_TEST_ALL").empty(); }

class AttentionOnDevice : public OnDevice {
 protected:
  /// Ragged sequences with NaN in their unused slots, sinks, and strides that all differ.
  static check::AttentionTrialOptions hard(std::int64_t q_len = unset,
                                           std::int64_t kv_len = unset) {
    return {q_len, kv_len, 0, true, false, true, true};
  }

  testing::AssertionResult is_right(const std::string& text,
                                    const check::AttentionTrialOptions& options = hard()) {
    const codegen::ProblemPtr problem = parse_attention(text);
    const check::Trial trial(
        rig.platform(), std::make_shared<check::AttentionOperands>(*problem, options), {1 << 24});
    detail::check(
        ck_jit_attention(rig.context().get(), &codegen::attention::description_of(*problem),
                         static_cast<const ck_jit_attention_args*>(trial.args()), nullptr));
    const check::Verdict verdict = trial.check();
    if (verdict.ok() && verdict.checked > 0) return testing::AssertionSuccess();
    const auto sizes = trial.operands().sizes();
    return testing::AssertionFailure() << text << "\nat " << sizes[1] << " x " << sizes[2] << ", "
                                       << trial.operands().remark() << "\n"
                                       << verdict.message;
  }
};

}  // namespace ck_jit::test

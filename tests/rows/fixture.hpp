// Runs row operations on a device: simulated ones, or the GPU that CK_JIT_TEST_DEVICE names.
#pragma once

#include <ck_jit/rows.hpp>

#include <map>
#include <string>

#include "codegen/rows/problem.hpp"
#include "src/check/trial.hpp"
#include "src/ops/operations.hpp"
#include "src/ops/rows/operands.hpp"
#include "src/platform/launcher.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {

inline codegen::ProblemPtr parse(const std::string& text) {
  return ops::parse_problem(codegen::split_fields(text));
}

/// Waves of 64 and of 32, and a processor that the table does not know.
inline auto row_devices() {
  return testing::ValuesIn(devices({"sim:gfx942", "sim:gfx1100", "sim:gfx936"}));
}

/// For what does not depend on the size of a wave.
inline auto one_device() { return testing::ValuesIn(devices({"sim:gfx1100"})); }

class RowsOnDevice : public OnDevice {
 protected:
  /// Through the public API, with the kernel that it chooses.
  testing::AssertionResult is_right(const std::string& text,
                                    const check::RowTrialOptions& options = {}) {
    const codegen::ProblemPtr problem = parse(text);
    const check::Trial trial = trial_of(*problem, options);
    run(*problem, trial);
    return verdict_on(trial, text);
  }

  /// With the problem's first kernel, as when there is no scratch memory to be had.
  testing::AssertionResult is_right_with_no_workspace(const std::string& text) {
    const codegen::ProblemPtr problem = parse(text);
    const check::Trial trial = trial_of(*problem, {});
    codegen::Call call;
    call.card = rig.target().leading_card();
    const codegen::FamilyPtr family = problem->family(rig.target(), call.card);
    family->bind(*problem, trial.args(), call);
    const codegen::KernelPtr kernel = family->kernels(call.bucket).front();
    if (kernel->workspace_bytes(call) == 0) return testing::AssertionFailure() << "it wants none";

    const runtime::Binary binary = runtime::Compiler().compile(rig.target(), kernel->source());
    const auto module = rig.platform().load(binary.code, binary.entries);
    runtime::StreamLauncher launcher(rig.platform(), *module, nullptr);
    kernel->launch(call, launcher);
    return verdict_on(trial, text);
  }

  check::Trial trial_of(const codegen::Problem& problem, const check::RowTrialOptions& options) {
    return {rig.platform(), std::make_shared<check::RowOperands>(problem, options), {1 << 20}};
  }

  void run(const codegen::Problem& problem, const check::Trial& trial) {
    detail::check(ck_jit_rows(rig.context().get(), &codegen::rows::description_of(problem),
                              static_cast<const ck_jit_rows_args*>(trial.args()), nullptr));
  }

  static testing::AssertionResult verdict_on(const check::Trial& trial, const std::string& text) {
    const check::Verdict verdict = trial.check();
    if (verdict.ok() && verdict.checked > 0) return testing::AssertionSuccess();
    const auto sizes = trial.operands().sizes();
    return testing::AssertionFailure() << text << "\nat " << sizes[0] << " x " << sizes[1] << ", "
                                       << trial.operands().remark() << "\n"
                                       << verdict.message;
  }

  Buffer buffer(DType type, const std::vector<double>& values) {
    return {rig.platform(), type, values};
  }
  Buffer buffer(DType type, std::size_t count) {
    return buffer(type, std::vector<double>(count, -1));
  }
};

}  // namespace ck_jit::test

// Runs convolutions on a device: simulated ones, or the GPU that CK_JIT_TEST_DEVICE names.
#pragma once

#include <ck_jit/conv.hpp>
#include <iostream>
#include <string>

#include "codegen/conv/arguments.hpp"
#include "codegen/conv/problem.hpp"
#include "src/check/trial.hpp"
#include "src/ops/conv/operands.hpp"
#include "src/ops/operations.hpp"
#include "src/platform/launcher.hpp"
#include "src/run/select.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {

/// Of the forward pass, unless it starts with its `op`.
inline codegen::ProblemPtr parse_conv(const std::string& text) {
  return ops::parse_problem(
      codegen::split_fields(text.rfind("op=", 0) == 0 ? text : "op=conv; " + text));
}

inline bool runs_all() { return !runtime::environment("CK_JIT_TEST_ALL").empty(); }

inline constexpr const char* kPasses[] = {"op=conv; ", "op=conv_input_grad; ",
                                          "op=conv_weight_grad; "};
inline constexpr const char* kLayouts[] = {"; channels_last=false", "; channels_last=true"};

/// A packed launch of the problem's own sizes, with no memory behind it.
inline codegen::Call packed_call(const codegen::Problem& problem, const codegen::Target& target) {
  const auto& p = codegen::conv::description_of(problem);
  const codegen::conv::Layer layer = codegen::conv::layer_of(p);
  codegen::Call call;
  call.card = target.leading_card();
  call.make<codegen::conv::Bound>() = packed_launch(layer, layer.extent(p.batch, p.size));
  return call;
}

/// The one that such a launch gets.
inline codegen::KernelPtr kernel_for(const codegen::Target& target, const std::string& text) {
  const codegen::ProblemPtr problem = parse_conv(text);
  return runtime::untuned_kernel(*problem->family(target, target.leading_card()),
                                 packed_call(*problem, target));
}

class ConvOnDevice : public OnDevice {
 protected:
  /// With the kernel that the launch gets. Only that one is compiled.
  testing::AssertionResult is_right(const std::string& text,
                                    const check::ConvTrialOptions& options = {}) {
    return is_right(text, options, [](const codegen::Family& family, const codegen::Call& call) {
      return runtime::untuned_kernel(family, call);
    });
  }

  /// With the best candidate whose variant has each of these parts.
  testing::AssertionResult is_right_with(const std::vector<std::string>& parts,
                                         const std::string& text,
                                         const check::ConvTrialOptions& options = {}) {
    return is_right(text, options, [&](const codegen::Family& family, const codegen::Call& call) {
      for (const codegen::KernelPtr& kernel : family.candidates(call.bucket)) {
        const auto has = [&](const std::string& x) {
          return kernel->variant().find(x) != std::string::npos;
        };
        if (std::all_of(parts.begin(), parts.end(), has) && kernel->accepts(call)) return kernel;
      }
      return codegen::KernelPtr();
    });
  }

  template <class Choose>
  testing::AssertionResult is_right(const std::string& text, const check::ConvTrialOptions& options,
                                    Choose choose) {
    const codegen::ProblemPtr problem = parse_conv(text);
    runtime::Platform& platform = rig.platform();
    const check::Trial trial(platform, std::make_shared<check::ConvOperands>(*problem, options),
                             {1 << 26});
    const codegen::FamilyPtr family =
        problem->family(rig.target(), platform.describe(platform.current_device()).card());
    codegen::Call call;
    if (!family->bind(*problem, trial.args(), call))
      return testing::AssertionFailure() << text << " is empty";
    family->check_overlap(call);
    const codegen::KernelPtr kernel = choose(*family, call);
    if (!kernel) return testing::AssertionFailure() << text << " has no such kernel";
    // A bad address ends the process.
    std::cerr << text << ": " << kernel->variant() << "\n";

    const runtime::Binary binary = compiler.compile(rig.target(), kernel->source());
    const auto module = platform.load(binary.code, binary.entries);
    const std::size_t bytes = kernel->workspace_bytes(call);
    EXPECT_LE(bytes, family->workspace_bound(*problem, call.bucket, *kernel)) << kernel->name();
    const auto workspace = check::device_memory(platform, bytes);
    call.workspace = workspace.get();
    runtime::StreamLauncher launcher(platform, *module, nullptr);
    kernel->launch(call, launcher);

    const check::Verdict verdict = trial.check();
    if (verdict.ok() && verdict.checked > 0) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << text << "\n"
           << kernel->variant() << ", " << trial.operands().remark() << "\n"
           << verdict.message;
  }

  runtime::Compiler compiler;
};

}  // namespace ck_jit::test

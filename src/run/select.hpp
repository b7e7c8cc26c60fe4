// Which kernel runs a call. Calls, plans and the tools all ask here.
#pragma once

#include "codegen/common/operation.hpp"

namespace ck_jit::runtime {

/// One of a bucket's kernels.
struct Choice {
  codegen::KernelPtr kernel;
  bool tuned = false;  // was measured, and so needs no estimate
};

/// The fastest of these Choices that accepts the call, or null if it is the generic kernel's.
/// Allocates nothing.
template <class Choices>
auto select(const codegen::Family& family, Choices& choices, const codegen::Call& call) {
  decltype(&*choices.begin()) best = nullptr;
  double least = 0;  // not estimated until it has a rival
  for (auto& choice : choices) {
    if (best != nullptr) {
      if (least == 0) least = best->kernel->seconds(call);
      const double seconds = choice.kernel->seconds(call);
      if (seconds < least && choice.kernel->accepts(call)) best = &choice, least = seconds;
    } else if (choice.kernel->accepts(call)) {
      best = &choice;
      if (choice.tuned) break;
    }
  }
  return best != nullptr && family.prefers_generic(*best->kernel, call) ? nullptr : best;
}

/// The kernel that the call gets where nothing is tuned.
inline codegen::KernelPtr untuned_kernel(const codegen::Family& family, const codegen::Call& call) {
  std::vector<Choice> choices;
  for (codegen::KernelPtr& kernel : family.kernels(call.bucket))
    choices.push_back({std::move(kernel)});
  const Choice* selected = select(family, choices, call);
  return selected != nullptr ? selected->kernel : family.generic();
}

}  // namespace ck_jit::runtime

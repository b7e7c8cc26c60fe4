// Kernels that run past the cache and the chooser, to be checked and timed.
#pragma once

#include <string>
#include <vector>

#include "codegen/common/operation.hpp"
#include "src/check/timing.hpp"
#include "src/service/kernel_service.hpp"

namespace ck_jit::check {

struct Candidate {
  codegen::KernelPtr kernel;
  runtime::Binary binary = {};
  std::string failure = {};  // its compile error, or wrong result
  double seconds = 0;        // of one launch
};

/// On `threads` at once, and all done before anything is timed. Source that does not compile is
/// that candidate's failure.
void compile_all(const std::vector<Candidate*>& candidates, runtime::KernelService& service,
                 int threads);

/// One function for each, which must accept the trial's launches. They share one workspace, and
/// keep their modules loaded. `family` and `problem` must outlive them.
std::vector<LaunchFunction> load_all(const std::vector<Candidate*>& candidates, const Trial& trial,
                                     const codegen::Family& family,
                                     const codegen::Problem& problem);

}  // namespace ck_jit::check

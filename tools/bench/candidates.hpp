// Runs kernels that the chooser did not pick, to hold its cost model against the device.
#pragma once

#include <vector>

#include "codegen/gemm/family.hpp"
#include "src/compiler/compiler.hpp"
#include "tools/bench/peer.hpp"

namespace ck_jit::tools {

struct Candidate {
  codegen::GemmKernel kernel;
  double estimate = 0;  // the model's seconds
  Product product;
};

/// The first `count` of the kernels that take this launch, compiled on every core. `family` and
/// `problem` must outlive them.
std::vector<Candidate> load_candidates(runtime::Platform& platform, runtime::Compiler& compiler,
                                       const codegen::GemmFamily& family,
                                       const GemmProblem& problem, const GemmArgs& args, int count);

}  // namespace ck_jit::tools

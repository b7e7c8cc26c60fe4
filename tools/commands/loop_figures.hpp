// How tight a kernel's main loop is, as far as that shows with no GPU.
#pragma once

#include <cstdint>
#include <string_view>

#include "codegen/gemm/kernel.hpp"
#include "src/compiler/compiler.hpp"
#include "src/platform/sim/traffic.hpp"
#include "tools/cli/report.hpp"

namespace ck_jit::tools {

struct LoopCount {
  int matrix = 0;  // MFMA or WMMA instructions
  int other = 0;
  double mflop = 0;  // of one wave, in one turn
};

/// Counts the loop with the most matrix instructions, the innermost if several hold them.
LoopCount count_main_loop(std::string_view disassembly);

/// Runs the first workgroup of an AMD kernel on sim, at the problem's own sizes.
runtime::sim::Traffic simulate_traffic(const codegen::GemmKernel& kernel,
                                       const GemmProblem& problem, runtime::Compiler& compiler);

Record loop_figures(const LoopCount& count);
Record traffic_figures(const runtime::sim::Traffic& traffic);

}  // namespace ck_jit::tools

// How tight a kernel's main loop is, as far as that shows with no GPU.
#pragma once

#include <cstdint>
#include <string_view>

#include "codegen/common/operation.hpp"
#include "src/compiler/compiler.hpp"
#include "src/platform/sim/traffic.hpp"
#include "tools/cli/report.hpp"

namespace ck_jit::tools {

struct LoopCount {
  int matrix = 0;  // MFMA or WMMA instructions
  int other = 0;
  double mflop = 0;  // of one wave, in one turn
  int loads = 0, lds_reads = 0, lds_writes = 0, barriers = 0;
  int vector_run = 0;  // the most VALU instructions between two matrix instructions
  // These two count matrix instructions.
  int load_gap = 0;      // the most between two loads
  int least_flight = 0;  // the fewest between a load and the wait for it
};

/// Counts the loop with the most matrix instructions, the innermost if several hold them.
LoopCount count_main_loop(std::string_view disassembly);

/// Runs the first workgroup of one of the problem's AMD kernels on sim, at its usual sizes.
runtime::sim::Traffic simulate_traffic(const codegen::Kernel& kernel,
                                       const codegen::Problem& problem, codegen::Card card,
                                       runtime::Compiler& compiler);

Record loop_figures(const LoopCount& count);
Record traffic_figures(const runtime::sim::Traffic& traffic);

}  // namespace ck_jit::tools

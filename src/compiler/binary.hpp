#pragma once

#include <string>
#include <vector>

namespace ck_jit::runtime {

/// What one kernel function uses. All are 0 on sim.
struct Resources {
  int vector_registers = 0;  // of one lane, accumulators included
  int accumulator_registers = 0;
  int scalar_registers = 0;
  int lds_bytes = 0;  // static
  int scratch_bytes = 0;
  int spills = 0;  // vector registers that went to scratch
};

/// A compiled Source. Platform::load(code, entries) loads it.
struct Binary {
  std::string code;  // a code object, a cubin, or sim's shared object
  std::vector<std::string> entries;
  std::vector<Resources> resources;  // of each entry
  std::string variant;               // of a tuned kernel: what the operation needs to launch it
};

}  // namespace ck_jit::runtime

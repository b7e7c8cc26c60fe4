// RDNA 4's hazard: once a vector instruction has read a pair of SGPRs, a later write to either can
// go unseen by the next reader, unless an s_wait_alu stands between them.
#pragma once

#include <vector>

#include "tools/helper/assembly.hpp"

namespace ck_jit::helper {

/// The fields of s_wait_alu's operand. It waits for each one whose bits are all 0.
enum AluWait : unsigned {
  kScalarWrites = 0x0001,     // sa_sdst
  kVectorVccWrites = 0x0002,  // va_vcc
  kVectorWrites = 0x0e00,     // va_sdst
};

/// For each instruction, the fields that it must wait for and does not; 0 if none.
/// Throws Status::compile_failed if it cannot follow the code.
std::vector<unsigned> missing_alu_waits(const std::vector<Instruction>& code);

}  // namespace ck_jit::helper

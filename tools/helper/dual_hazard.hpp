// On gfx1250, a WMMA or a transcendental instruction runs on beside the vector instructions after
// it, which must leave its registers alone. LLVM 22 sees to that, but overlooks the results of
// dual-issue instructions.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "tools/helper/assembly.hpp"

namespace ck_jit::helper {

/// How many v_nop must be put before an instruction, by its index.
std::map<std::size_t, int> missing_vector_nops(const std::vector<Instruction>& code);

}  // namespace ck_jit::helper

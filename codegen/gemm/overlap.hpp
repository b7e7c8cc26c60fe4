// Which operands of a launch may share memory.
#pragma once

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// Refuses a launch whose outputs share a byte with each other or with an input, except that C and
/// the epilogue's matrices may be exactly an output. If `transposed`, A and B have changed places.
void check_overlap(const Signature& signature, const GemmParams& call, bool transposed);

}  // namespace ck_jit::codegen

// From a caller's launch arguments to a kernel's, with every check that needs no device.
#pragma once

#include <ck_jit/types.hpp>

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// `signature` is the problem's, not transposed. False if D is empty. Allocates only to throw.
bool bind_arguments(const Signature& signature, const GemmProblem& problem,
                    const ck_jit_gemm_args& args, GemmParams& call);

}  // namespace ck_jit::codegen

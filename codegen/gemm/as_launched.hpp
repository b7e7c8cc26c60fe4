// A problem with one launch's own shape filled in: what a record, a log or an error should say.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>

namespace ck_jit::codegen {

/// Resolved. The launch has been checked.
GemmProblem as_launched(const GemmProblem& problem, const ck_jit_gemm_args& args);

/// Differs, but for chance, between launches whose as_launched() have different kernels. `family`
/// stands for all that is compiled in. Allocates nothing.
std::uint64_t launch_hash(const void* family, const GemmProblem& problem,
                          const ck_jit_gemm_args& args);

}  // namespace ck_jit::codegen

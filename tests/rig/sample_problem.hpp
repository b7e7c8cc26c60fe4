#pragma once

#include <ck_jit/types.hpp>

namespace ck_jit::rig {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

/// f16, packed. Each `n` has kernels of its own.
inline GemmProblem small_problem(std::int64_t n = 64) {
  GemmProblem problem;
  problem.m = 16, problem.n = n, problem.k = 64;
  problem.a.dtype = DType::f16;
  return problem;
}

/// So long and thin that k is split, through a workspace.
inline GemmProblem split_problem() {
  GemmProblem problem = small_problem(128);
  problem.k = 65536;
  return problem;
}

/// For the mock HIP, which reads no operand.
inline GemmArgs unread_operands() {
  GemmArgs args;
  args.a = reinterpret_cast<void*>(0x10000000), args.b = reinterpret_cast<void*>(0x20000000);
  args.d = reinterpret_cast<void*>(0x30000000);
  return args;
}

}  // namespace ck_jit::rig

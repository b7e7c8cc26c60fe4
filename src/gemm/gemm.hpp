// A product through a context: choosing its kernel, having it loaded, and running it.
#pragma once

#include <ck_jit/types.hpp>

#include "src/context.hpp"

namespace ck_jit::runtime {

void gemm(Context& context, const GemmProblem& problem, const ck_jit_gemm_args& args,
          Stream stream);
void prefetch(Context& context, const GemmProblem& problem);

// The steps that plans and tuning share with gemm(). `resolved` is the problem to warm, were the
// kernel missing.

/// On the current device.
Family& family_of(Context& context, const GemmProblem& problem);
/// The tuned kernel if there is one, else the model's choice.
Slot& choose(Context& context, Family& family, int cell);
/// Null if the kernel is missing, and on_miss says to make do with the generic one.
const Module* load_special(Context& context, Family& family, Slot& slot,
                           const GemmProblem& resolved);
const Module& load_generic(Context& context, Family& family, const GemmProblem& resolved);

}  // namespace ck_jit::runtime

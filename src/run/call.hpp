// A product through a context: choosing its kernel, having it loaded, and running it.
#pragma once

#include <ck_jit/types.hpp>

#include "src/run/engine.hpp"

namespace ck_jit::runtime {

void gemm(Engine& engine, const GemmProblem& problem, const ck_jit_gemm_args& args, Stream stream);
std::size_t workspace_size(Engine& engine, const GemmProblem& problem,
                           const ck_jit_gemm_args& args);
void prefetch(Engine& engine, const GemmProblem& problem);

// The steps that plans and tuning share with gemm(). `resolved` is the problem to warm, were the
// kernel missing.

/// On the current device.
Family& family_of(Engine& engine, const GemmProblem& problem);
/// The tuned kernel if there is one, else the model's choice.
Slot& choose(Engine& engine, Family& family, int bucket);
Kernel& code_of(Engine& engine, Family& family, Slot& slot, const GemmProblem& resolved);
/// Null if the kernel is missing, and on_miss says to make do with the generic one.
const Module* load_special(Engine& engine, Family& family, Slot& slot, const GemmProblem& resolved);
const Module& load_generic(Engine& engine, Family& family, const GemmProblem& resolved);

}  // namespace ck_jit::runtime

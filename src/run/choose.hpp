// From a problem to its family, its buckets' kernels and their code. Calls, plans and tuning share
// these steps. A `problem` beside a slot is the one to warm, were its kernel missing.
#pragma once

#include <set>
#include <string>

#include "src/run/engine.hpp"

namespace ck_jit::runtime {

/// On the current device. Null if the context has not met it.
Family* known_family(Engine& engine, const codegen::Problem& problem);
Family& family_of(Engine& engine, const codegen::Problem& problem);

/// The family's kernels for the bucket, with a tuned one in the first one's place. What another
/// release tuned is compiled anew, if on_miss allows.
Slots& choose(Engine& engine, Family& family, int bucket);

/// Null if the bucket has no such candidate, as another release may have stored.
codegen::KernelPtr candidate_with(const codegen::Family& family, int bucket,
                                  const std::string& variant);

Kernel& code_of(Engine& engine, Family& family, Slot& slot, const codegen::Problem& problem);
/// Whether a plan of the problem loads this one of its buckets' kernels.
bool is_planned(const Family& family, const Slot& slot, const codegen::Problem& problem);
/// Of the kernels that the problem's ranges need, those that are not loaded.
std::set<Kernel*> missing_code(Engine& engine, Family& family, const codegen::Problem& problem);
/// Null if the kernel is missing, and on_miss says to make do with the family's generic one.
const Module* load(Engine& engine, Family& family, Slot& slot, const codegen::Problem& problem);

}  // namespace ck_jit::runtime

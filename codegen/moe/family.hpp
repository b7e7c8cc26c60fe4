// A layer's few kernels: one for each band of tokens, which neighbours often share.
#pragma once

#include "codegen/moe/problem.hpp"

namespace ck_jit::codegen::moe {

int bucket_for(std::int64_t tokens);

FamilyPtr layer_family(std::shared_ptr<const MoeProblem> problem, const Target& target, Card card);

}  // namespace ck_jit::codegen::moe

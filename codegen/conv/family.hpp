// The convolutions that share kernels: one layer, at every batch and size.
#pragma once

#include "codegen/conv/problem.hpp"

namespace ck_jit::codegen::conv {

FamilyPtr make_family(std::shared_ptr<const ConvProblem> problem, const Target& target, Card card);

}  // namespace ck_jit::codegen::conv

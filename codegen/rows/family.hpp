// The row problems that share kernels.
#pragma once

#include <memory>

#include "codegen/rows/problem.hpp"

namespace ck_jit::codegen::rows {

/// `problem` owns its text. The kernels are the same for every card of a target.
FamilyPtr make_family(std::shared_ptr<const RowProblem> problem, const Target& target, Card card);

}  // namespace ck_jit::codegen::rows

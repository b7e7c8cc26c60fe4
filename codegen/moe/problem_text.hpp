// The fields of both operations.
#pragma once

#include "codegen/moe/problem.hpp"

namespace ck_jit::codegen::moe {

std::vector<FieldInfo> fields_of(ck_jit_moe_op op);
ProblemPtr parse_problem(ck_jit_moe_op op, const Fields& fields);
/// Checks the problem.
Fields write_problem(const Description& problem);

}  // namespace ck_jit::codegen::moe

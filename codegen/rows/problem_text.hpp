// A row operation's problem as fields of text.
#pragma once

#include <vector>

#include "codegen/rows/operations.hpp"

namespace ck_jit::codegen::rows {

std::vector<FieldInfo> fields_of(const Traits& traits);
ProblemPtr parse_problem(const Traits& traits, const Fields& fields);
/// Of a problem that has been checked.
Fields write_problem(const ck_jit_rows_problem& problem);

}  // namespace ck_jit::codegen::rows

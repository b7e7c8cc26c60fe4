// Attention's problems as named fields.
#pragma once

#include <vector>

#include "codegen/attention/signature.hpp"

namespace ck_jit::codegen::attention {

std::vector<FieldInfo> fields_of(ck_jit_attention_op op);
ProblemPtr parse_problem(ck_jit_attention_op op, const Fields& fields);
Fields write_problem(const Description& problem);

}  // namespace ck_jit::codegen::attention

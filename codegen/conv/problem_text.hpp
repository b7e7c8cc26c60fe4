// A convolution as fields of text.
#pragma once

#include "codegen/common/operation.hpp"
#include "codegen/conv/layer.hpp"

namespace ck_jit::codegen::conv {

std::vector<FieldInfo> fields_of(ck_jit_conv_op op);
ProblemPtr parse_problem(ck_jit_conv_op op, const Fields& fields);
/// Checks the problem.
Fields write_problem(const Description& problem);

}  // namespace ck_jit::codegen::conv

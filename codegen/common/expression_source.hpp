// A parsed expression as device code.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/common/expression.hpp"

namespace ck_jit::codegen {

/// Of one expression. The argument of a kernel has room for this many.
inline constexpr int kMaxExpressionOperands = 8;

/// The statements of a function that returns the expression's value. In its scope are
/// templates/tile/activations.hpp, the type `Real`, the operands' values `x[i]`, and a variable for
/// each of `inputs`. A gated expression's are its gate and its up.
std::string expression_body(const Expression& expression,
                            const std::vector<std::string_view>& inputs);

}  // namespace ck_jit::codegen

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
/// The same without the return. Node i's value is `v<i>`.
std::string value_statements(const Expression& expression,
                             const std::vector<std::string_view>& inputs);
/// Defines a constant by a pattern, in which {0}, {1} and {2} are the node's arguments.
std::string statement(std::string_view name, const Node& node, const std::string& pattern);

}  // namespace ck_jit::codegen

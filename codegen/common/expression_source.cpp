#include "codegen/common/expression_source.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"

namespace ck_jit::codegen {
namespace {

// {0}, {1} and {2} are the arguments.
std::string node_pattern(const Node& node, const std::vector<std::string_view>& inputs) {
  switch (node.op) {
    case Op::input: return std::string(inputs.at(node.input));
    case Op::gate: return std::string(inputs.at(0));
    case Op::up: return std::string(inputs.at(1));
    case Op::constant: return fmt::format("static_cast<Real>({:e})", node.value);
    case Op::operand: return fmt::format("x[{}]", node.operand);
    case Op::negate: return "-{0}";
    case Op::abs: return "math::abs({0})";
    case Op::relu: return "math::relu({0})";
    case Op::gelu: return "math::gelu({0})";
    case Op::gelu_tanh: return "math::gelu_tanh({0})";
    case Op::silu: return "math::silu({0})";
    case Op::sigmoid: return "math::sigmoid({0})";
    case Op::tanh: return "math::tanh({0})";
    case Op::exp: return "math::exp({0})";
    case Op::cast: return fmt::format("round_to<Type::{}>({{0}})", name_of(node.dtype));
    case Op::save: return fmt::format("x[{}] = {{0}}", node.operand);
    case Op::add: return "{0} + {1}";
    case Op::subtract: return "{0} - {1}";
    case Op::multiply: return "{0} * {1}";
    case Op::divide: return "{0} / {1}";
    case Op::min: return "math::min({0}, {1})";
    case Op::max: return "math::max({0}, {1})";
    case Op::less: return "{0} < {1}";
    case Op::less_equal: return "{0} <= {1}";
    case Op::equal: return "{0} == {1}";
    case Op::not_equal: return "{0} != {1}";
    case Op::select: return "{0} ? {1} : {2}";
    case Op::clamp: return "math::clamp({0}, {1}, {2})";
  }
  fail(Status::internal_error, "an expression has the unknown operation {}",
       static_cast<int>(node.op));
}

}  // namespace

std::string expression_body(const Expression& expression,
                            const std::vector<std::string_view>& inputs) {
  std::string body, result(inputs.at(0));
  for (std::size_t i = 0; i < expression.nodes.size(); ++i) {
    const Node& node = expression.nodes[i];
    const auto argument = [&](int which) { return fmt::format("v{}", node.arguments[which]); };
    result = fmt::format("v{}", i);
    body += fmt::format("  const auto {} = {};\n", result,
                        fmt::format(fmt::runtime(node_pattern(node, inputs)), argument(0),
                                    argument(1), argument(2)));
  }
  return fmt::format("{}  return {};\n", body, result);
}

}  // namespace ck_jit::codegen

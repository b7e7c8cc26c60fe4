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
    case Op::floor: return "math::floor({0})";
    case Op::logical_not: return "!{0}";
    case Op::logical_and: return "{0} && {1}";
    case Op::logical_or: return "{0} || {1}";
  }
  fail(Status::internal_error, "an expression has the unknown operation {}",
       static_cast<int>(node.op));
}

}  // namespace

std::string statement(std::string_view name, const Node& node, const std::string& pattern) {
  const auto argument = [&](int which) { return fmt::format("v{}", node.arguments[which]); };
  return fmt::format("  [[maybe_unused]] const auto {} = {};\n", name,
                     fmt::format(fmt::runtime(pattern), argument(0), argument(1), argument(2)));
}

std::string value_statements(const Expression& expression,
                             const std::vector<std::string_view>& inputs) {
  std::string text;
  for (std::size_t i = 0; i < expression.nodes.size(); ++i) {
    const Node& node = expression.nodes[i];
    text += statement(fmt::format("v{}", i), node, node_pattern(node, inputs));
  }
  return text;
}

std::string expression_body(const Expression& expression,
                            const std::vector<std::string_view>& inputs) {
  if (expression.nodes.empty()) return fmt::format("  return {};\n", inputs.at(0));
  return fmt::format("{}  return v{};\n", value_statements(expression, inputs),
                     expression.nodes.size() - 1);
}

}  // namespace ck_jit::codegen

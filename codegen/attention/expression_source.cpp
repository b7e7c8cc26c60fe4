#include "codegen/attention/expression_source.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "codegen/common/dtype.hpp"
#include "codegen/common/expression_source.hpp"
#include "templates/attention/params.hpp"

namespace ck_jit::codegen::attention {
namespace {

static_assert(device::attention::kMaxOperands == kMaxExpressionOperands);

std::vector<std::string_view> inputs() { return {"at.s", "at.b", "at.h", "at.i", "at.j"}; }

bool is_score(const Node& node) { return node.op == Op::input && node.input == 0; }

// A division takes ten instructions. By a constant it becomes a multiplication, which may differ in
// the last bit: so only where nothing turns that into a step.
Expression with_reciprocals(const Expression& score) {
  const auto is_step = [](const Node& x) {
    return x.op == Op::cast || (x.op >= Op::less && x.op != Op::clamp);
  };
  if (std::any_of(score.nodes.begin(), score.nodes.end(), is_step)) return score;
  Expression changed = score;
  changed.nodes.clear();
  std::vector<int> places;
  for (Node node : score.nodes) {
    for (int& argument : node.arguments) argument = argument < 0 ? argument : places[argument];
    if (node.op == Op::divide) {
      Node factor = changed.nodes[node.arguments[1]];
      factor.value = 1 / factor.value;
      if (factor.op == Op::constant && std::isnormal(static_cast<float>(factor.value))) {
        node.op = Op::multiply, node.arguments[1] = static_cast<int>(changed.nodes.size());
        changed.nodes.push_back(factor);
      }
    }
    places.push_back(static_cast<int>(changed.nodes.size()));
    changed.nodes.push_back(node);
  }
  return changed;
}

// In these patterns {0}, {1} and {2} are the arguments.

// `own` is the node's value, and `d` has its arguments' derivatives, which are empty for 0. Terms
// that are 0 are left out, as their other factor may be infinite.
std::string slope_pattern(Op op, const std::string& own, const std::array<std::string, 3>& d) {
  const auto term = [&](int i, const std::string& factor) {
    return d[i].empty() ? "" : fmt::format(" + {} * ({})", d[i], factor);
  };
  const auto value = [&](int i) { return d[i].empty() ? "0.0F" : d[i]; };
  switch (op) {
    case Op::negate: return term(0, "-1");
    case Op::abs: return term(0, "{0} > 0 ? 1.0F : {0} < 0 ? -1.0F : 0");
    case Op::relu: return fmt::format("{{0}} > 0 ? {} : 0", d[0]);
    case Op::gelu: return term(0, "gelu_slope({0})");
    case Op::gelu_tanh: return term(0, "gelu_tanh_slope({0})");
    case Op::silu: return term(0, "silu_slope({0})");
    case Op::sigmoid: return term(0, fmt::format("{0} * (1 - {0})", own));
    case Op::tanh: return term(0, fmt::format("1 - {0} * {0}", own));
    case Op::exp: return term(0, own);
    case Op::cast: return d[0];
    case Op::add: return term(0, "1") + term(1, "1");
    case Op::subtract: return term(0, "1") + term(1, "-1");
    case Op::multiply: return term(0, "{1}") + term(1, "{0}");
    case Op::divide: return term(0, "1 / {1}") + term(1, "-" + own + " / {1}");
    case Op::min:
    case Op::max: return fmt::format("{} == {{0}} ? {} : {}", own, value(0), value(1));
    case Op::select: return fmt::format("{{0}} ? {} : {}", value(1), value(2));
    case Op::clamp:
      return fmt::format("{0} == {{0}} ? {1} : {0} == {{2}} ? {3} : {2}", own, value(0), value(1),
                         value(2));
    default: return "";  // steps and conditions
  }
}

std::string slope_body(const Expression& score,
                       const std::function<bool(const Node&)>& is_variable) {
  std::string body = value_statements(score, inputs());
  std::vector<std::string> slopes;
  for (const Node& node : score.nodes) {
    std::array<std::string, 3> of_arguments;
    for (std::size_t i = 0; i < 3; ++i) {
      if (node.arguments[i] >= 0) of_arguments[i] = slopes[node.arguments[i]];
    }
    const std::string index = std::to_string(slopes.size());
    std::string pattern = is_variable(node) ? "1.0F" : "";
    if (of_arguments != std::array<std::string, 3>()) {
      pattern = slope_pattern(node.op, "v" + index, of_arguments);
    }
    slopes.push_back(pattern.empty() ? "" : "d" + index);
    if (!pattern.empty()) body += statement(slopes.back(), node, pattern);
  }
  const std::string last = slopes.empty() ? (is_variable(Node()) ? "1" : "") : slopes.back();
  return fmt::format("{}  return {};\n", body, last.empty() ? "0" : last);
}

std::string range_pattern(const Node& node) {
  switch (node.op) {
    case Op::input: return std::string(inputs().at(node.input));
    case Op::constant: return fmt::format("ranges::exactly(static_cast<Real>({:e}))", node.value);
    case Op::operand: return fmt::format("x[{}]", node.operand);
    case Op::negate:
    case Op::logical_not: return "ranges::negate({0})";
    case Op::abs: return "ranges::abs({0})";
    case Op::relu: return "ranges::relu({0})";
    case Op::floor: return "ranges::floor({0})";
    case Op::cast: return fmt::format("ranges::rounded<Type::{}>({{0}})", name_of(node.dtype));
    case Op::add: return "ranges::add({0}, {1})";
    case Op::subtract: return "ranges::subtract({0}, {1})";
    case Op::multiply: return "ranges::multiply({0}, {1})";
    case Op::divide: return "ranges::divide({0}, {1})";
    case Op::min: return "ranges::min({0}, {1})";
    case Op::max: return "ranges::max({0}, {1})";
    case Op::less: return "ranges::less({0}, {1})";
    case Op::less_equal: return "ranges::less_equal({0}, {1})";
    case Op::equal: return "ranges::equal({0}, {1})";
    case Op::not_equal: return "ranges::negate(ranges::equal({0}, {1}))";
    case Op::logical_and: return "ranges::both({0}, {1})";
    case Op::logical_or: return "ranges::either({0}, {1})";
    case Op::select: return "ranges::select({0}, {1}, {2})";
    case Op::clamp: return "ranges::clamp({0}, {1}, {2})";
    default: return "ranges::unknown()";  // approximations need not keep order
  }
}

std::string range_body(const Expression& mask) {
  std::string body;
  for (std::size_t i = 0; i < mask.nodes.size(); ++i) {
    body += statement(fmt::format("v{}", i), mask.nodes[i], range_pattern(mask.nodes[i]));
  }
  return fmt::format("{}  return v{};\n", body, mask.nodes.size() - 1);
}

std::string function(std::string_view head, std::string_view value, const std::string& body) {
  return fmt::format(
      "  static CK_DEVICE {}(const Leaves<{}>& at) {{\n  [[maybe_unused]] const auto& x = "
      "at.x;\n{}  }}\n",
      head, value, body);
}

}  // namespace

std::string expression_members(const Signature& s) {
  using device::attention::kKeyAxis, device::attention::kQueryAxis;
  const Expression& mask = s.mask;
  const Expression score = with_reciprocals(s.score);
  const bool has_mask = !mask.nodes.empty();
  const bool reads_score = std::any_of(mask.nodes.begin(), mask.nodes.end(), is_score);
  const bool has_table = std::any_of(mask.operands.begin(), mask.operands.end(), [](const auto& x) {
    return (~static_cast<unsigned>(x.indexing) & (kQueryAxis | kKeyAxis)) == 0;
  });
  std::string kinds;
  for (const ExpressionOperand& x : s.operands) {
    kinds += fmt::format("{{Type::{}, {}}}, ", name_of(x.dtype), static_cast<int>(x.indexing));
  }
  std::string text =
      fmt::format(R"(  using Real = float;
  static constexpr bool kHasScore = {}, kHasGradient = {};
  static constexpr bool kHasMask = {}, kMaskReadsScore = {}, kMaskHasTable = {};
  static constexpr int kOperandCount = {}, kMaskOperands = {};
  static constexpr OperandKind kOperands[] = {{{}{{}}}};
)",
                  !s.score.nodes.empty(), s.gradient_of >= 0, has_mask, reads_score,
                  has_table && !reads_score, s.operands.size(), mask.operands.size(), kinds);
  text += function("float score", "float", expression_body(score, inputs()));
  text += function("bool mask", "float",
                   has_mask ? expression_body(mask, inputs()) : "  return true;\n");
  if (has_mask) text += function("ranges::Truth mask_range", "ranges::Range", range_body(mask));
  if (!s.is_backward()) return text;
  const auto is_operand = [&](const Node& x) {
    return x.op == Op::operand && x.operand == s.gradient_of;
  };
  return text + function("float slope", "float", slope_body(score, is_score)) +
         function("float operand_slope", "float", slope_body(score, is_operand));
}

}  // namespace ck_jit::codegen::attention

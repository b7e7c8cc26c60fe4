#include "codegen/common/expression.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <initializer_list>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/common/expression_source.hpp"

namespace ck_jit::codegen {
namespace {

struct Function {
  std::string_view name;
  Op op;
  int arity;
};

constexpr Function kFunctions[] = {
    {"abs", Op::abs, 1},     {"relu", Op::relu, 1},
    {"gelu", Op::gelu, 1},   {"gelu_tanh", Op::gelu_tanh, 1},
    {"silu", Op::silu, 1},   {"sigmoid", Op::sigmoid, 1},
    {"tanh", Op::tanh, 1},   {"exp", Op::exp, 1},
    {"min", Op::min, 2},     {"max", Op::max, 2},
    {"clamp", Op::clamp, 3}, {"select", Op::select, 3},
    {"floor", Op::floor, 1},
};

bool is_offered(const Function& function, const Vocabulary& vocabulary) {
  return function.op != Op::floor || vocabulary.has_logic;
}

const Function* find_function(std::string_view name, const Vocabulary& vocabulary) {
  for (const Function& function : kFunctions) {
    if (function.name == name && is_offered(function, vocabulary)) return &function;
  }
  return nullptr;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

// -1 if it is not there.
int place_of(std::string_view name, const std::vector<std::string_view>& names) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

bool is_gated_name(std::string_view name) {
  return name == "gate" || name == "up" || name == "swiglu" || name == "geglu";
}

bool is_reserved(std::string_view name, const Vocabulary& vocabulary) {
  return place_of(name, vocabulary.inputs) >= 0 || place_of(name, vocabulary.axes) >= 0 ||
         (vocabulary.has_gate && is_gated_name(name)) || name == "save" ||
         find_function(name, vocabulary) != nullptr || dtype_named(name).has_value();
}

enum class Use { input, output, amax };  // of an operand

//   choice     = any ["?" choice ":" choice]
//   any        = all {"||" all}
//   all        = comparison {"&&" comparison}
//   comparison = sum [("<" | "<=" | ">" | ">=" | "==" | "!=") sum]
//   sum        = product {("+" | "-") product}
//   product    = factor {("*" | "/") factor}
//   factor     = ("-" | "!") factor | number | "(" choice ")" | name "(" arguments ")"
//              | name [indices]
class Parser {
 public:
  Parser(std::string_view text, const Vocabulary& vocabulary)
      : text_(text), vocabulary_(vocabulary) {}

  Expression parse(Result wanted) {
    if (peek() == kEnd) return {};
    const Value value = choice();
    if (wanted == Result::number) expect_number(value);
    if (peek() != kEnd) error(at_, "expected an operator or the end");
    if (wanted == Result::condition) as_condition(value);
    const Node& last = result_.nodes.back();
    if (last.op == Op::input && last.input == 0) result_.nodes.clear();
    return result_;
  }

 private:
  static constexpr int kEnd = -1;

  struct Value {
    int node;
    std::size_t start;
  };

  [[noreturn]] void error(std::size_t at, std::string_view what) const {
    const std::size_t first = at > 60 ? at - 60 : 0;
    std::string excerpt(text_.substr(first, 100));
    std::replace_if(excerpt.begin(), excerpt.end(), [](char c) { return c < ' ' || c > '~'; }, ' ');
    reject("{}, column {}: {}\n  {}\n  {}^", vocabulary_.field, at + 1, what, excerpt,
           std::string(at - first, ' '));
  }

  int peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ < text_.size() ? static_cast<unsigned char>(text_[at_]) : kEnd;
  }

  bool take(std::string_view token) {
    if (peek() == kEnd || text_.substr(at_, token.size()) != token) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) error(at_, fmt::format("expected '{}'", token));
  }

  std::string_view name() {
    if (!is_letter(static_cast<char>(peek()))) error(at_, "expected a name");
    const std::size_t start = at_;
    while (at_ < text_.size() && (is_letter(text_[at_]) || is_digit(text_[at_]))) ++at_;
    return text_.substr(start, at_ - start);
  }

  void expect_number(Value value) const {
    if (is_condition(result_.nodes[value.node].op)) {
      error(value.start, "a comparison is no number; choose with it, as in 'x > 0 ? x : 0'");
    }
  }

  // Where there is logic, an operand such as a tensor of bools is true unless it is 0.
  Value as_condition(Value value) {
    const Op op = result_.nodes[value.node].op;
    if (is_condition(op)) return value;
    if (op != Op::operand || !vocabulary_.has_logic) {
      error(value.start, "the condition must be a comparison, as in 'x != 0'");
    }
    return add(Op::not_equal, value.start, {value, add(Op::constant, value.start)});
  }

  Value add(Op op, std::size_t start, std::initializer_list<Value> arguments = {}) {
    Node node;
    node.op = op;
    std::size_t count = 0;
    for (Value argument : arguments) {
      if (op >= Op::logical_not || (op == Op::select && count == 0)) {
        argument = as_condition(argument);
      } else {
        expect_number(argument);
      }
      node.arguments[count++] = argument.node;
    }
    result_.nodes.push_back(node);
    return {static_cast<int>(result_.nodes.size()) - 1, start};
  }

  Value nested(Value (Parser::*rule)()) {
    if (++depth_ > kMaxExpressionDepth) {
      error(at_, fmt::format("nested more than {} deep", kMaxExpressionDepth));
    }
    const Value value = (this->*rule)();
    --depth_;
    return value;
  }

  Value choice() {
    const Value condition = any();
    if (!take("?")) return condition;
    const Value if_true = nested(&Parser::choice);
    expect(":");
    return add(Op::select, condition.start, {condition, if_true, nested(&Parser::choice)});
  }

  bool take_logic(std::string_view token) { return vocabulary_.has_logic && take(token); }

  Value any() {
    Value left = all();
    while (take_logic("||")) left = add(Op::logical_or, left.start, {left, all()});
    return left;
  }

  Value all() {
    Value left = comparison();
    while (take_logic("&&")) left = add(Op::logical_and, left.start, {left, comparison()});
    return left;
  }

  Value comparison() {
    const Value left = sum();
    if (take("<=")) return add(Op::less_equal, left.start, {left, sum()});
    if (take(">=")) return add(Op::less_equal, left.start, {sum(), left});
    if (take("<")) return add(Op::less, left.start, {left, sum()});
    if (take(">")) return add(Op::less, left.start, {sum(), left});
    if (take("==")) return add(Op::equal, left.start, {left, sum()});
    if (take("!=")) return add(Op::not_equal, left.start, {left, sum()});
    return left;
  }

  Value sum() {
    Value left = product();
    while (peek() == '+' || peek() == '-') {
      const Op op = text_[at_++] == '+' ? Op::add : Op::subtract;
      left = add(op, left.start, {left, product()});
    }
    return left;
  }

  Value product() {
    Value left = factor();
    while (peek() == '*' || peek() == '/') {
      const Op op = text_[at_++] == '*' ? Op::multiply : Op::divide;
      left = add(op, left.start, {left, factor()});
    }
    return left;
  }

  Value factor() {
    const auto next = static_cast<char>(peek());
    const std::size_t start = at_;
    if (take("-")) return add(Op::negate, start, {nested(&Parser::factor)});
    if (take_logic("!")) return add(Op::logical_not, start, {nested(&Parser::factor)});
    if (take("(")) {
      const Value inner = nested(&Parser::choice);
      expect(")");
      return {inner.node, start};
    }
    if (is_digit(next) || next == '.') return number();
    if (!is_letter(next)) error(start, "expected a number, a name or '('");

    const std::string_view word = name();
    if (take("(")) return call(word, start);
    if (const int input = place_of(word, vocabulary_.inputs); input >= 0) {
      const Value value = input_leaf(Op::input, start);
      result_.nodes.back().input = input;
      return value;
    }
    if (vocabulary_.has_gate && is_gated_name(word)) {
      if (word == "gate") return input_leaf(Op::gate, start);
      if (word == "up") return input_leaf(Op::up, start);
      const Op activation = word == "swiglu" ? Op::silu : Op::gelu;
      const Value gate = add(activation, start, {input_leaf(Op::gate, start)});
      return add(Op::multiply, start, {gate, input_leaf(Op::up, start)});
    }
    const int index = operand(word, start, Use::input);
    const Value value = add(Op::operand, start);
    result_.nodes.back().operand = index;
    return value;
  }

  Value number() {
    const std::size_t start = at_;
    double constant = 0;
    const auto [end, status] =
        std::from_chars(text_.data() + at_, text_.data() + text_.size(), constant);
    if (status != std::errc()) error(start, "not a number that a double can hold");
    at_ = end - text_.data();
    const Value value = add(Op::constant, start);
    result_.nodes.back().value = constant;
    return value;
  }

  Value input_leaf(Op op, std::size_t start) {
    (op == Op::input ? reads_input_ : result_.gated) = true;
    if (reads_input_ && result_.gated) {
      error(start, fmt::format("a gated {} has 'gate' and 'up', no '{}'", vocabulary_.field,
                               vocabulary_.inputs[0]));
    }
    return add(op, start);
  }

  Value call(std::string_view word, std::size_t start) {
    Node extra;
    Function function{word, Op::cast, 1};
    const bool is_amax = word == "save_amax" && vocabulary_.has_amax;
    if (is_amax && std::exchange(has_amax_, true)) error(start, "only one amax can be saved");
    if (is_amax || (word == "save" && vocabulary_.has_save)) {
      peek();
      const std::size_t output_start = at_;
      extra.operand = operand(name(), output_start, is_amax ? Use::amax : Use::output);
      function.op = Op::save;
      expect(",");
    } else if (const auto type = dtype_named(word); type && is_ordinary(*type)) {
      extra.dtype = *type;
    } else if (const Function* known = find_function(word, vocabulary_)) {
      function = *known;
    } else {
      std::string names;
      for (const Function& each : kFunctions) {
        if (is_offered(each, vocabulary_)) names.append(each.name).append(", ");
      }
      if (vocabulary_.has_save) names.append(vocabulary_.has_amax ? "save, save_amax " : "save ");
      error(start, fmt::format("no function '{}'; there are {}and the types", word, names));
    }

    std::vector<Value> x;
    do {
      x.push_back(nested(&Parser::choice));
    } while (take(","));
    expect(")");
    if (x.size() != static_cast<std::size_t>(function.arity)) {
      error(start, fmt::format("'{}' takes {} value(s), not {}", word, function.arity, x.size()));
    }
    const Value value = x.size() == 1   ? add(function.op, start, {x[0]})
                        : x.size() == 2 ? add(function.op, start, {x[0], x[1]})
                                        : add(function.op, start, {x[0], x[1], x[2]});
    result_.nodes.back().operand = extra.operand;
    result_.nodes.back().dtype = extra.dtype;
    return value;
  }

  Indexing indices() {
    if (!take("[")) return Indexing::scalar;
    const std::size_t start = at_ - 1;
    int axes = 0;
    do {
      const int axis =
          is_letter(static_cast<char>(peek())) ? place_of(name(), vocabulary_.axes) : -1;
      if (axis < 0 || axes >> axis != 0) expected_indices(start);
      axes |= 1 << axis;
    } while (take(","));
    if (!take("]")) expected_indices(start);
    return static_cast<Indexing>(axes);
  }

  [[noreturn]] void expected_indices(std::size_t at) const {
    const auto& axes = vocabulary_.axes;
    if (axes.size() > 2)
      error(at, fmt::format("expected some of [{}], in order", fmt::join(axes, ",")));
    error(at, fmt::format("expected [{}] or [{}]", fmt::join(axes, "], ["), fmt::join(axes, ",")));
  }

  int operand(std::string_view word, std::size_t start, Use use) {
    const bool output = use != Use::input;
    if (is_reserved(word, vocabulary_))
      error(start, fmt::format("'{}' cannot name an operand", word));
    const Indexing indexing = indices();
    if (use == Use::amax && indexing != Indexing::scalar)
      error(start, fmt::format("an amax is one number: write {} with no indices", word));
    if (use == Use::output && static_cast<int>(indexing) != (1 << vocabulary_.axes.size()) - 1) {
      error(start, fmt::format("an output is a matrix: write {}[{}]", word,
                               fmt::join(vocabulary_.axes, ",")));
    }

    auto& operands = result_.operands;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].name != word) continue;
      if (output || operands[i].output) {
        error(start, fmt::format("the output '{}' may appear only once", word));
      }
      if (operands[i].indexing == indexing) return static_cast<int>(i);
      if (!vocabulary_.has_logic) error(start, fmt::format("'{}' had other indices before", word));
    }
    if (operands.size() == kMaxExpressionOperands) {
      error(start, fmt::format("more than {} operands", kMaxExpressionOperands));
    }
    operands.push_back({std::string(word), indexing, output});
    return static_cast<int>(operands.size()) - 1;
  }

  std::string_view text_;
  const Vocabulary& vocabulary_;
  std::size_t at_ = 0;
  int depth_ = 0;
  bool reads_input_ = false, has_amax_ = false;
  Expression result_;
};

}  // namespace

Expression parse_expression(std::string_view text, const Vocabulary& vocabulary, Result result) {
  if (text.size() > kMaxExpressionLength) {
    reject("the {} has {} characters; the limit is {}", vocabulary.field, text.size(),
           kMaxExpressionLength);
  }
  return Parser(text, vocabulary).parse(result);
}

std::string canonical_text(const Expression& expression) {
  std::string text;
  for (const Node& node : expression.nodes) {
    text += fmt::format("{}({},{},{},{},{},{})", static_cast<int>(node.op), node.arguments[0],
                        node.arguments[1], node.arguments[2],
                        node.op == Op::input ? node.input : node.value, node.operand,
                        static_cast<int>(node.dtype));
  }
  for (const ExpressionOperand& operand : expression.operands) {
    text += fmt::format("[{},{},{}]", static_cast<int>(operand.indexing),
                        static_cast<int>(operand.dtype), static_cast<int>(operand.layout));
  }
  return text;
}

}  // namespace ck_jit::codegen

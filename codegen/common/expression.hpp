// Users' expressions, parsed into a list of nodes. No text of the user's reaches a kernel.
#pragma once

#include <ck_jit/types.hpp>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace ck_jit::codegen {

inline constexpr std::size_t kMaxExpressionLength = 4096;
inline constexpr int kMaxExpressionDepth = 32;

/// The names that an operation gives its expression.
struct Vocabulary {
  std::string_view field;                // that holds the text, for messages
  std::vector<std::string_view> inputs;  // the values that the kernel provides
  std::vector<std::string_view> axes;    // that index operands, in this order
  bool has_save = false;
  bool has_gate = false;  // `gate` and `up` may stand in place of the inputs
  /// For masks: `&&`, `||`, `!` and floor(), a condition as the result, and one operand under
  /// different indices.
  bool has_logic = false;
  bool has_amax = false;
};

enum class Op {
  // Leaves.
  input,     // Node::input
  gate,      // the first half of a gated input
  up,        // its second half
  constant,  // Node::value
  operand,   // Node::operand
  // One argument.
  negate,
  abs,
  relu,
  gelu,  // by erf
  gelu_tanh,
  silu,
  sigmoid,
  tanh,
  exp,
  cast,  // rounds to Node::dtype as a store does
  save,  // passes its argument on, and writes it to the matrix Node::operand, or its amax to a
         // scalar
  // Two arguments. min and max give the other argument for a NaN, as fmin and fmax do.
  add,
  subtract,
  multiply,
  divide,
  min,
  max,
  less,
  less_equal,
  equal,
  not_equal,
  // Three arguments.
  select,  // condition, if true, if false
  clamp,   // value, low, high; a NaN value stays NaN, as it does in relu
  // Where the vocabulary has logic. Stored tunings are named by these numbers, so more come last.
  floor,
  logical_not,
  logical_and,
  logical_or,
};

constexpr bool is_condition(Op op) {
  return (op >= Op::less && op <= Op::not_equal) || op >= Op::logical_not;
}

struct Node {
  Op op = Op::input;
  std::array<int, 3> arguments = {-1, -1, -1};  // earlier nodes
  double value = 0;
  int operand = -1;
  DType dtype = DType::unspecified;
  int input = 0;  // indexes Vocabulary::inputs
};

/// What an operand varies with: bit i stands for axis i. The sets of two axes have names.
enum class Indexing { scalar, by_row, by_column, matrix };

struct ExpressionOperand {
  std::string name;
  Indexing indexing = Indexing::scalar;
  bool output = false;
  DType dtype = DType::unspecified;
  Layout layout = Layout::unspecified;

  bool is_amax() const { return output && indexing == Indexing::scalar; }
};

struct Expression {
  std::vector<Node> nodes;                  // the last is the result; none: the first input
  std::vector<ExpressionOperand> operands;  // in order of first use
  bool gated = false;
};

enum class Result { number, condition, either };

/// Throws an Error that points at the column. Leaves the operands' types and layouts unspecified.
Expression parse_expression(std::string_view text, const Vocabulary& vocabulary,
                            Result result = Result::number);

/// The same text for expressions that differ only in spacing and operand names.
std::string canonical_text(const Expression& expression);

}  // namespace ck_jit::codegen

// Epilogue expressions, parsed into a list of nodes. No text of the user's reaches a kernel.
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

enum class Op {
  // Leaves.
  acc,       // alpha * A * B + beta * C
  gate,      // alpha * A * B, from the first n columns of a gated B
  up,        // the same, from its last n columns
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
  save,  // writes its argument to the matrix Node::operand, and passes it on unrounded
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
};

struct Node {
  Op op = Op::acc;
  std::array<int, 3> arguments = {-1, -1, -1};  // earlier nodes
  double value = 0;
  int operand = -1;
  DType dtype = DType::unspecified;
};

/// What an operand varies with: `s`, `s[m]`, `s[n]` or `s[m,n]`.
enum class Indexing { scalar, by_row, by_column, matrix };

struct ExpressionOperand {
  std::string name;
  Indexing indexing = Indexing::scalar;
  bool output = false;
  DType dtype = DType::unspecified;
  Layout layout = Layout::unspecified;
};

struct Expression {
  std::vector<Node> nodes;                  // the last is the result; none: the identity
  std::vector<ExpressionOperand> operands;  // in order of first use
  bool gated = false;
};

/// Throws an Error that points at the column. Leaves the operands' types and layouts unspecified.
Expression parse_expression(std::string_view text);

/// The same text for expressions that differ only in spacing and operand names.
std::string canonical_text(const Expression& expression);

}  // namespace ck_jit::codegen

#include "src/ops/attention/scores.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/common/dtype.hpp"
#include "templates/attention/random.hpp"

namespace ck_jit::check {
namespace {

using codegen::Op;
using std::int64_t;

constexpr double kUnit = 0x1p-24;

// s, b, h, i and j, and then the operands.
constexpr std::size_t kInputs = 5;
using Values = std::array<double, kInputs + device::attention::kMaxOperands>;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double apply(const codegen::Node& node, double x, double y, double z) {
  const auto truth = [](bool condition) { return condition ? 1.0 : 0.0; };
  switch (node.op) {
    case Op::negate: return -x;
    case Op::abs: return std::abs(x);
    case Op::relu: return std::max(x, 0.0);
    case Op::gelu: return x * std::erfc(-x * M_SQRT1_2) / 2;
    case Op::gelu_tanh: return x * sigmoid(2 * std::sqrt(M_2_PI) * (x + 0.044715 * x * x * x));
    case Op::silu: return x * sigmoid(x);
    case Op::sigmoid: return sigmoid(x);
    case Op::tanh: return std::tanh(x);
    case Op::exp: return std::exp(x);
    case Op::floor: return std::floor(x);
    case Op::cast: return codegen::round_to(node.dtype, x);
    case Op::add: return x + y;
    case Op::subtract: return x - y;
    case Op::multiply: return x * y;
    case Op::divide: return x / y;
    case Op::min: return std::min(x, y);
    case Op::max: return std::max(x, y);
    case Op::less: return truth(x < y);
    case Op::less_equal: return truth(x <= y);
    case Op::equal: return truth(x == y);
    case Op::not_equal: return truth(x != y);
    case Op::logical_not: return truth(x == 0);
    case Op::logical_and: return truth(x != 0 && y != 0);
    case Op::logical_or: return truth(x != 0 || y != 0);
    case Op::select: return x != 0 ? y : z;
    case Op::clamp: return std::min(std::max(x, y), z);
    default: return node.value;
  }
}

// The error allows a few roundings of each value on the way, but for the places, which are exact.
Estimate evaluate(const codegen::Expression& expression, const Values& leaves) {
  thread_local std::vector<double> values;
  values.clear();
  double size = 0;
  for (const codegen::Node& node : expression.nodes) {
    const auto argument = [&](int i) {
      return node.arguments[i] < 0 ? 0 : values[node.arguments[i]];
    };
    values.push_back(node.op == Op::input     ? leaves.at(node.input)
                     : node.op == Op::operand ? leaves.at(kInputs + node.operand)
                                              : apply(node, argument(0), argument(1), argument(2)));
    if (node.op != Op::input && std::isfinite(values.back())) size += std::abs(values.back());
  }
  return {values.empty() ? leaves[0] : values.back(), 8 * kUnit * size};
}

// By differences to both sides, which part where the score has a corner within `reach`.
Estimate slope_of(const codegen::Expression& score, Values leaves, std::size_t leaf, double reach) {
  const double middle = leaves.at(leaf), step = 2 * reach + 1e-6 * (1 + std::abs(middle));
  const auto at = [&](double x) { return leaves.at(leaf) = x, evaluate(score, leaves).value; };
  const double below = (at(middle) - at(middle - step)) / step;
  const double above = (at(middle + step) - at(middle)) / step;
  const bool is_corner = std::abs(above - below) > 1e-2 * (std::abs(above) + std::abs(below));
  const double spread = std::abs(above - below) * (is_corner ? 2 : 1);
  return {(above + below) / 2, spread + 64 * kUnit * (1 + std::abs(above))};
}

}  // namespace

Estimate dot(const std::vector<double>& x, const std::vector<double>& y) {
  Estimate sum;
  for (std::size_t i = 0; i < x.size(); ++i)
    sum.value += x[i] * y[i], sum.error += std::abs(x[i] * y[i]);
  sum.error *= kUnit * (4 + 2 * std::sqrt(static_cast<double>(x.size())));
  return sum;
}

Scorer::Scorer(const AttentionOperands& operands, const AttentionOperands::Sequence& sequence)
    : operands_(operands),
      sequence_(sequence),
      scale_(operands.options().scale),
      shift_(operands.problem().top_left != 0 ? 0 : sequence.kv_len - sequence.q_len) {
  if (scale_ == 0) scale_ = 1 / std::sqrt(operands.signature().head_dim);
}

bool Scorer::in_window(int64_t query, int64_t key) const {
  const auto& p = operands_.problem();
  const int64_t ahead = key - query - shift_;
  if (key >= sequence_.kv_len || (p.causal != 0 && ahead > 0)) return false;
  return p.windowed == 0 || ((p.window_left < 0 || -ahead <= p.window_left) &&
                             (p.window_right < 0 || ahead <= p.window_right));
}

Score Scorer::score(int64_t head, int64_t query, int64_t key, Estimate product) const {
  const auto& s = operands_.signature();
  const auto real = [](int64_t x) { return static_cast<double>(x); };
  Score score = {true, {product.value * scale_, 2 * product.error * std::abs(scale_)}, {1, 0}, {}};
  if (const double share = operands_.problem().dropout; share > 0) {
    const std::uint32_t word =
        device::attention::random_word(operands_.options().seed, sequence_.index, head, query, key);
    score.kept = word < std::floor(share * 0x1p32) ? 0 : 1 / (1 - share);
  }
  if (!s.has_expression()) return score;

  Values leaves = {score.value.value, real(sequence_.index), real(head), real(query + shift_),
                   real(key)};
  for (std::size_t i = 0; i < s.operands.size(); ++i) {
    leaves.at(kInputs + i) = operands_.operand(i, sequence_, head, query, key);
  }
  score.is_seen = s.mask.nodes.empty() || evaluate(s.mask, leaves).value != 0;
  if (!score.is_seen || s.score.nodes.empty()) return score;

  const double reach = score.value.error;
  score.value = evaluate(s.score, leaves);
  score.is_seen = score.value.value != -HUGE_VAL;
  score.slope = slope_of(s.score, leaves, 0, reach);
  score.value.error += reach * (std::abs(score.slope.value) + score.slope.error);
  if (s.gradient_of >= 0) {
    score.operand_slope = slope_of(s.score, leaves, kInputs + s.gradient_of, reach);
  }
  return score;
}

}  // namespace ck_jit::check

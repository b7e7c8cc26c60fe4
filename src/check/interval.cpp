#include "src/check/interval.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>

#include "codegen/common/dtype.hpp"

namespace ck_jit::check {
namespace {

using codegen::Op;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Interval kAnything = {-kInfinity, kInfinity};
// Roundings allowed to a transcendental function, enough for one built on a hardware exp2 and rcp.
constexpr double kFunctionRoundings = 16;

Interval hull(std::initializer_list<double> values) {
  if (std::any_of(values.begin(), values.end(), [](double x) { return std::isnan(x); })) {
    return kAnything;
  }
  return {std::min(values), std::max(values)};
}

double magnitude(Interval x) { return std::max(std::abs(x.low), std::abs(x.high)); }

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double silu(double x) { return x * sigmoid(x); }
double gelu(double x) { return x * std::erfc(-x * M_SQRT1_2) / 2; }
double gelu_tanh(double x) {
  return x * sigmoid(2 * std::sqrt(M_2_PI) * (x + 0.044715 * x * x * x));
}

Interval truth(bool certainly, bool possibly) {
  return {certainly ? 1.0 : 0.0, possibly ? 1.0 : 0.0};
}
Interval lesser(Interval x, Interval y) {
  return {std::min(x.low, y.low), std::min(x.high, y.high)};
}
Interval greater(Interval x, Interval y) {
  return {std::max(x.low, y.low), std::max(x.high, y.high)};
}

class Arithmetic {
 public:
  explicit Arithmetic(DType type) : type_(type), unit_(unit_roundoff(type)) {}

  Interval input(double value) const { return hull({value, codegen::round_to(type_, value)}); }

  Interval apply(const codegen::Node& node, Interval x, Interval y, Interval z) const {
    const bool same = x.low == y.high && x.high == y.low;
    const bool overlap = x.low <= y.high && y.low <= x.high;
    switch (node.op) {
      case Op::negate: return {-x.high, -x.low};
      case Op::abs: return {std::max({x.low, -x.high, 0.0}), magnitude(x)};
      case Op::relu: return greater(x, {0, 0});
      case Op::gelu: return gated_unit(gelu, -0.751791524693564, x);
      case Op::gelu_tanh: return gated_unit(gelu_tanh, -0.752461422071016, x);
      case Op::silu: return gated_unit(silu, -1.278464542761074, x);
      case Op::sigmoid: return widen(hull({sigmoid(x.low), sigmoid(x.high)}), exp_roundings(x));
      case Op::tanh:
        return widen(hull({std::tanh(x.low), std::tanh(x.high)}), 0, kFunctionRoundings);
      case Op::exp: return widen(hull({std::exp(x.low), std::exp(x.high)}), exp_roundings(x));
      case Op::cast:
        return {codegen::round_to(node.dtype, x.low), codegen::round_to(node.dtype, x.high)};
      case Op::add: return widen(hull({x.low + y.low, x.high + y.high}), 2);
      case Op::subtract: return widen(hull({x.low - y.high, x.high - y.low}), 2);
      case Op::multiply:
        return widen(hull({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high}), 2);
      case Op::divide:
        if (y.low <= 0 && y.high >= 0) return kAnything;
        return widen(hull({x.low / y.low, x.low / y.high, x.high / y.low, x.high / y.high}), 6);
      case Op::min: return lesser(x, y);
      case Op::max: return greater(x, y);
      case Op::less: return truth(x.high < y.low, x.low < y.high);
      case Op::less_equal: return truth(x.high <= y.low, x.low <= y.high);
      case Op::equal: return truth(same, overlap);
      case Op::not_equal: return truth(!overlap, !same);
      case Op::select:
        if (x.low > 0 || x.high < 0) return y;
        return magnitude(x) == 0 ? z : hull({y.low, y.high, z.low, z.high});
      case Op::clamp: return x.is_anything() ? x : lesser(greater(x, y), z);
      default: return x;  // save
    }
  }

 private:
  /// Allows roundings relative to the value, and absolute ones, and for underflow and overflow.
  Interval widen(Interval x, double relative, double absolute = 0) const {
    const double tiny = type_ == DType::f64 ? 0x1p-1022 : 0x1p-126;
    const auto move = [&](double value, double direction) {
      if (std::isinf(value) || (value == 0 && absolute == 0)) return value;
      const double step = unit_ * (relative * std::abs(value) + absolute) + tiny;
      return codegen::round_to(type_, value + direction * step);
    };
    return {move(x.low, -1), move(x.high, 1)};
  }

  /// exp(x) is exp2(x * log2(e)), which magnifies the rounding of that product by x.
  static double exp_roundings(Interval x) {
    return kFunctionRoundings + 2 * std::min(magnitude(x), 1000.0);
  }

  /// x times a step from 0 to 1, whose error is absolute. It falls to one minimum, then rises.
  Interval gated_unit(double (*f)(double), double minimum, Interval x) const {
    const Interval range = hull({f(x.low), f(x.high), f(std::clamp(minimum, x.low, x.high))});
    return widen(range, 2, kFunctionRoundings * magnitude(x));
  }

  DType type_;
  double unit_;
};

}  // namespace

bool Interval::is_anything() const { return low == -kInfinity && high == kInfinity; }

double unit_roundoff(DType type) {
  switch (type) {
    case DType::f64: return 0x1p-53;
    case DType::f16: return 0x1p-11;
    case DType::bf16: return 0x1p-8;
    default: return 0x1p-24;
  }
}

void evaluate(const codegen::Expression& expression, const Leaves& leaves, DType arithmetic,
              std::vector<Interval>& values) {
  const Arithmetic math(arithmetic);
  values.clear();
  for (const codegen::Node& node : expression.nodes) {
    const auto argument = [&](int i) {
      return node.arguments[i] < 0 ? Interval{} : values[node.arguments[i]];
    };
    switch (node.op) {
      case Op::input:
        values.push_back(node.input == 0 ? leaves.sum : leaves.later_inputs.at(node.input - 1));
        break;
      case Op::gate: values.push_back(leaves.sum); break;
      case Op::up: values.push_back(leaves.up); break;
      case Op::constant: values.push_back(math.input(node.value)); break;
      case Op::operand: values.push_back(math.input(leaves.operands[node.operand])); break;
      default: values.push_back(math.apply(node, argument(0), argument(1), argument(2)));
    }
  }
}

}  // namespace ck_jit::check

// The textbook bound, k u sum|t|, would pass a sum of 8192 terms t with several of them missing.
// A trial's terms have random signs, which allows a far tighter one. With R = sqrt(sum t^2), any
// partial sum in any order is within a small multiple of |sum| + 2R. Rounding k of them to nearest
// is a random walk of sqrt(k) steps. Matrix instructions truncate, which adds up, but only once for
// each four terms or more.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"
#include "src/ops/gemm/operands.hpp"

namespace ck_jit::check {
namespace {

using codegen::Indexing;
using std::int64_t;

bool varies_along_k(const Scale& scale) {
  return scale.scaling == Scaling::group || scale.scaling == Scaling::block;
}

/// Calls `apply(element, factor)` along one row of A or column of B.
template <class Apply>
void for_each_factor(const Scale& scale, const Tensor& factors, const Place& place, bool of_a,
                     int64_t channel, std::vector<double>& line, Apply apply) {
  if (factors.bytes() == 0) return;
  if (scale.scaling == Scaling::tensor) channel = 0;
  if (scale.scaling == Scaling::block) channel /= scale.size;
  const auto k = static_cast<int64_t>(line.size());
  const int64_t run = varies_along_k(scale) ? scale.size : k;
  for (int64_t start = 0, j = 0; start < k; start += run, ++j) {
    const double factor = of_a ? factors.at(place, channel, j) : factors.at(place, j, channel);
    for (int64_t i = start; i < std::min(k, start + run); ++i) apply(line[i], factor);
  }
}

void multiply(double& element, double factor) { element *= factor; }
void subtract(double& element, double zero) { element -= zero; }

class Bounds {
  using Vector = std::vector<double>;

 public:
  Bounds(const GemmOperands& operands, const Leeway& leeway);

  /// `node` is the epilogue's node whose value is stored, or -1 for D.
  void compute(const Sample& sample, int node, const Expect& expect) const;
  Interval combine(const Vector& row, const Vector& column, double c) const;

 private:
  void load_row(const Place& place, std::int64_t row, Vector& out) const;
  void load_leaves(const Place& place, std::int64_t row, std::int64_t column, Vector& out) const;

  const GemmOperands& operands_;
  DType arithmetic_;
  double sum_error_ = 0;      // for each unit of a partial sum's size
  double term_error_ = 0;     // relative, of a product whose factors the kernel may round
  double combine_error_ = 0;  // relative, of scaling and of adding beta * C
};

Bounds::Bounds(const GemmOperands& operands, const Leeway& leeway)
    : operands_(operands),
      arithmetic_(operands.launched.a.dtype == DType::f64 ? DType::f64 : DType::f32) {
  const GemmProblem& p = operands.launched;
  const GemmTrialOptions& options = operands.options;
  const auto k = static_cast<double>(p.k);
  const double unit = unit_roundoff(arithmetic_);
  const bool scaled = p.a_scale.scaling != Scaling::none || p.b_scale.scaling != Scaling::none;
  const bool exact_sums = p.a.dtype == DType::i8 && !scaled;

  if (!exact_sums) sum_error_ = unit * (8 * std::sqrt(k) + k / 4);
  if (leeway.hopper && codegen::is_fp8(p.a.dtype)) sum_error_ += 0x1p-13 * 16;
  sum_error_ *= leeway.slack;

  // Both factors of tf32 may be truncated. On Hopper a weight's scale, then their product, are
  // rounded; anywhere, a weight less its zero point may be.
  if (p.math == Math::tf32) term_error_ = 2 * 0x1p-10;
  if (codegen::has_quantised_weights(p.a.dtype, p.b.dtype) &&
      ((leeway.hopper && varies_along_k(p.b_scale)) || p.b_scale.zero_points)) {
    term_error_ += 2 * unit_roundoff(p.a.dtype);
  }

  const bool whole =
      options.alpha == std::round(options.alpha) && options.beta == std::round(options.beta);
  const bool integers = exact_sums && whole && p.c.dtype == DType::i32 && p.d.dtype == DType::i32 &&
                        operands.epilogue.nodes.empty();
  combine_error_ = integers ? 0 : 4 * unit;
}

void Bounds::load_row(const Place& place, int64_t row, Vector& out) const {
  if (out.empty()) return;
  const Geometry& g = operands_.a.geometry();
  const Place member = {place.outer, place.inner, 0};
  operands_.a.gather(g.index(member, row, 0), g.row_major() ? 1 : g.ld, out);
  for_each_factor(operands_.launched.a_scale, operands_.a_scale, member, true, row, out, multiply);
  if (operands_.launched.groups.grouping == Grouping::depth) {
    std::fill(out.begin() + operands_.group_offsets[place.inner + 1], out.end(), 0);
    std::fill_n(out.begin(), operands_.group_offsets[place.inner], 0);
  }
}

Interval Bounds::combine(const Vector& row, const Vector& column, double c) const {
  double sum = 0, absolute = 0, squares = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const double term = row[i] * column[i];
    sum += term, absolute += std::abs(term), squares += term * term;
  }
  const double walk = std::sqrt(squares);
  const double error = sum_error_ * (std::abs(sum) + 2 * walk) +
                       term_error_ * std::min(absolute, std::abs(sum) + 4 * walk);
  const double alpha = operands_.options.alpha;
  const double product = alpha * sum, addend = operands_.options.beta * c;
  return Interval::around(
      product + addend,
      std::abs(alpha) * error + combine_error_ * (std::abs(product) + std::abs(addend)));
}

void Bounds::load_leaves(const Place& place, int64_t row, int64_t column, Vector& out) const {
  const std::vector<codegen::ExpressionOperand>& described = operands_.epilogue.operands;
  out.resize(described.size());
  for (std::size_t i = 0; i < described.size(); ++i) {
    if (described[i].output) continue;
    const Tensor& tensor = operands_.named[i];
    switch (described[i].indexing) {
      case Indexing::scalar: out[i] = tensor.at(place, 0, 0); break;
      case Indexing::by_row: out[i] = tensor.at(place, 0, row); break;
      case Indexing::by_column: out[i] = tensor.at(place, 0, column); break;
      case Indexing::matrix: out[i] = tensor.at({place.outer, place.inner, 0}, row, column); break;
    }
  }
}

void Bounds::compute(const Sample& sample, int node, const Expect& expect) const {
  const std::vector<int64_t>& rows = sample.rows;
  const codegen::Expression& epilogue = operands_.epilogue;
  const std::size_t k = operands_.options.alpha == 0 ? 0 : operands_.launched.k;
  const std::vector<int64_t> offsets = operands_.row_sections();
  const int64_t group =
      std::upper_bound(offsets.begin(), offsets.end(), rows[0]) - offsets.begin() - 1;
  const Place member = sample.place, place = {member.outer, member.inner, group};
  // As many rows at a time as stay in the processor's cache.
  const std::size_t block = std::max<std::size_t>(1, (std::size_t{1} << 18) / (k + 1));
  std::vector<Vector> a(std::min(block, rows.size()), Vector(k));
  Vector b(k), b_up(epilogue.gated ? k : 0);
  Leaves leaves;
  std::vector<Interval> values;

  const auto finish = [&](const Vector& a_row, int64_t row, int64_t column) {
    const double c = operands_.options.beta == 0 ? 0 : operands_.addend().at(member, row, column);
    leaves.sum = combine(a_row, b, epilogue.gated ? 0 : c);
    if (epilogue.gated) leaves.up = combine(a_row, b_up, 0);
    load_leaves(place, row, column, leaves.operands);
    evaluate(epilogue, leaves, arithmetic_, values);
    expect(row, column, node >= 0 ? values[node] : values.empty() ? leaves.sum : values.back());
  };

  for (std::size_t first = 0; first < rows.size(); first += block) {
    const std::size_t count = std::min(block, rows.size() - first);
    for (std::size_t i = 0; i < count; ++i) load_row(place, rows[first + i], a[i]);
    for (const int64_t column : sample.columns) {
      operands_.load_column(place, column, b);
      operands_.load_column(place, operands_.launched.n + column, b_up);
      for (std::size_t i = 0; i < count; ++i) finish(a[i], rows[first + i], column);
    }
  }
}

// Of a large product only some rows are summed, which leaves it no upper bound.
Interval amax_of(const GemmOperands& operands, const Sample& whole, int node) {
  constexpr int64_t kMostTerms = int64_t{1} << 28;
  const GemmProblem& p = operands.launched;
  const int64_t row_terms = std::max<int64_t>(p.n * (p.k + 1) * p.batch * p.outer_batch, 1);
  const int64_t step =
      codegen::ceil_div(std::max<int64_t>(p.m, 1), std::max<int64_t>(kMostTerms / row_terms, 1));
  Interval amax = {0, step > 1 ? HUGE_VAL : 0};
  const auto raise = [&](int64_t /*row*/, int64_t /*column*/, Interval x) {
    amax = {std::max({amax.low, x.low, -x.high}), std::max({amax.high, x.high, -x.low})};
  };
  Sample part = {operands.d, {}, {}, std::vector<int64_t>(p.n), whole.leeway};
  std::iota(part.columns.begin(), part.columns.end(), 0);
  const Bounds bounds(operands, whole.leeway);
  const std::vector<int64_t> sections = operands.row_sections();
  for (std::size_t section = 0; section + 1 < sections.size(); ++section) {
    part.rows.clear();
    for (int64_t row = sections[section]; row < sections[section + 1]; row += step)
      part.rows.push_back(row);
    for (int64_t member = 0; member < p.batch * p.outer_batch && !part.rows.empty(); ++member) {
      part.place = {member / p.batch, member % p.batch, 0};
      bounds.compute(part, node, raise);
    }
  }
  return amax;
}

}  // namespace

void GemmOperands::load_column(const Place& place, int64_t column, std::vector<double>& out) const {
  if (out.empty()) return;
  const Geometry& g = b.geometry();
  const Scale& scale = launched.b_scale;
  b.gather(g.index(place, 0, column), g.row_major() ? g.ld : 1, out);
  if (b.dtype() == DType::u4 && !scale.zero_points) {
    for (double& weight : out) weight -= 8;
  }
  for_each_factor(scale, b_zero, place, false, column, out, subtract);
  for_each_factor(scale, b_scale, place, false, column, out, multiply);
}

Interval GemmOperands::dot(const std::vector<double>& row, const std::vector<double>& column,
                           const Leeway& leeway) const {
  return Bounds(*this, leeway).combine(row, column, 0);
}

void GemmOperands::bound(const Sample& sample, const Expect& expect) const {
  int stored = -1;
  for (std::size_t i = 0; i < epilogue.nodes.size(); ++i) {
    const codegen::Node& node = epilogue.nodes[i];
    if (node.op == codegen::Op::save && &named[node.operand] == &sample.output) {
      stored = static_cast<int>(i);
      if (epilogue.operands[node.operand].is_amax())
        return expect(0, 0, amax_of(*this, sample, stored));
    }
  }
  Bounds(*this, sample.leeway).compute(sample, stored, expect);
}

}  // namespace ck_jit::check

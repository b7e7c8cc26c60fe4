// What a correct kernel may give, from float64 arithmetic that shares nothing with the kernels.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "src/check/interval.hpp"
#include "src/ops/gemm/operands.hpp"

namespace ck_jit::check {

/// What the device under test is allowed beyond the problem's own terms.
struct Leeway {
  double slack = 1;
  bool hopper = false;  // its fp8 sums keep 13 bits of mantissa, and it rounds scaled weights
};

/// The bounds of one element of an output, before it is rounded to the output's type.
struct Expectation {
  const Tensor* output = nullptr;
  Place place;
  std::int64_t row = 0, column = 0;
  Interval bounds;
};

class Reference {
 public:
  Reference(const Operands& operands, const Leeway& leeway);

  /// Calls `visit` for each of these rows by each of these columns, in D and every saved matrix.
  void expect(const Place& place, const std::vector<std::int64_t>& rows,
              const std::vector<std::int64_t>& columns,
              const std::function<void(const Expectation&)>& visit) const;

 private:
  using Vector = std::vector<double>;

  void load_row(const Place& place, std::int64_t row, Vector& out) const;
  void load_column(const Place& place, std::int64_t column, Vector& out) const;
  Interval combine(const Vector& row, const Vector& column, double c) const;
  void load_leaves(const Place& place, std::int64_t row, std::int64_t column, Vector& out) const;

  const Operands& operands_;
  DType arithmetic_;
  double sum_error_ = 0;      // for each unit of a partial sum's size
  double term_error_ = 0;     // relative, of a product whose factors the kernel may round
  double combine_error_ = 0;  // relative, of scaling and of adding beta * C
};

}  // namespace ck_jit::check

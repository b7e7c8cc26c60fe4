// Epilogues on intervals: the values that a correct kernel may compute, given those of its sums.
#pragma once

#include <vector>

#include "codegen/common/expression.hpp"

namespace ck_jit::check {

/// The whole real line stands for any result at all, NaN too, as after a division by about zero.
struct Interval {
  double low = 0, high = 0;

  static Interval around(double centre, double radius) {
    return {centre - radius, centre + radius};
  }
  bool is_anything() const;
};

/// Half the distance from 1 to the next value of f64, f32, f16 or bf16.
double unit_roundoff(DType type);

/// The leaves of one element's expression. `sum` is its first input, or `gate` if it is gated.
struct Leaves {
  Interval sum, up;
  std::vector<double> operands;
  std::vector<Interval> later_inputs = {};
};

/// Sets `values` to one interval for each node, as a kernel that computes in `arithmetic` (f32 or
/// f64) may find it.
void evaluate(const codegen::Expression& expression, const Leaves& leaves, DType arithmetic,
              std::vector<Interval>& values);

}  // namespace ck_jit::check

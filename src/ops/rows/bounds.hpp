// What a correct kernel may give for each element of a row operation's outputs, from float64.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "src/ops/rows/operands.hpp"

namespace ck_jit::check {

/// It keeps the latest scale, so it is fastest if asked in order.
class RowBounds {
 public:
  RowBounds(const RowOperands& operands, double slack);

  Interval of(std::string_view output, std::int64_t row, std::int64_t column);

 private:
  using Index = std::int64_t;

  /// Of the elements that are normalised together.
  struct Statistics {
    double centre = 0, centre_error = 0;  // the mean, or a softmax's largest value
    double factor = 1, factor_error = 0;  // rstd, or 1 / the sum; this error is relative
    double g = 0, gy = 0, g_error = 0, gy_error = 0;  // the backward pass's two sums
  };

  Index channel_of(Index column) const;
  /// Counts the groups of all rows, where a row that has no channels is one group.
  Index group_of(Index row, Index column) const;
  std::vector<Index> columns_of(Index first_channel, Index channels) const;

  double input(Index row, Index column) const;
  double weight(Index column) const;
  const Statistics& statistics(Index group);
  Statistics forward_statistics(const std::vector<double>& values) const;
  Statistics backward_statistics(Index group, const std::vector<Index>& columns) const;

  Interval function(Index row, Index column);
  Interval result(Index row, Index column);
  Interval scale(Index row, Index group);
  Interval quantized(Index row, Index column);

  double saved_result(Index row, Index column) const;
  Interval input_gradient(Index row, Index column);
  Interval column_sum(Index channel, bool of_weight) const;

  const RowOperands& operands_;
  const codegen::rows::Signature& s_;
  const Tensor *x_, *residual_, *weight_, *bias_, *dy_, *mean_, *rstd_;
  Index length_;
  double unit_, sum_unit_;  // one rounding, and those allowed to a sum of any length

  std::map<Index, Statistics> statistics_;
  Index scale_of_ = -1;
  Interval scale_;
  Leaves leaves_;
  std::vector<Interval> nodes_;
};

}  // namespace ck_jit::check

#include "src/ops/rows/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "codegen/common/dtype.hpp"

namespace ck_jit::check {
namespace {

using codegen::round_to;

constexpr double kSumRoundings = 32, kLeastNormal = 0x1p-126;

double magnitude(Interval x) { return std::max(std::abs(x.low), std::abs(x.high)); }

Interval widened(Interval x, double relative) {
  const double step = magnitude(x) * relative;
  return {x.low - step, x.high + step};
}

}  // namespace

RowBounds::RowBounds(const RowOperands& operands, double slack)
    : operands_(operands),
      s_(operands.signature()),
      x_(operands.find(s_.backward && s_.is_softmax() ? "y" : "x")),
      residual_(operands.find("residual")),
      weight_(operands.find("weight")),
      bias_(operands.find("bias")),
      dy_(operands.find("dy")),
      mean_(operands.find("mean")),
      rstd_(operands.find("rstd")),
      length_(s_.row_length(operands.n())),
      unit_(unit_roundoff(s_.real())),
      sum_unit_(unit_ * kSumRoundings * slack) {}

Interval RowBounds::of(std::string_view output, Index row, Index column) {
  if (output == "y") return s_.quantize == 0 ? result(row, column) : quantized(row, column);
  if (output == "dx") return input_gradient(row, column);
  if (output == "sum") return Interval::around(input(row, column), 0);
  if (output == "scale") return scale(row, column);
  if (output == "dweight" || output == "dbias") return column_sum(column, output == "dweight");
  const Statistics& x = statistics(column);
  return output == "mean" ? Interval::around(x.centre, x.centre_error)
                          : Interval::around(x.factor, x.factor * x.factor_error);
}

RowBounds::Index RowBounds::channel_of(Index column) const {
  if (s_.channels == 0) return column;
  return s_.channels_last ? column % s_.channels : column / operands_.n();
}

RowBounds::Index RowBounds::group_of(Index row, Index column) const {
  return s_.channels == 0 ? row : row * s_.groups + channel_of(column) / (s_.channels / s_.groups);
}

std::vector<RowBounds::Index> RowBounds::columns_of(Index first_channel, Index channels) const {
  const Index positions = s_.channels == 0 ? 1 : operands_.n();
  std::vector<Index> columns;
  for (Index channel = first_channel; channel < first_channel + channels; ++channel) {
    for (Index at = 0; at < positions; ++at) {
      columns.push_back(s_.channels_last ? at * s_.channels + channel : channel * positions + at);
    }
  }
  return columns;
}

double RowBounds::input(Index row, Index column) const {
  const double x = x_->at({}, row, column);
  if (residual_ == nullptr || s_.backward) return x;
  return round_to(s_.residual, round_to(s_.real(), x + residual_->at({}, row, column)));
}

double RowBounds::weight(Index column) const {
  return weight_ == nullptr ? 1 : weight_->at({}, 0, channel_of(column));
}

const RowBounds::Statistics& RowBounds::statistics(Index group) {
  const auto [found, is_new] = statistics_.try_emplace(group);
  if (!is_new) return found->second;
  const Index size = s_.columns(operands_.n()) / s_.groups;
  const std::vector<Index> columns = columns_of(group % s_.groups * size, size);
  if (s_.backward) return found->second = backward_statistics(group, columns);
  std::vector<double> values;
  values.reserve(columns.size());
  for (const Index column : columns) values.push_back(input(group / s_.groups, column));
  return found->second = forward_statistics(values);
}

RowBounds::Statistics RowBounds::forward_statistics(const std::vector<double>& values) const {
  Statistics x;
  long double sum = 0;
  if (s_.is_softmax()) {
    x.centre = *std::max_element(values.begin(), values.end());
    for (const double value : values) sum += std::exp(value - x.centre);
    x.factor = static_cast<double>(1 / sum), x.factor_error = sum_unit_;
    return x;
  }
  const bool is_centred = s_.traits->statistics > 1;
  const auto count = static_cast<long double>(values.size());
  if (is_centred) {
    x.centre = static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L) / count);
  }
  for (const double value : values) sum += (value - x.centre) * (value - x.centre);
  const double deviation = std::sqrt(static_cast<double>(sum / count));
  x.factor = 1 / std::sqrt(deviation * deviation + RowOperands::kEps);
  // A mean is held in one float, and so are those of the parts of a row.
  if (is_centred) x.centre_error = 4 * unit_ * std::abs(x.centre) + sum_unit_ * deviation;
  x.factor_error = sum_unit_ + x.centre_error * (deviation + x.centre_error) * x.factor * x.factor;
  return x;
}

Interval RowBounds::function(Index row, Index column) {
  if (!s_.has_function()) return Interval::around(input(row, column), 0);
  const Statistics& x = statistics(group_of(row, column));
  const double shifted = input(row, column) - x.centre;
  if (s_.log) {
    const double y = shifted + std::log(x.factor);
    return Interval::around(y, x.factor_error + 8 * unit_ * std::abs(y));
  }
  if (s_.is_softmax()) {
    const double y = std::exp(shifted) * x.factor;
    const double underflow = s_.real() == DType::f32 ? kLeastNormal : 0;
    return Interval::around(y, y * (x.factor_error + unit_ * (8 - 4 * shifted)) + underflow);
  }
  return widened(Interval::around(shifted * x.factor, x.centre_error * x.factor),
                 x.factor_error + 2 * unit_);
}

Interval RowBounds::result(Index row, Index column) {
  Interval y = function(row, column);
  if (weight_ != nullptr) {
    const double low = y.low * weight(column), high = y.high * weight(column);
    y = widened({std::min(low, high), std::max(low, high)}, 2 * unit_);
  }
  if (bias_ != nullptr) {
    const double bias = bias_->at({}, 0, channel_of(column));
    y = widened({y.low + bias, y.high + bias}, 2 * unit_);
  }
  if (s_.epilogue.nodes.empty()) return y;
  leaves_.sum = y;
  leaves_.operands.resize(s_.epilogue.operands.size());
  for (std::size_t i = 0; i < leaves_.operands.size(); ++i) {
    leaves_.operands[i] = operands_.operand(i, row, channel_of(column));
  }
  evaluate(s_.epilogue, leaves_, s_.real(), nodes_);
  return nodes_.back();
}

Interval RowBounds::scale(Index row, Index group) {
  const Index index = row * s_.scales_per_row(length_) + group;
  if (scale_of_ == index) return scale_;
  scale_of_ = index;
  const Index size = s_.quantize > 0 ? s_.quantize : length_;
  Interval largest;
  for (Index column = group * size; column < std::min(length_, (group + 1) * size); ++column) {
    const Interval y = result(row, column);
    largest = {std::max({largest.low, y.low, -y.high}), std::max(largest.high, magnitude(y))};
  }
  const double limit = round_to(s_.y, 1e9), slack = 4 * unit_roundoff(DType::f32);
  scale_ = {std::max(largest.low / limit * (1 - slack), kLeastNormal),
            std::max(largest.high / limit * (1 + slack), kLeastNormal)};
  if (s_.scale == DType::f8e8m0) {
    scale_ = {round_to(s_.scale, std::max(largest.low / limit, kLeastNormal)),
              round_to(s_.scale, std::max(largest.high / limit, kLeastNormal))};
  } else if (s_.scale == DType::f8e4m3) {
    scale_ = {round_to(s_.scale, std::max(scale_.low, 0x1p-9)),
              round_to(s_.scale, std::max(scale_.high, 0x1p-9))};
  }
  // Zeros have a scale of 1.
  if (largest.high == 0) scale_.low = 1;
  if (largest.low == 0) scale_.high = std::max(scale_.high, 1.0);
  return scale_;
}

Interval RowBounds::quantized(Index row, Index column) {
  const Interval by = scale(row, s_.quantize > 0 ? column / s_.quantize : 0);
  const Interval y = result(row, column);
  if (y.is_anything() || std::isinf(by.high)) return {-HUGE_VAL, HUGE_VAL};
  return widened(
      {std::min(y.low / by.low, y.low / by.high), std::max(y.high / by.low, y.high / by.high)},
      8 * unit_roundoff(DType::f32));
}

// The forward pass's result before its weight, from what that pass saved.
double RowBounds::saved_result(Index row, Index column) const {
  if (s_.is_softmax()) return input(row, column);
  const Index group = group_of(row, column);
  return (input(row, column) - (mean_ == nullptr ? 0 : mean_->at({}, 0, group))) *
         rstd_->at({}, 0, group);
}

RowBounds::Statistics RowBounds::backward_statistics(Index group,
                                                     const std::vector<Index>& columns) const {
  const Index row = group / s_.groups;
  long double g_sum = 0, gy_sum = 0;
  Statistics x;
  const double share = s_.is_softmax() ? 1 : 1 / static_cast<double>(columns.size());
  for (const Index column : columns) {
    const double g = dy_->at({}, row, column) * weight(column) * share;
    const double gy = g * saved_result(row, column);
    g_sum += g, x.g_error += std::abs(g) * sum_unit_;
    gy_sum += gy, x.gy_error += std::abs(gy) * sum_unit_;
  }
  x.g = static_cast<double>(g_sum), x.gy = static_cast<double>(gy_sum);
  if (!s_.is_softmax()) x.factor = rstd_->at({}, 0, group);
  if (!s_.is_softmax() && mean_ == nullptr) x.g = x.g_error = 0;
  return x;
}

Interval RowBounds::input_gradient(Index row, Index column) {
  const Statistics& x = statistics(group_of(row, column));
  const double y = saved_result(row, column), g = dy_->at({}, row, column) * weight(column);
  const double own_error = 8 * unit_ * std::abs(g);
  if (s_.log) {
    return Interval::around(g - std::exp(y) * x.g,
                            own_error + std::exp(y) * x.g_error * (1 + std::abs(y) / 8));
  }
  if (s_.is_softmax()) return Interval::around(y * (g - x.gy), y * (own_error + x.gy_error));
  const double added = residual_ == nullptr ? 0 : residual_->at({}, row, column);
  return Interval::around(
      x.factor * (g - x.g - y * x.gy) + added,
      x.factor * (own_error + x.g_error + std::abs(y) * x.gy_error) + 2 * unit_ * std::abs(added));
}

Interval RowBounds::column_sum(Index channel, bool of_weight) const {
  long double sum = 0;
  double error = 0;
  for (const Index column : columns_of(channel, 1)) {
    for (Index row = 0; row < operands_.m(); ++row) {
      const double term = dy_->at({}, row, column) * (of_weight ? saved_result(row, column) : 1);
      sum += term, error += std::abs(term) * sum_unit_;
    }
  }
  return Interval::around(static_cast<double>(sum), error);
}

}  // namespace ck_jit::check

#include "src/ops/attention/bounds.hpp"

#include <algorithm>
#include <cmath>

#include "src/ops/attention/scores.hpp"

namespace ck_jit::check {
namespace {

using std::int64_t;
using Row = std::vector<double>;
using Sequence = AttentionOperands::Sequence;
using Bounds = std::vector<Interval>;

constexpr double kUnit = 0x1p-24;

Estimate operator*(Estimate x, Estimate y) {
  const double value = x.value * y.value;
  return {value, x.error * (std::abs(y.value) + y.error) + y.error * std::abs(x.value) +
                     2 * kUnit * std::abs(value)};
}

Estimate exp_of(Estimate score, double less) {
  const double power = score.value - less, value = std::exp(power);
  return {value, value * std::expm1(score.error + kUnit * (32 + 4 * std::abs(power))) + 0x1p-120};
}

Interval interval_of(Estimate x) { return Interval::around(x.value, x.error); }

// Of rows, each times a weight that is first rounded to `type`.
class WeightedSum {
 public:
  WeightedSum(std::size_t width, DType type)
      : sums_(width), sizes_(width), rounding_(unit_roundoff(type)) {}

  void add(Estimate weight, const Row& row) {
    const double error = weight.error + rounding_ * std::abs(weight.value);
    for (std::size_t i = 0; i < row.size(); ++i) {
      sums_[i].value += weight.value * row[i], sums_[i].error += error * std::abs(row[i]);
      sizes_[i] += std::abs(weight.value * row[i]);
    }
    ++count_;
  }

  Bounds times(Estimate factor) const {
    Bounds bounds;
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      const double of_sums = sizes_[i] * kUnit * (8 + 4 * std::sqrt(count_));
      bounds.push_back(interval_of(Estimate{sums_[i].value, sums_[i].error + of_sums} * factor));
    }
    return bounds;
  }

 private:
  std::vector<Estimate> sums_;
  Row sizes_;
  double rounding_, count_ = 0;
};

// The softmax of scores, whose weights are yet to be divided by their total.
class Softmax {
 public:
  explicit Softmax(const std::vector<Estimate>& scores) {
    for (const Estimate& score : scores) top_ = std::max(top_, score.value);
    for (const Estimate& score : scores) {
      total_.value += weight(score).value, total_.error += weight(score).error;
    }
    total_.error += total_.value * kUnit * (16 + 2 * std::sqrt(static_cast<double>(scores.size())));
  }

  Estimate weight(Estimate score) const { return exp_of(score, top_); }

  Estimate factor() const {
    if (total_.value == 0) return {};
    return {1 / total_.value, 1 / (total_.value - total_.error) - 1 / total_.value};
  }

  Interval lse() const {
    if (total_.value == 0) return {-HUGE_VAL, -HUGE_VAL};
    const double value = top_ + std::log(total_.value);
    return Interval::around(value, 2 * total_.error / total_.value +
                                       8 * kUnit * (1 + std::abs(top_) + std::abs(value)));
  }

 private:
  double top_ = -HUGE_VAL;
  Estimate total_;
};

class SequenceBounds {
 public:
  SequenceBounds(const AttentionOperands& operands, const Sequence& sequence)
      : operands_(operands),
        s_(operands.signature()),
        x_(sequence),
        scorer_(operands, sequence),
        group_(operands.problem().heads / operands.problem().kv_heads) {}

  Bounds forward(bool of_lse, int64_t head, int64_t query) {
    const Row q = row_of("q", head, query);
    std::vector<Estimate> scores;
    std::vector<std::pair<int64_t, double>> kept;
    for (int64_t key = 0; key < x_.kv_len; ++key) {
      if (!scorer_.in_window(query, key)) continue;
      const Score score = scorer_.score(head, query, key, dot(q, key_row("k", head, key)));
      if (score.is_seen) scores.push_back(score.value), kept.emplace_back(key, score.kept);
    }
    if (const Tensor* sinks = operands_.find("sinks")) scores.push_back({sinks->at({}, 0, head)});
    const Softmax softmax(scores);
    if (of_lse) return {softmax.lse()};
    WeightedSum sum(s_.v_head_dim, s_.dtype);
    for (std::size_t i = 0; i < kept.size(); ++i) {
      sum.add(softmax.weight(scores[i]) * Estimate{kept[i].second},
              key_row("v", head, kept[i].first));
    }
    return sum.times(softmax.factor());
  }

  Bounds merge(bool of_lse, int64_t head, int64_t query) const {
    const std::vector<Estimate> lses = {{row_of("first_lse", head, query)[0]},
                                        {row_of("second_lse", head, query)[0]}};
    const Softmax softmax(lses);
    if (of_lse) return {softmax.lse()};
    WeightedSum sum(s_.v_head_dim, DType::f32);
    sum.add(softmax.weight(lses[0]), row_of("first", head, query));
    sum.add(softmax.weight(lses[1]), row_of("second", head, query));
    return sum.times(softmax.factor());
  }

  Bounds of_query(const std::string& name, int64_t head, int64_t query) {
    const Query own = query_of(head, query);
    if (name == "delta") return {interval_of(own.delta), {1, 1}};
    WeightedSum dq(s_.head_dim, s_.dtype);
    // Outside its own sequence, a packed gradient is not written.
    Bounds gradient(operands_.problem().kv_len, {-HUGE_VAL, HUGE_VAL});
    for (int64_t key = 0; key < x_.kv_room; ++key) {
      const Pair pair = pair_of(own, key);
      gradient[x_.kv_first + key] = interval_of(pair.of_operand);
      if (pair.is_seen) dq.add(pair.of_product, key_row("k", head, key));
    }
    return name == "dq" ? dq.times({scorer_.scale()}) : gradient;
  }

  Bounds of_key(bool of_v, int64_t kv_head, int64_t key) {
    WeightedSum sum(of_v ? s_.v_head_dim : s_.head_dim, s_.dtype);
    for (int64_t head = kv_head * group_; head < (kv_head + 1) * group_; ++head) {
      for (int64_t query = 0; query < x_.q_len; ++query) {
        if (!scorer_.in_window(query, key)) continue;
        const Query own = query_of(head, query);
        const Pair pair = pair_of(own, key);
        sum.add(of_v ? pair.weight : pair.of_product, of_v ? own.dout : own.q);
      }
    }
    return sum.times({of_v ? 1 : scorer_.scale()});
  }

  void add_sink_gradient(int64_t head, WeightedSum& sum) const {
    const Estimate sink = {operands_.find("sinks")->at({}, 0, head)};
    for (int64_t query = 0; query < x_.q_len; ++query) {
      const Query own = query_of(head, query);
      sum.add(exp_of(sink, own.lse) * own.delta, {-1});
    }
  }

 private:
  struct Query {
    int64_t head, index;
    Row q, dout;
    double lse;
    Estimate delta;
  };

  // The weight, and the gradients of the scaled product and of gradient_of.
  struct Pair {
    bool is_seen = false;
    Estimate weight, of_product, of_operand;
  };

  Row row_of(const char* name, int64_t head, int64_t query) const {
    return operands_.query_row(*operands_.find(name), x_, head, query);
  }

  // Valid until the next call.
  const Row& key_row(const char* name, int64_t head, int64_t key) {
    operands_.key_row(*operands_.find(name), x_, head / group_, key, row_);
    return row_;
  }

  Query query_of(int64_t head, int64_t index) const {
    Query own = {head,
                 index,
                 row_of("q", head, index),
                 row_of("dout", head, index),
                 row_of("lse", head, index)[0],
                 {}};
    own.delta = dot(own.dout, row_of("out", head, index));
    if (operands_.find("dlse") != nullptr) own.delta.value -= row_of("dlse", head, index)[0];
    own.delta.error += 2 * kUnit * std::abs(own.delta.value);
    return own;
  }

  Pair pair_of(const Query& own, int64_t key) {
    if (!scorer_.in_window(own.index, key)) return {};
    const Score score =
        scorer_.score(own.head, own.index, key, dot(own.q, key_row("k", own.head, key)));
    if (!score.is_seen) return {};
    const Estimate weight = exp_of(score.value, own.lse);
    const Estimate of_weight = dot(own.dout, key_row("v", own.head, key)) * Estimate{score.kept};
    const Estimate of_score =
        weight * Estimate{of_weight.value - own.delta.value, of_weight.error + own.delta.error};
    return {true, weight * Estimate{score.kept}, of_score * score.slope,
            of_score * score.operand_slope};
  }

  const AttentionOperands& operands_;
  const codegen::attention::Signature& s_;
  const Sequence& x_;
  Scorer scorer_;
  int64_t group_;
  Row row_;
};

Bounds sink_gradients(const AttentionOperands& operands, const Sample& sample) {
  Bounds bounds(operands.problem().heads);
  for (const int64_t head : sample.columns) {
    WeightedSum sum(1, DType::f32);
    for (const Sequence& x : operands.sequences())
      SequenceBounds(operands, x).add_sink_gradient(head, sum);
    bounds[head] = sum.times({1})[0];
  }
  return bounds;
}

}  // namespace

Bounds attention_bounds(const AttentionOperands& operands, const Sample& sample, int64_t row) {
  const std::string& name = sample.output.name();
  if (name == "dsinks") return sink_gradients(operands, sample);
  const bool of_keys = name == "dk" || name == "dv";
  const auto& all = operands.sequences();
  const auto holds_row = [&](const Sequence& x) {
    return row < (of_keys ? x.kv_first + x.kv_room : x.q_first + x.q_len);
  };
  const Sequence& x = operands.packs_queries() ? *std::find_if(all.begin(), all.end(), holds_row)
                                               : all[sample.place.outer];
  SequenceBounds bounds(operands, x);
  const int64_t head = sample.place.inner;
  if (of_keys) return bounds.of_key(name == "dv", head, row - x.kv_first);
  if (operands.signature().is_backward()) return bounds.of_query(name, head, row - x.q_first);
  if (operands.signature().is_merge()) return bounds.merge(name == "lse", head, row);
  return bounds.forward(name == "lse", head, row - x.q_first);
}

}  // namespace ck_jit::check

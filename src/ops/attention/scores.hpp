// One score of attention in float64, with how far a kernel's may lie from it.
#pragma once

#include <cstdint>
#include <vector>

#include "src/ops/attention/operands.hpp"

namespace ck_jit::check {

/// A value, and the most that a correct kernel errs by.
struct Estimate {
  double value = 0, error = 0;
};

/// As a kernel sums it in f32.
Estimate dot(const std::vector<double>& x, const std::vector<double>& y);

struct Score {
  bool is_seen = false;
  Estimate value;
  Estimate slope = {1, 0}, operand_slope;  // by the scaled product, and by gradient_of
  double kept = 1;                         // dropout's factor
};

class Scorer {
 public:
  Scorer(const AttentionOperands& operands, const AttentionOperands::Sequence& sequence);

  double scale() const { return scale_; }
  bool in_window(std::int64_t query, std::int64_t key) const;
  Score score(std::int64_t head, std::int64_t query, std::int64_t key, Estimate product) const;

 private:
  const AttentionOperands& operands_;
  const AttentionOperands::Sequence& sequence_;
  double scale_;
  std::int64_t shift_;
};

}  // namespace ck_jit::check

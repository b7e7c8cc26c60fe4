// What a correct attention kernel may write.
#pragma once

#include <cstdint>
#include <vector>

#include "src/ops/attention/operands.hpp"

namespace ck_jit::check {

/// For each column of one row of the sample's output, of which at least its own are right.
std::vector<Interval> attention_bounds(const AttentionOperands& operands, const Sample& sample,
                                       std::int64_t row);

}  // namespace ck_jit::check

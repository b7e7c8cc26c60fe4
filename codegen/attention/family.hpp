// Attention's kernels. A bucket holds the launches with a like count of rows for each KV head.
#pragma once

#include <memory>
#include <utility>

#include "codegen/attention/problem.hpp"

namespace ck_jit::codegen::attention {

FamilyPtr make_family(std::shared_ptr<const AttentionProblem> problem, const Target& target,
                      Card card);

/// The first and the last that a checked problem's launches may get.
std::pair<int, int> buckets_of(const Description& problem);

}  // namespace ck_jit::codegen::attention

// Picks a few kernels so that each of many cases has one that is nearly its best.
#pragma once

#include <cstddef>
#include <vector>

namespace ck_jit::codegen {

/// The estimated time of each case, in a row for each kernel.
using CostTable = std::vector<std::vector<double>>;

std::size_t index_of_least(const std::vector<double>& values);
/// The least time of each case.
std::vector<double> least_times(const CostTable& costs);

/// Rows of the table, in ascending order: `kept`, and others, up to `most` in all, while they gain
/// enough to be worth compiling.
std::vector<std::size_t> cover(const CostTable& costs, std::size_t most,
                               std::vector<std::size_t> kept = {});

}  // namespace ck_jit::codegen

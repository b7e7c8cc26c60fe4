// Picks a few kernels so that each of many cases has one that is nearly its best.
#pragma once

#include <cstddef>
#include <vector>

namespace ck_jit::codegen {

/// The estimated time of each kernel, in a row for each case.
using CostTable = std::vector<std::vector<double>>;

std::size_t index_of_least(const std::vector<double>& values);

/// Columns of the table, in the order in which they were picked. The first
/// `exact_rows` get their very best. Others are added, up to `most`, while a row loses more than
/// the cost model errs by.
std::vector<std::size_t> cover(const CostTable& costs, std::size_t exact_rows, std::size_t most);

}  // namespace ck_jit::codegen

// What a GemmProblem means: its defaults, its limits and the shapes of its operands.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>

#include "codegen/expression.hpp"

namespace ck_jit::codegen {

inline constexpr std::int64_t kMaxBatch = max_size;  // batch times outer batch
inline constexpr std::int64_t kMaxGroups = 4096;
inline constexpr std::int64_t kMaxSpan = std::int64_t{1} << 40;  // elements that an operand spans

constexpr std::int64_t ceil_div(std::int64_t x, std::int64_t y) { return (x + y - 1) / y; }
constexpr std::int64_t round_up(std::int64_t x, std::int64_t y) { return ceil_div(x, y) * y; }

/// Checks a problem, and fills in every type and layout that it leaves unspecified. Leading
/// dimensions and strides stay as they are, since a launch may change the sizes they follow from.
GemmProblem resolve(const GemmProblem& problem);

/// The epilogue of a resolved problem, with every operand's type and layout.
Expression epilogue_of(const GemmProblem& resolved);

/// True if A is f16 or bf16 and B is i8, fp8 or u4. A u4 without zero points stands for B - 8.
bool has_quantised_weights(DType a, DType b);

struct Shape {
  std::int64_t rows = 0, columns = 0;
};

/// The factors of one A (m x k) or one B (k x n, or k x 2n if gated).
Shape a_scale_shape(const Scale& scale, std::int64_t m, std::int64_t k);
Shape b_scale_shape(const Scale& scale, std::int64_t k, std::int64_t columns);

}  // namespace ck_jit::codegen

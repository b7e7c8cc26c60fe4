// What a GemmProblem means: its defaults, its limits and the shapes of its operands.
#pragma once

#include <ck_jit/types.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "codegen/common/dtype.hpp"
#include "codegen/common/expression.hpp"
#include "codegen/common/fields.hpp"
#include "codegen/common/sizes.hpp"

namespace ck_jit::codegen {

inline constexpr std::int64_t kMaxBatch = max_size;  // batch times outer batch
inline constexpr std::int64_t kMaxGroups = 4096;

/// Checks a problem, and fills in every type and layout that it leaves unspecified. Leading
/// dimensions and strides stay as they are, since a launch may change the sizes they follow from.
GemmProblem resolve(const GemmProblem& problem);

/// The epilogue of a resolved problem, with every operand's type and layout.
Expression epilogue_of(const GemmProblem& resolved);

/// True if A is f32, f16 or bf16 and B has 8 or 4 bits. A u4 without zero points stands for B - 8.
bool has_quantised_weights(DType a, DType b);
/// The same, or A is f32 and B has 16 bits.
bool has_narrower_weights(DType a, DType b);
/// Whether a product may have operands of these types.
bool multiplies(DType a, DType b);

struct Shape {
  std::int64_t rows = 0, columns = 0;
};

constexpr Layout flipped(Layout layout) {
  return layout == Layout::row_major ? Layout::col_major : Layout::row_major;
}

inline constexpr std::array<std::string_view, 5> kScalingNames = {"none", "tensor", "channel",
                                                                  "group", "block"};

constexpr std::string_view name_of(Scaling scaling) {
  return kScalingNames[static_cast<std::size_t>(scaling)];
}

constexpr bool varies_along_k(const Scale& scale) {
  return scale.scaling == Scaling::group || scale.scaling == Scaling::block;
}

/// What every k of a resolved problem is a multiple of.
inline std::int64_t unit_of_k(const GemmProblem& resolved) {
  return std::max(packing_of(resolved.a.dtype), packing_of(resolved.b.dtype));
}

// The checks that a problem and each of its launches share. `name` is the field's own.

void check_batch(std::int64_t batch, std::int64_t outer_batch);
/// Gives the leading dimension, which for an `ld` of 0 is the packed one.
std::int64_t checked_ld(const char* name, std::int64_t ld, Layout layout, Shape shape);
/// Gives the stride, which for an unset one is `packed`.
std::int64_t checked_stride(const char* name, std::int64_t stride, std::int64_t packed);

/// The factors of one A (m x k) or one B (k x n, or k x 2n if gated).
Shape a_scale_shape(const Scale& scale, std::int64_t m, std::int64_t k);
Shape b_scale_shape(const Scale& scale, std::int64_t k, std::int64_t columns);

}  // namespace ck_jit::codegen

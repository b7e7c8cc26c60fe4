#include "codegen/gemm/problem.hpp"

#include <algorithm>
#include <utility>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/epilogue.hpp"

namespace ck_jit::codegen {
namespace {

void resolve_type(std::string_view name, DType& type, DType fallback) {
  if (type == DType::unspecified) type = fallback;
  if (type == DType::unspecified) reject("{} has no type; give one of {}", name, dtype_names());
  if (!is_known(type)) {
    reject("{} has the unknown type {}; give one of {}", name, static_cast<int>(type),
           dtype_names());
  }
  if (type == DType::u4 && name != "B") reject("{} cannot be u4; only B can", name);
  if (type == DType::f4e2m1 && name != "A" && name != "B")
    reject("{} cannot be f4e2m1; only A and B can", name);
  if (type == DType::f8e8m0) reject("{} cannot be f8e8m0; only a scale can", name);
}

void resolve_layout(std::string_view name, Layout& layout, Layout fallback) {
  if (layout == Layout::unspecified) layout = fallback;
  if (layout != Layout::row_major && layout != Layout::col_major) {
    reject("{} has the unknown layout {}; give row_major or col_major", name,
           static_cast<int>(layout));
  }
}

void resolve_matrix(std::string_view name, Matrix& matrix, DType type, Layout layout) {
  resolve_type(name, matrix.dtype, type);
  resolve_layout(name, matrix.layout, layout);
}

DType default_output(const GemmProblem& p) {
  if (is_narrow_float(p.a.dtype)) return DType::bf16;
  if (p.a.dtype != DType::i8) return p.a.dtype;
  const bool scaled = p.a_scale.scaling != Scaling::none || p.b_scale.scaling != Scaling::none;
  return scaled ? DType::bf16 : DType::i32;
}

void check_input_types(const GemmProblem& p) {
  const DType a = p.a.dtype, b = p.b.dtype;
  if (a == DType::i32) reject("A cannot be i32; integer products take i8 and give i32");
  if (!multiplies(a, b)) {
    reject(
        "A is {} and B is {}; they must be of one type, or both fp8 or fp4, or A must be f32, f16 "
        "or bf16 and B narrower",
        name_of(a), name_of(b));
  }
  if (bits_of(a) == 4 && p.a.layout != Layout::row_major)
    reject("a {} A is packed along k, so its layout must be row_major", name_of(a));
  if (bits_of(b) == 4 && p.b.layout != Layout::col_major)
    reject("a {} B is packed along k, so its layout must be col_major", name_of(b));
}

void check_scale_type(const char* name, const Scale& scale, DType elements) {
  if (scale.dtype == DType::f32 || is_half(scale.dtype)) return;
  const bool suits = scale.dtype == DType::f8e8m0
                         ? is_narrow_float(elements)
                         : scale.dtype == DType::f8e4m3 && elements == DType::f4e2m1;
  if (!suits || !varies_along_k(scale)) {
    reject(
        "{} is {}; scales are f32, f16 or bf16, or along k also f8e8m0 for fp8 and fp4, and f8e4m3 "
        "for fp4",
        name, name_of(scale.dtype));
  }
}

void check_scale_size(const char* name, const Scale& scale, bool of_weights) {
  const std::int64_t size = scale.size;
  const bool is_usual = size >= 32 && size % 32 == 0 && size <= max_size;
  if (scale.dtype == DType::f8e4m3) {
    if (size != 16) reject("{} has groups of {}, but f8e4m3 scales have 16", name, size);
  } else if (of_weights) {
    if (!is_usual) reject("{} has groups of {}; the size must be a multiple of 32", name, size);
  } else if (!is_usual || (size > 64 && size % 128 != 0)) {
    reject("{} has groups of {}; the size must be 32, 64 or a multiple of 128", name, size);
  }
}

void resolve_scale(const char* name, Scale& scale, const GemmProblem& p, const Matrix& matrix) {
  check_enum(name, scale.scaling, Scaling::block);
  const bool weights = &matrix == &p.b && has_quantised_weights(p.a.dtype, p.b.dtype);
  if (scale.zero_points &&
      (!weights || is_narrow_float(matrix.dtype) || scale.scaling == Scaling::none)) {
    reject("{} has zero points, which need scaled i8 or u4 weights and an f32, f16 or bf16 A",
           name);
  }
  if (scale.scaling == Scaling::none) {
    scale = {};
    return;
  }
  check_scale_type(name, scale, matrix.dtype);
  resolve_layout(name, scale.layout, matrix.layout);
  if (!varies_along_k(scale)) {
    scale.size = Scale().size;
    scale.layout = matrix.layout;
    return;
  }

  if (bits_of(matrix.dtype) > 8) {
    reject("{} varies along k, which needs an operand of 8 or 4 bits, not {}", name,
           name_of(matrix.dtype));
  }
  check_scale_size(name, scale, weights);
}

void check_groups(const Groups& groups) {
  check_enum("groups.grouping", groups.grouping, Grouping::depth);
  if (groups.grouping == Grouping::none && groups.count != 0) {
    reject("groups.count is {}, but groups.grouping is none; set it to rows or depth",
           groups.count);
  }
  if (groups.grouping != Grouping::none && (groups.count < 1 || groups.count > kMaxGroups)) {
    reject("groups.count is {}; it must be from 1 to {}", groups.count, kMaxGroups);
  }
}

void check_depth_groups(const GemmProblem& p) {
  if (p.batch != 1 || p.outer_batch != 1 || p.pointer_arrays)
    reject("groups along k each have their own D, so they cannot be a batch as well");
  if (bits_of(p.a.dtype) == 4 || bits_of(p.b.dtype) == 4 || varies_along_k(p.a_scale) ||
      varies_along_k(p.b_scale)) {
    reject("a group along k starts anywhere, so it takes no 4-bit type and no scales along k");
  }
}

void check_placement(const GemmProblem& p, std::int64_t b_columns) {
  checked_ld("lda", p.a.ld, p.a.layout, {p.m, p.k});
  checked_ld("ldb", p.b.ld, p.b.layout, {p.k, b_columns});
  checked_ld("ldc", p.c.ld, p.c.layout, {p.m, p.n});
  checked_ld("ldd", p.d.ld, p.d.layout, {p.m, p.n});
  for (const Matrix* matrix : {&p.a, &p.b, &p.c, &p.d}) {
    checked_stride("a batch stride", matrix->stride, 0);
    checked_stride("an outer batch stride", matrix->outer_stride, 0);
  }
  if (p.k_range.sizing != Sizing::dynamic && p.k % unit_of_k(p) != 0) {
    const bool of_b = bits_of(p.b.dtype) == 4;
    reject("k is {}; a {} {} needs a multiple of {}", p.k, name_of((of_b ? p.b : p.a).dtype),
           of_b ? "B" : "A", unit_of_k(p));
  }
}

}  // namespace

void check_batch(std::int64_t batch, std::int64_t outer_batch) {
  check_size("batch", batch);
  check_size("outer_batch", outer_batch);
  if (batch * outer_batch > kMaxBatch) {
    reject("batch times outer_batch is {}; the limit is {}", batch * outer_batch, kMaxBatch);
  }
}

std::int64_t checked_ld(const char* name, std::int64_t ld, Layout layout, Shape shape) {
  const bool by_rows = layout == Layout::row_major;
  const std::int64_t packed = by_rows ? shape.columns : shape.rows;
  if (ld == 0) return std::max<std::int64_t>(packed, 1);
  if (ld < packed) {
    reject("{} is {}, but a {} of this {} x {} matrix has {} elements; give at least that, or 0",
           name, ld, by_rows ? "row" : "column", shape.rows, shape.columns, packed);
  }
  if (ld > kMaxSpan) reject("{} is {}; the limit is {}", name, ld, kMaxSpan);
  return ld;
}

std::int64_t checked_stride(const char* name, std::int64_t stride, std::int64_t packed) {
  if (stride == unset) return packed;
  if (stride < 0 || stride > kMaxSpan) {
    reject("{} is {}; it must be from 0 to {}", name, stride, kMaxSpan);
  }
  return stride;
}

GemmProblem resolve(const GemmProblem& problem) {
  GemmProblem p = problem;
  check_size("m", p.m);
  check_size("n", p.n);
  check_size("k", p.k);
  check_range("m", p.m_range);
  check_range("n", p.n_range);
  check_range("k", p.k_range);
  check_batch(p.batch, p.outer_batch);
  check_enum("math", p.math, Math::flush_denormals);
  check_groups(p.groups);

  resolve_matrix("A", p.a, DType::unspecified, Layout::row_major);
  resolve_matrix("B", p.b, p.a.dtype, Layout::col_major);
  resolve_matrix("D", p.d, default_output(p), Layout::row_major);
  resolve_matrix("C", p.c, p.d.dtype, p.d.layout);
  check_input_types(p);
  if (p.math == Math::tf32 && p.a.dtype != DType::f32) {
    reject("math is tf32, which needs f32 operands, not {}", name_of(p.a.dtype));
  }

  resolve_scale("a_scale", p.a_scale, p, p.a);
  resolve_scale("b_scale", p.b_scale, p, p.b);
  if (varies_along_k(p.a_scale) && varies_along_k(p.b_scale) && p.a_scale.size != p.b_scale.size) {
    reject("a_scale has groups of {} and b_scale of {}; they must be equal", p.a_scale.size,
           p.b_scale.size);
  }

  if (p.groups.grouping == Grouping::depth) check_depth_groups(p);

  for (OperandType& operand : p.operand_types) {
    const std::string name = fmt::format("the operand '{}'", operand.name);
    resolve_type(name, operand.dtype, p.d.dtype);
    resolve_layout(name, operand.layout, p.d.layout);
  }
  check_placement(p, epilogue_of(p).gated ? 2 * p.n : p.n);
  return p;
}

Expression epilogue_of(const GemmProblem& resolved) {
  Expression epilogue = parse_epilogue(resolved.epilogue);
  for (const OperandType& described : resolved.operand_types) {
    const auto operand =
        std::find_if(epilogue.operands.begin(), epilogue.operands.end(),
                     [&](const ExpressionOperand& used) { return used.name == described.name; });
    if (operand == epilogue.operands.end()) {
      reject("operand_types describes '{}', which the epilogue does not use", described.name);
    }
    if (operand->dtype != DType::unspecified) {
      reject("operand_types describes '{}' twice", described.name);
    }
    operand->dtype = described.dtype;
    if (operand->indexing == Indexing::matrix) operand->layout = described.layout;
  }
  for (ExpressionOperand& operand : epilogue.operands) {
    if (operand.dtype == DType::unspecified)
      operand.dtype = operand.is_amax() ? DType::f32 : resolved.d.dtype;
    if (operand.is_amax() && operand.dtype != DType::f32)
      reject("the amax '{}' is {}, but must be f32", operand.name, name_of(operand.dtype));
    if (operand.layout == Layout::unspecified) operand.layout = resolved.d.layout;
  }
  return epilogue;
}

bool has_quantised_weights(DType a, DType b) {
  return (is_half(a) || a == DType::f32) && bits_of(b) <= 8;
}

bool has_narrower_weights(DType a, DType b) {
  return has_quantised_weights(a, b) || (a == DType::f32 && is_half(b));
}

bool multiplies(DType a, DType b) {
  return a == b || (is_narrow_float(a) && is_narrow_float(b)) || has_narrower_weights(a, b);
}

Shape a_scale_shape(const Scale& scale, std::int64_t m, std::int64_t k) {
  switch (scale.scaling) {
    case Scaling::tensor: return {1, 1};
    case Scaling::channel: return {m, 1};
    case Scaling::group: return {m, ceil_div(k, scale.size)};
    case Scaling::block: return {ceil_div(m, scale.size), ceil_div(k, scale.size)};
    default: return {0, 0};
  }
}

Shape b_scale_shape(const Scale& scale, std::int64_t k, std::int64_t columns) {
  const Shape transposed = a_scale_shape(scale, columns, k);
  return {transposed.columns, transposed.rows};
}

}  // namespace ck_jit::codegen

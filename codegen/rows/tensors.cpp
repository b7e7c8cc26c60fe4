#include "codegen/rows/tensors.hpp"

#include <array>

#include "codegen/common/dtype.hpp"
#include "templates/rows/params.hpp"

namespace ck_jit::codegen::rows {

using device::rows::Params;

Extent TensorSpec::extent(const Signature& s, std::int64_t m, std::int64_t n) const {
  switch (kind) {
    case matrix: return {m, s.row_length(n)};
    case statistics: return {1, m * s.statistics_per_row()};
    case scales: return {m, s.scales_per_row(n)};
    case by_row: return {m, 1};
    case by_column: return {1, s.columns(n)};
    case table: return {m, s.columns(n)};
    default: return {1, 1};
  }
}

std::vector<TensorSpec> tensors_of(const Signature& s) {
  using T = TensorSpec;
  const auto only_if = [](bool condition, T::Use use) { return condition ? use : T::absent; };
  const bool forward = !s.backward, reads_y = s.backward && s.is_softmax();
  const bool has_weight = s.weight != DType::unspecified, has_bias = s.bias != DType::unspecified;
  const bool has_residual = s.residual != DType::unspecified;
  const T::Use saved = forward ? T::optional_output : T::input;

#define PACKED(name) offsetof(Params, name), offsetof(ck_jit_rows_args, name)
#define STRIDED(name, ld) PACKED(name), offsetof(ck_jit_rows_args, ld)
  // clang-format off
  std::vector<T> tensors = {
      {"x",        T::matrix,     s.x,        only_if(!reads_y, T::input),       STRIDED(x, ldx)},
      {"y",        T::matrix,     s.y,        only_if(forward, T::output),       STRIDED(y, ldy)},
      {"residual", T::matrix,     s.residual, only_if(has_residual, T::input),   STRIDED(residual, ld_residual)},
      {"sum",      T::matrix,     s.residual, only_if(has_residual && forward, T::optional_output), STRIDED(sum, ld_sum)},
      {"dy",       T::matrix,     s.y,        only_if(!forward, T::input),       STRIDED(dy, ld_dy)},
      {"dx",       T::matrix,     s.x,        only_if(!forward, T::output),      STRIDED(dx, ld_dx)},
      {"weight",   T::by_column,  s.weight,   only_if(has_weight, T::input),                       PACKED(weight)},
      {"bias",     T::by_column,  s.bias,     only_if(has_bias && forward, T::input),              PACKED(bias)},
      {"dweight",  T::by_column,  s.weight,   only_if(has_weight && !forward, T::optional_output), PACKED(dweight)},
      {"dbias",    T::by_column,  s.bias,     only_if(has_bias && !forward, T::optional_output),   PACKED(dbias)},
      {"mean",     T::statistics, s.real(),   only_if(s.traits->statistics > 1, saved),            PACKED(mean)},
      {"rstd",     T::statistics, s.real(),   only_if(s.traits->statistics > 0, saved),            PACKED(rstd)},
      {"scale",    T::scales,     s.scale,    only_if(s.quantize != 0, T::output),                 PACKED(scale)},
  };
  // clang-format on
#undef STRIDED
#undef PACKED
  if (reads_y) tensors[1].use = T::input, tensors[1].param = offsetof(Params, x);

  constexpr std::array kKinds = {T::scalar, T::by_row, T::by_column, T::table};
  std::size_t param = offsetof(Params, operands);
  for (const ExpressionOperand& operand : s.epilogue.operands) {
    tensors.push_back({operand.name, kKinds.at(static_cast<std::size_t>(operand.indexing)),
                       operand.dtype, T::input, param});
    param += sizeof(device::rows::OperandRef);
  }
  return tensors;
}

double bytes_moved(const std::vector<TensorSpec>& tensors, const Signature& s, std::int64_t m,
                   std::int64_t n) {
  double bytes = 0;
  for (const TensorSpec& tensor : tensors) {
    if (tensor.use == TensorSpec::absent || tensor.kind == TensorSpec::statistics) continue;
    const auto [rows, columns] = tensor.extent(s, m, n);
    bytes += static_cast<double>(rows) * static_cast<double>(bytes_of(tensor.dtype, columns));
  }
  return bytes;
}

}  // namespace ck_jit::codegen::rows

// Row operations in C++17: inline code over <ck_jit/rows.h>, which describes the fields.
#pragma once

#include <ck_jit/rows.h>
#include <ck_jit/operation.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace ck_jit {
inline namespace v0_2 {
namespace detail {
struct RowBinding;
}  // namespace detail

inline constexpr std::int64_t whole_row = CK_JIT_WHOLE_ROW;

/// A field that the operation does not have must keep its default.
template <ck_jit_rows_op Op>
struct RowProblem {
  using Binding = detail::RowBinding;

  std::int64_t m = 0, n = 0;
  DType dtype = DType::unspecified;
  DType y_dtype = DType::unspecified;
  DType weight = DType::unspecified, bias = DType::unspecified, residual = DType::unspecified;
  bool backward = false;
  bool log = false;
  std::int64_t quantize = 0;
  std::string epilogue{};
  std::vector<OperandType> operand_types{};
  SizeRange m_range{}, n_range{};
  std::int64_t channels = 0, groups = 0;
  bool channels_last = false;
  DType scale_dtype = DType::unspecified;
};

using RmsNormProblem = RowProblem<CK_JIT_RMS_NORM>;
using LayerNormProblem = RowProblem<CK_JIT_LAYER_NORM>;
using GroupNormProblem = RowProblem<CK_JIT_GROUP_NORM>;
using SoftmaxProblem = RowProblem<CK_JIT_SOFTMAX>;
using QuantizeProblem = RowProblem<CK_JIT_QUANTIZE>;

struct RowArgs {
  const void* x = nullptr;
  void* y = nullptr;
  const void* weight = nullptr;
  const void* bias = nullptr;
  const void* residual = nullptr;
  void* sum = nullptr;
  void* mean = nullptr;
  void* rstd = nullptr;
  void* scale = nullptr;
  double eps = 1e-5;

  const void* dy = nullptr;
  void* dx = nullptr;
  void* dweight = nullptr;
  void* dbias = nullptr;

  std::int64_t m = unset, n = unset;
  std::int64_t ldx = 0, ldy = 0, ld_residual = 0, ld_sum = 0, ld_dy = 0, ld_dx = 0;

  std::vector<Operand> operands{};
  void* workspace = nullptr;
  std::size_t workspace_size = 0;
};

namespace detail {

struct RowBinding {
  using Args = RowArgs;
  using Description = ck_jit_rows_problem;
  static constexpr auto run = ck_jit_rows;
  static constexpr auto workspace_size = ck_jit_rows_get_workspace_size;
  static constexpr auto create = ck_jit_rows_problem_create;
  static constexpr auto run_plan = ck_jit_rows_plan_run;

  /// The result borrows `x.operands`.
  static ck_jit_rows_args to_c(const Args& x) {
    // clang-format off
    return {sizeof(ck_jit_rows_args), x.x, x.y, x.weight, x.bias, x.residual, x.sum, x.mean, x.rstd,
            x.scale, x.eps, x.dy, x.dx, x.dweight, x.dbias, x.m, x.n,
            x.ldx, x.ldy, x.ld_residual, x.ld_sum, x.ld_dy, x.ld_dx,
            x.operands.data(), x.operands.size(), x.workspace, x.workspace_size};
    // clang-format on
  }

  template <ck_jit_rows_op Op>
  static Description describe(const RowProblem<Op>& p) {
    using detail::to_c;
    Description c{};
    c.op = Op, c.backward = p.backward, c.log = p.log, c.quantize = p.quantize;
    c.m = p.m, c.m_range = range_to_c(p.m_range);
    c.n = p.n, c.n_range = range_to_c(p.n_range);
    c.dtype = to_c(p.dtype), c.y_dtype = to_c(p.y_dtype), c.scale_dtype = to_c(p.scale_dtype);
    c.weight = to_c(p.weight), c.bias = to_c(p.bias), c.residual = to_c(p.residual);
    c.channels = p.channels, c.groups = p.groups, c.channels_last = p.channels_last;
    c.epilogue = c_text(p.epilogue, "the epilogue");
    return c;
  }
};

}  // namespace detail

/// Each is called as gemm() is: rms_norm([context,] problem, args[, stream]).
inline constexpr detail::Function<RmsNormProblem> rms_norm{};
inline constexpr detail::Function<LayerNormProblem> layer_norm{};
inline constexpr detail::Function<GroupNormProblem> group_norm{};
inline constexpr detail::Function<SoftmaxProblem> softmax{};
inline constexpr detail::Function<QuantizeProblem> quantize{};

using RowPlan = BasicPlan<detail::RowBinding>;

}  // namespace v0_2
}  // namespace ck_jit

// Row operations in C++17: inline code over <ck_jit/rows.h>, which describes the fields.
#pragma once

#include <ck_jit/rows.h>
#include <ck_jit/ck_jit.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace ck_jit {
inline namespace v0_1 {

inline constexpr std::int64_t whole_row = CK_JIT_WHOLE_ROW;

/// A field that the operation does not have must keep its default.
template <ck_jit_rows_op Op>
struct RowProblem {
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
  float* scale = nullptr;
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

/// The result borrows `x.operands`.
inline ck_jit_rows_args to_c(const RowArgs& x) {
  // clang-format off
  return {sizeof(ck_jit_rows_args), x.x, x.y, x.weight, x.bias, x.residual, x.sum, x.mean, x.rstd,
          x.scale, x.eps, x.dy, x.dx, x.dweight, x.dbias, x.m, x.n,
          x.ldx, x.ldy, x.ld_residual, x.ld_sum, x.ld_dy, x.ld_dx,
          x.operands.data(), x.operands.size(), x.workspace, x.workspace_size};
  // clang-format on
}

/// A problem as the C API takes it. It borrows the text of the one that it is made from.
class RowProblemView {
 public:
  template <ck_jit_rows_op Op>
  explicit RowProblemView(const RowProblem<Op>& p) {
    c_.struct_size = sizeof c_;
    c_.op = Op, c_.backward = p.backward, c_.log = p.log, c_.quantize = p.quantize;
    c_.m = p.m, c_.m_range = {to_c(p.m_range.sizing), p.m_range.min, p.m_range.max};
    c_.n = p.n, c_.n_range = {to_c(p.n_range.sizing), p.n_range.min, p.n_range.max};
    c_.dtype = to_c(p.dtype), c_.y_dtype = to_c(p.y_dtype);
    c_.weight = to_c(p.weight), c_.bias = to_c(p.bias), c_.residual = to_c(p.residual);
    c_.channels = p.channels, c_.groups = p.groups, c_.channels_last = p.channels_last;
    c_.epilogue = c_text(p.epilogue, "the epilogue");
    c_.operand_types = types_.data();
    for (const OperandType& x : p.operand_types) {
      if (c_.operand_type_count == types_.size() || x.layout == Layout::col_major) {
        throw Error(Status::invalid_argument, "there are at most 8 operands, all row-major");
      }
      types_[c_.operand_type_count++] = {c_text(x.name, "an operand's name"), to_c(x.dtype)};
    }
  }
  RowProblemView(const RowProblemView&) = delete;
  RowProblemView& operator=(const RowProblemView&) = delete;
  ~RowProblemView() = default;

  const ck_jit_rows_problem* get() const { return &c_; }

  std::shared_ptr<ck_jit_problem> handle() const {
    ck_jit_problem* created = nullptr;
    check(ck_jit_rows_problem_create(&c_, &created));
    return {created, ck_jit_problem_destroy};
  }

 private:
  ck_jit_rows_problem c_{};
  std::array<ck_jit_operand_type, 8> types_{};
};

/// One operation's function, with a context and without.
template <ck_jit_rows_op Op>
struct RowFunction {
  void operator()(Context& context, const RowProblem<Op>& problem, const RowArgs& args,
                  void* stream = nullptr) const {
    const ck_jit_rows_args launch = to_c(args);
    check(ck_jit_rows(context.get(), RowProblemView(problem).get(), &launch, stream));
  }
  void operator()(const RowProblem<Op>& problem, const RowArgs& args,
                  void* stream = nullptr) const {
    (*this)(default_context(), problem, args, stream);
  }
};

}  // namespace detail

/// Each is called as gemm() is: rms_norm([context,] problem, args[, stream]).
inline constexpr detail::RowFunction<CK_JIT_RMS_NORM> rms_norm{};
inline constexpr detail::RowFunction<CK_JIT_LAYER_NORM> layer_norm{};
inline constexpr detail::RowFunction<CK_JIT_GROUP_NORM> group_norm{};
inline constexpr detail::RowFunction<CK_JIT_SOFTMAX> softmax{};
inline constexpr detail::RowFunction<CK_JIT_QUANTIZE> quantize{};

/// A problem whose kernels are loaded on one device.
class RowPlan {
 public:
  /// An empty plan, to be assigned to.
  RowPlan() = default;
  template <ck_jit_rows_op Op>
  RowPlan(Context& context, const RowProblem<Op>& problem) {
    ck_jit_plan* created = nullptr;
    const auto handle = detail::RowProblemView(problem).handle();
    detail::check(ck_jit_plan_create(context.get(), handle.get(), &created));
    handle_ = {created, ck_jit_plan_destroy};
  }

  /// The bytes of workspace that cover every launch.
  std::size_t workspace_size() const { return ck_jit_plan_workspace_size(get()); }

  /// Takes no lock, reads no file and never synchronises, so a graph can capture it.
  void run(const RowArgs& args, void* stream = nullptr) const {
    const ck_jit_rows_args launch = detail::to_c(args);
    detail::check(ck_jit_rows_plan_run(get(), &launch, stream));
  }

  const ck_jit_plan* get() const { return handle_.get(); }

 private:
  std::shared_ptr<ck_jit_plan> handle_;
};

// These do what their namesakes for a GemmProblem do.

template <ck_jit_rows_op Op>
RowPlan plan(Context& context, const RowProblem<Op>& problem) {
  return {context, problem};
}
template <ck_jit_rows_op Op>
RowPlan plan(const RowProblem<Op>& problem) {
  return {default_context(), problem};
}

template <ck_jit_rows_op Op>
std::size_t workspace_size(Context& context, const RowProblem<Op>& problem, const RowArgs& args) {
  const ck_jit_rows_args launch = detail::to_c(args);
  std::size_t size = 0;
  detail::check(ck_jit_rows_get_workspace_size(context.get(), detail::RowProblemView(problem).get(),
                                               &launch, &size));
  return size;
}
template <ck_jit_rows_op Op>
std::size_t workspace_size(const RowProblem<Op>& problem, const RowArgs& args) {
  return workspace_size(default_context(), problem, args);
}

template <ck_jit_rows_op Op>
void prefetch(Context& context, const RowProblem<Op>& problem) {
  detail::check(ck_jit_prefetch(context.get(), detail::RowProblemView(problem).handle().get()));
}
template <ck_jit_rows_op Op>
void prefetch(const RowProblem<Op>& problem) {
  prefetch(default_context(), problem);
}

template <ck_jit_rows_op Op>
Tuning tune(Context& context, const RowProblem<Op>& problem, double budget_seconds = 10) {
  Tuning result{};
  result.struct_size = sizeof result;
  const auto handle = detail::RowProblemView(problem).handle();
  detail::check(ck_jit_tune(context.get(), handle.get(), budget_seconds, &result));
  return result;
}
template <ck_jit_rows_op Op>
Tuning tune(const RowProblem<Op>& problem, double budget_seconds = 10) {
  return tune(default_context(), problem, budget_seconds);
}

}  // namespace v0_1
}  // namespace ck_jit

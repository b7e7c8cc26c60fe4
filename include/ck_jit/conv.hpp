// Convolution in C++17: inline code over <ck_jit/conv.h>, which describes the fields.
#pragma once

#include <ck_jit/conv.h>

#include <algorithm>
#include <ck_jit/operation.hpp>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

namespace ck_jit {
inline namespace v0_2 {

namespace detail {
struct ConvBinding;
}  // namespace detail

/// A number for each spatial axis, outermost first. One number serves them all.
using Extents = std::vector<std::int64_t>;

enum class ConvWeightLayout : ck_jit_conv_weight_layout {
  as_x = CK_JIT_W_AS_X,
  channels_first = CK_JIT_W_CHANNELS_FIRST,
  channels_last = CK_JIT_W_CHANNELS_LAST,
};

template <ck_jit_conv_op Op>
struct BasicConvProblem {
  using Binding = detail::ConvBinding;

  DType dtype = DType::unspecified;
  std::int64_t batch = 1, in_channels = 0, out_channels = 0;
  Extents size{};  // its length is the count of axes
  Extents kernel{}, stride{1}, padding{0}, dilation{1};
  Extents padding_after{};  // empty: as `padding`
  std::int64_t groups = 1;
  bool transposed = false;
  Extents output_padding{0};
  bool channels_last = false;
  ConvWeightLayout w_layout = ConvWeightLayout::as_x;
  DType w_dtype = DType::unspecified, out_dtype = DType::unspecified;
  Math math = Math::standard;
  std::string epilogue{};
  std::vector<OperandType> operand_types{};
  SizeRange batch_range{};
};

using ConvProblem = BasicConvProblem<CK_JIT_CONV>;
using ConvInputGradProblem = BasicConvProblem<CK_JIT_CONV_INPUT_GRAD>;
using ConvWeightGradProblem = BasicConvProblem<CK_JIT_CONV_WEIGHT_GRAD>;

/// A pointer alone is a packed tensor.
struct ConvTensor : ck_jit_conv_tensor {
  // NOLINTNEXTLINE(google-explicit-constructor): so that a pointer serves.
  ConvTensor(const void* address = nullptr, std::initializer_list<std::int64_t> steps = {})
      : ck_jit_conv_tensor{address, {}} {
    if (steps.size() > 5) throw Error(Status::invalid_argument, "a tensor has at most 5 strides");
    std::copy(steps.begin(), steps.end(), strides);
  }
};

struct ConvArgs {
  ConvTensor x{}, w{}, y{}, dy{}, dx{}, dw{};
  std::int64_t batch = unset;
  Extents size{};  // empty: the problem's
  std::vector<Operand> operands{};
  void* workspace = nullptr;
  std::size_t workspace_size = 0;
};

namespace detail {

struct ConvBinding {
  using Args = ConvArgs;
  using Description = ck_jit_conv_problem;
  static constexpr auto run = ck_jit_conv;
  static constexpr auto workspace_size = ck_jit_conv_get_workspace_size;
  static constexpr auto create = ck_jit_conv_problem_create;
  static constexpr auto run_plan = ck_jit_conv_plan_run;

  /// The result borrows `x.operands`.
  static ck_jit_conv_args to_c(const Args& x) {
    // clang-format off
    ck_jit_conv_args c = {sizeof c, x.x, x.w, x.y, x.dy, x.dx, x.dw, x.batch, {unset, unset, unset},
                          x.operands.data(), x.operands.size(), x.workspace, x.workspace_size};
    // clang-format on
    spread("size", x.size, x.size.size(), c.size);
    return c;
  }

  template <ck_jit_conv_op Op>
  static Description describe(const BasicConvProblem<Op>& p) {
    Description c{};
    c.op = Op, c.dtype = detail::to_c(p.dtype), c.math = detail::to_c(p.math);
    c.w_dtype = detail::to_c(p.w_dtype), c.out_dtype = detail::to_c(p.out_dtype);
    c.batch = p.batch, c.batch_range = range_to_c(p.batch_range);
    c.in_channels = p.in_channels, c.out_channels = p.out_channels, c.groups = p.groups;
    const std::size_t dims = p.size.size();
    spread("size", p.size, dims, c.size), spread("kernel", p.kernel, dims, c.kernel);
    spread("stride", p.stride, dims, c.stride), spread("dilation", p.dilation, dims, c.dilation);
    spread("padding", p.padding, dims, c.padding_before);
    spread("padding_after", p.padding_after.empty() ? p.padding : p.padding_after, dims,
           c.padding_after);
    spread("output_padding", p.output_padding, dims, c.output_padding);
    c.dims = static_cast<std::int32_t>(dims), c.transposed = p.transposed;
    c.channels_last = p.channels_last, c.w_layout = detail::to_c(p.w_layout);
    c.epilogue = c_text(p.epilogue, "the epilogue");
    return c;
  }

 private:
  static void spread(const char* name, const Extents& from, std::size_t dims, std::int64_t* to) {
    if (dims > 3 || (from.size() != 1 && from.size() != dims)) {
      throw Error(Status::invalid_argument,
                  std::string(name) + " has " + std::to_string(from.size()) +
                      " numbers, but must have one, or one for each of at most 3 axes");
    }
    for (std::size_t i = 0; i < dims; ++i) to[i] = from[from.size() == 1 ? 0 : i];
  }
};

}  // namespace detail

/// Each is called as gemm() is: conv([context,] problem, args[, stream]).
inline constexpr detail::Function<ConvProblem> conv{};
inline constexpr detail::Function<ConvInputGradProblem> conv_input_grad{};
inline constexpr detail::Function<ConvWeightGradProblem> conv_weight_grad{};

using ConvPlan = BasicPlan<detail::ConvBinding>;

/// The spatial sizes of y.
template <ck_jit_conv_op Op>
Extents output_size(const BasicConvProblem<Op>& problem) {
  Extents size(problem.size.size());
  const detail::Described<BasicConvProblem<Op>> described(problem);
  detail::check(ck_jit_conv_get_output_size(described.get(), size.data()));
  return size;
}

}  // namespace v0_2
}  // namespace ck_jit

#include "codegen/conv/problem_text.hpp"

#include <algorithm>

#include "codegen/common/dtype.hpp"
#include "codegen/conv/problem.hpp"

namespace ck_jit::codegen::conv {
namespace {

using Text = std::string_view;

// The C struct, with text that it can be read into.
struct Draft : Description {
  std::string epilogue_text;
  std::vector<OperandType> types;
};
using Make = FieldsOf<Draft>;

constexpr std::array<Text, 3> kWeightLayouts = {"as_x", "first", "last"};
constexpr std::array<Text, 4> kMaths = {"standard", "tf32", "keep_denormals", "flush_denormals"};

// `size` is read first, and tells the count of axes.
void read_extents(Text text, Draft& p, int64_t* to, int64_t least) {
  const std::vector<Text> parts = split(text, "x");
  const auto count = static_cast<int>(parts.size());
  if (count == 0 || count > kAxes || std::count(text.begin(), text.end(), 'x') != count - 1) {
    expected("1 to 3 numbers, such as 3x3", text);
  }
  if (p.dims == 0) p.dims = count;
  if (count != 1 && count != p.dims) reject("it has {} numbers, but size has {}", count, p.dims);
  for (int i = 0; i < p.dims; ++i) {
    to[i] = read_integer(parts[i % count]);
    if (to[i] < least) reject("it is {}, but must be at least {}", to[i], least);
  }
}

// Those whose least value is their default are left out when they have it.
template <auto Member, int Least, bool IsAlwaysWritten = true>
Field<Draft> extents(Text name, Text help, FieldInfo::Role role) {
  return {{name, help, role},
          [](Text text, Draft& p) { read_extents(text, p, p.*Member, Least); },
          [](const Draft& p) {
            Places own = {Least, Least, Least};
            for (int i = 0; i < p.dims; ++i) own.at(i) = std::max<int64_t>((p.*Member)[i], Least);
            const bool is_usual = own == Places{Least, Least, Least};
            return is_usual && !IsAlwaysWritten ? "" : to_text(own.data(), p.dims);
          }};
}

Field<Draft> padding_field() {
  Field<Draft> field =
      extents<&Draft::padding_before, 0>("padding", "the zeros on each side", FieldInfo::main);
  field.read = [](Text text, Draft& p) {
    read_extents(text, p, p.padding_before, 0);
    read_extents(text, p, p.padding_after, 0);
  };
  return field;
}

Field<Draft> padding_after_field() {
  Field<Draft> field = extents<&Draft::padding_after, 0>(
      "padding_after", "those on the far sides, if they differ", FieldInfo::other);
  field.write = [](const Draft& p) {
    const bool is_even = std::equal(p.padding_after, p.padding_after + p.dims, p.padding_before);
    return is_even ? "" : to_text(p.padding_after, p.dims);
  };
  return field;
}

template <auto Member, const auto& Names>
Field<Draft> choice(Text name, Text help) {
  return {{name, help},
          [](Text text, Draft& p) { p.*Member = read_name<std::int32_t>(Names, text); },
          [](const Draft& p) { return std::string(p.*Member == 0 ? "" : Names.at(p.*Member)); }};
}

std::vector<Field<Draft>> table_of(ck_jit_conv_op op) {
  constexpr auto kRequired = FieldInfo::required, kMain = FieldInfo::main,
                 kOther = FieldInfo::other;
  // clang-format off
  std::vector<Field<Draft>> table = {
      Make::type<&Draft::dtype>("dtype", "of x and w", kRequired),
      Make::size<&Draft::batch, &Draft::batch_range>("batch", "the images", kMain),
      Make::count<&Draft::in_channels>("in_channels", "the channels of x, in all groups"),
      Make::count<&Draft::out_channels>("out_channels", "those of y"),
      extents<&Draft::size, 1>("size", "of x, with a number for each axis: 3000, 224x224 or 16x56x56", kRequired),
      extents<&Draft::kernel, 1>("kernel", "the taps: 3x3, or 3 for all axes", kRequired),
      extents<&Draft::stride, 1>("stride", "likewise", kMain),
      padding_field(),
      padding_after_field(),
      extents<&Draft::dilation, 1, false>("dilation", "the places between two taps", kOther),
      Make::count<&Draft::groups>("groups", "of channels", kMain),
      Make::flag<&Draft::transposed>("transposed", "true for a transposed convolution"),
      extents<&Draft::output_padding, 0, false>("output_padding", "what that adds to the far sides of y", kOther),
      Make::flag<&Draft::channels_last>("channels_last", "true if a pixel's channels are contiguous"),
      choice<&Draft::w_layout, kWeightLayouts>("w_layout", "first or last, if the weights' channels lie otherwise"),
      Make::type<&Draft::out_dtype>("out_dtype", "of the result"),
      choice<&Draft::math, kMaths>("math", "tf32, keep_denormals or flush_denormals")};
  if (op == CK_JIT_CONV) table.push_back(Make::type<&Draft::w_dtype>("w_dtype", "another kind of fp8 for w"));
  if (op == CK_JIT_CONV_WEIGHT_GRAD) return table;
  table.push_back(Make::expression<&Draft::epilogue_text>("epilogue", "an expression, such as relu(acc + bias[n])"));
  table.push_back(Make::operand_types<&Draft::types>("the operands whose type is not the result's: bias:f32"));
  // clang-format on
  return table;
}

}  // namespace

std::vector<FieldInfo> fields_of(ck_jit_conv_op op) { return describe_fields(table_of(op)); }

ProblemPtr parse_problem(ck_jit_conv_op op, const Fields& fields) {
  Draft p = {};
  p.struct_size = sizeof(Description), p.op = op, p.batch = p.groups = 1;
  read_fields(table_of(op), fields, p);
  if (p.groups == 0) reject("groups is 0, but must be at least 1");
  p.epilogue = p.epilogue_text.c_str();
  const std::vector<ck_jit_operand_type> types = to_c(p.types);
  p.operand_types = types.data(), p.operand_type_count = types.size();
  layer_of(p);
  return ConvProblem::owning(p);
}

Fields write_problem(const Description& problem) {
  const Layer layer = layer_of(problem);
  const auto result = static_cast<ck_jit_dtype>(layer.result_dtype);
  Draft p = {problem, problem.epilogue, OperandTypes(problem).unusual(result)};
  p.groups = layer.groups;
  if (p.w_dtype == p.dtype) p.w_dtype = CK_JIT_DTYPE_UNSPECIFIED;
  if (bits_of(layer.dtype) > 8 && p.out_dtype == p.dtype) p.out_dtype = CK_JIT_DTYPE_UNSPECIFIED;
  if (layer.filters_agree) p.w_layout = CK_JIT_W_AS_X;
  return write_fields(table_of(p.op), p);
}

}  // namespace ck_jit::codegen::conv

#include "codegen/rows/problem_text.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/rows/problem.hpp"
#include "codegen/rows/signature.hpp"

namespace ck_jit::codegen::rows {
namespace {

using Text = std::string_view;

// The C struct, with text that it can be read into.
struct Draft : ck_jit_rows_problem {
  std::string expression;
  std::vector<OperandType> types;
};

template <auto Size, auto Range>
Field<Draft> size_field(Text name, Text help) {
  return {{name, help, FieldInfo::required},
          [](Text text, Draft& p) {
            SizeRange range;
            read_size(text, p.*Size, range);
            p.*Range = {static_cast<ck_jit_sizing>(range.sizing), range.min, range.max};
          },
          [](const Draft& p) { return write_size(p.*Size, range_of(p.*Range)); }};
}

template <auto Member>
Field<Draft> type_field(Text name, Text help, FieldInfo::Role role = FieldInfo::other) {
  return {{name, help, role},
          [](Text text, Draft& p) { p.*Member = static_cast<ck_jit_dtype>(read_dtype(text)); },
          [](const Draft& p) { return unless(static_cast<DType>(p.*Member), DType::unspecified); }};
}

template <auto Member>
Field<Draft> flag_field(Text name, Text help) {
  return {{name, help},
          [](Text text, Draft& p) { p.*Member = read_boolean(text) ? 1 : 0; },
          [](const Draft& p) { return std::string(p.*Member != 0 ? "true" : ""); }};
}

template <auto Member>
Field<Draft> count_field(Text name, Text help) {
  return {{name, help, FieldInfo::required},
          [](Text text, Draft& p) { p.*Member = read_integer(text); },
          [](const Draft& p) { return std::to_string(p.*Member); }};
}

Field<Draft> quantize_field() {
  return {{"quantize", "the elements of y that share a scale: row, or a number"},
          [](Text text, Draft& p) {
            p.quantize = text == "row" ? std::int64_t{CK_JIT_WHOLE_ROW} : read_integer(text);
            if (text != "row" && p.quantize <= 0) expected("row, or a group's size", text);
          },
          [](const Draft& p) {
            if (p.quantize != CK_JIT_WHOLE_ROW) return unless(p.quantize, 0);
            return std::string(p.op == CK_JIT_QUANTIZE ? "" : "row");
          }};
}

std::vector<Field<Draft>> table_of(const Traits& traits) {
  std::vector<Field<Draft>> table = {
      size_field<&Draft::m, &Draft::m_range>("m", "the rows: 64, or a range such as 1..8192"),
      size_field<&Draft::n, &Draft::n_range>("n",
                                             "the length of a row, or the positions of an image"),
      type_field<&Draft::dtype>("dtype", "the type of x", FieldInfo::required),
      type_field<&Draft::y_dtype>("y_dtype", "the type of y, if it is not that of x")};
  const auto add = [&](Feature feature, const Field<Draft>& field) {
    if (traits.has(feature)) table.push_back(field);
  };
  add(kChannels, count_field<&Draft::channels>("channels", "the channels of a sample"));
  add(kChannels, count_field<&Draft::groups>("groups", "the groups that the channels form"));
  add(kChannels,
      flag_field<&Draft::channels_last>("channels_last", "true if a sample is n x channels"));
  add(kWeight, type_field<&Draft::weight>("weight", "the type of the weight, if there is one"));
  add(kBias, type_field<&Draft::bias>("bias", "the type of the bias, if there is one"));
  add(kResidual, type_field<&Draft::residual>("residual", "the type of a residual that is added"));
  add(kLog, flag_field<&Draft::log>("log", "true for the logarithm of the softmax"));
  add(kBackward, flag_field<&Draft::backward>("backward", "true for the backward pass"));
  add(kQuantize, quantize_field());
  table.push_back({{"epilogue", "an expression over y, such as silu(y)"},
                   [](Text text, Draft& p) { p.expression = text; },
                   [](const Draft& p) { return write_expression(p.expression); }});
  table.push_back(
      {{"operand_types", "the epilogue's operands whose type is not that of x: w:f32"},
       [](Text text, Draft& p) { p.types = read_operand_types(text); },
       [](const Draft& p) { return write_operand_types(p.types, Layout::unspecified); }});
  return table;
}

}  // namespace

std::vector<FieldInfo> fields_of(const Traits& traits) { return describe_fields(table_of(traits)); }

ProblemPtr parse_problem(const Traits& traits, const Fields& fields) {
  Draft p = {};
  p.struct_size = sizeof(ck_jit_rows_problem), p.op = traits.op;
  read_fields(table_of(traits), fields, p);
  if (p.expression.find('\0') != std::string::npos) reject("the epilogue has a null character");

  std::vector<ck_jit_operand_type> types;
  for (const OperandType& type : p.types) {
    if (type.layout == Layout::col_major) reject("the operand '{}' must be row-major", type.name);
    types.push_back({type.name.c_str(), static_cast<ck_jit_dtype>(type.dtype)});
  }
  p.epilogue = p.expression.c_str();
  p.operand_types = types.data(), p.operand_type_count = types.size();
  signature_of(p);
  return RowProblem::owning(p);
}

Fields write_problem(const ck_jit_rows_problem& problem) {
  Draft p = {problem, problem.epilogue, {}};
  if (p.y_dtype == p.dtype) p.y_dtype = CK_JIT_DTYPE_UNSPECIFIED;
  for (std::size_t i = 0; i < p.operand_type_count; ++i) {
    const auto [name, dtype] = p.operand_types[i];
    if (dtype != 0 && dtype != p.dtype) p.types.push_back({name, static_cast<DType>(dtype)});
  }
  return write_fields(table_of(traits_of(p.op)), p);
}

}  // namespace ck_jit::codegen::rows

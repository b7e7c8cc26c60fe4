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

using Make = FieldsOf<Draft>;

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
      Make::size<&Draft::m, &Draft::m_range>("m", "the rows: 64, or a range such as 1..8192"),
      Make::size<&Draft::n, &Draft::n_range>("n",
                                             "the length of a row, or the positions of an image"),
      Make::type<&Draft::dtype>("dtype", "the type of x", FieldInfo::required),
      Make::type<&Draft::y_dtype>("y_dtype", "the type of y, if it is not that of x")};
  const auto add = [&](Feature feature, const Field<Draft>& field) {
    if (traits.has(feature)) table.push_back(field);
  };
  add(kChannels, Make::count<&Draft::channels>("channels", "the channels of a sample"));
  add(kChannels, Make::count<&Draft::groups>("groups", "the groups that the channels form"));
  add(kChannels,
      Make::flag<&Draft::channels_last>("channels_last", "true if a sample is n x channels"));
  add(kWeight, Make::type<&Draft::weight>("weight", "the type of the weight, if there is one"));
  add(kBias, Make::type<&Draft::bias>("bias", "the type of the bias, if there is one"));
  add(kResidual, Make::type<&Draft::residual>("residual", "the type of a residual that is added"));
  add(kLog, Make::flag<&Draft::log>("log", "true for the logarithm of the softmax"));
  add(kBackward, Make::flag<&Draft::backward>("backward", "true for the backward pass"));
  add(kQuantize, quantize_field());
  add(kQuantize, Make::type<&Draft::scale_dtype>(
                     "scale_dtype", "that of the scales: f32, f8e8m0 (MX) or f8e4m3 (NVFP4)"));
  table.push_back(
      Make::expression<&Draft::expression>("epilogue", "an expression over y, such as silu(y)"));
  table.push_back(Make::operand_types<&Draft::types>(
      "the epilogue's operands whose type is not that of x: w:f32"));
  return table;
}

}  // namespace

std::vector<FieldInfo> fields_of(const Traits& traits) { return describe_fields(table_of(traits)); }

ProblemPtr parse_problem(const Traits& traits, const Fields& fields) {
  Draft p = {};
  p.struct_size = sizeof(ck_jit_rows_problem), p.op = traits.op;
  read_fields(table_of(traits), fields, p);
  const std::vector<ck_jit_operand_type> types = to_c(p.types);
  p.epilogue = p.expression.c_str();
  p.operand_types = types.data(), p.operand_type_count = types.size();
  signature_of(p);
  return RowProblem::owning(p);
}

Fields write_problem(const ck_jit_rows_problem& problem) {
  Draft p = {problem, problem.epilogue, OperandTypes(problem).unusual(problem.dtype)};
  if (p.y_dtype == p.dtype) p.y_dtype = CK_JIT_DTYPE_UNSPECIFIED;
  if (p.scale_dtype == CK_JIT_F32) p.scale_dtype = CK_JIT_DTYPE_UNSPECIFIED;
  return write_fields(table_of(traits_of(p.op)), p);
}

}  // namespace ck_jit::codegen::rows

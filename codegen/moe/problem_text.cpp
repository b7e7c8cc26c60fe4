#include "codegen/moe/problem_text.hpp"

#include "codegen/gemm/problem_text.hpp"
#include "codegen/moe/layer.hpp"

namespace ck_jit::codegen::moe {
namespace {

using Text = std::string_view;

// The C struct, with text that it can be read into.
struct Draft : Description {
  std::string expression;
};

using Make = FieldsOf<Draft>;
using Table = std::vector<Field<Draft>>;
constexpr FieldInfo::Role kOptional = FieldInfo::other;

Table layer_fields() {
  return {
      Make::count<&Draft::hidden>("hidden", "the width of a token"),
      Make::count<&Draft::inter>("inter", "the width between an expert's two products"),
      Make::expression<&Draft::expression>("activation",
                                           "swiglu (default), or an expression over gate and up"),
      Make::flag<&Draft::interleaved>("interleaved", "true if w1's rows of gate and up alternate"),
      Make::count<&Draft::global_experts>(
          "global_experts", "those of all ranks, if there is a map of them", kOptional),
      Make::type<&Draft::bias>("bias", "the type of the biases, if there are any"),
      Make::type<&Draft::w_dtype>("w_dtype", "the type of the weights"),
      {{"w_layout", "r if an expert's weights are (inputs, outputs)"},
       [](Text text, Draft& p) { p.w_layout = static_cast<ck_jit_layout>(read_layout(text)); },
       [](const Draft& p) { return std::string(p.w_layout == CK_JIT_ROW_MAJOR ? "r" : ""); }},
      {{"w_scale", "the experts' scales, as b_scale"},
       [](Text text, Draft& p) {
         const Scale scale = read_scale(text);
         p.w_scaling = static_cast<ck_jit_scaling>(scale.scaling), p.w_scale_size = scale.size;
         p.w_scale_dtype = static_cast<ck_jit_dtype>(scale.dtype);
         p.w_scale_layout = static_cast<ck_jit_layout>(scale.layout);
         p.w_zero_points = scale.zero_points;
       },
       [](const Draft& p) {
         const GemmProblem product = Layer(p).products[0];
         return write_scale(product.b_scale, product.b);
       }},
      Make::flag<&Draft::has_factors>("has_factors",
                                      "true if each expert's weights have an f32 factor too"),
      {{"math", "as for a product"},
       [](Text text, Draft& p) { p.math = static_cast<ck_jit_math>(read_math(text)); },
       [](const Draft& p) { return write_math(static_cast<Math>(p.math)); }}};
}

Table route_fields() {
  return {Make::flag<&Draft::sigmoid>("sigmoid", "true if that scores the experts, not a softmax"),
          Make::flag<&Draft::renormalize>("renormalize", "true if a token's weights add up to 1"),
          Make::flag<&Draft::has_choice_bias>("has_choice_bias",
                                              "true if a bias is added for choosing"),
          Make::count<&Draft::groups>("groups", "the groups that the experts form", kOptional),
          Make::count<&Draft::topk_groups>(
              "topk_groups", "those that a token's experts are chosen from", kOptional)};
}

Table table_of(ck_jit_moe_op op) {
  Table table = {
      Make::size<&Draft::m, &Draft::m_range>("m", "the tokens: 64, or a range such as 1..8192"),
      Make::type<&Draft::dtype>("dtype", "the type of x", FieldInfo::required),
      Make::count<&Draft::experts>("experts", "the experts of this rank"),
      Make::count<&Draft::topk>("topk", "those of each token")};
  const Table own = op == CK_JIT_MOE ? layer_fields() : route_fields();
  table.insert(table.end(), own.begin(), own.end());
  return table;
}

}  // namespace

std::vector<FieldInfo> fields_of(ck_jit_moe_op op) { return describe_fields(table_of(op)); }

ProblemPtr parse_problem(ck_jit_moe_op op, const Fields& fields) {
  Draft p = {};
  p.struct_size = sizeof(Description), p.op = op;
  read_fields(table_of(op), fields, p);
  p.activation = p.expression.c_str();
  check(p);
  return MoeProblem::owning(p);
}

Fields write_problem(const Description& problem) {
  check(problem);
  Draft p = {problem, problem.activation};
  if (p.expression == "swiglu") p.expression.clear();
  if (p.w_dtype == p.dtype) p.w_dtype = CK_JIT_DTYPE_UNSPECIFIED;
  return write_fields(table_of(p.op), p);
}

}  // namespace ck_jit::codegen::moe

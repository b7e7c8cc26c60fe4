#include "codegen/attention/problem_text.hpp"

#include <charconv>

#include "codegen/attention/problem.hpp"

namespace ck_jit::codegen::attention {
namespace {

using Text = std::string_view;

// The C struct, with text that it can be read into.
struct Draft : Description {
  std::string score_text, mask_text, gradient_name;
  std::vector<OperandType> types;
};

using Make = FieldsOf<Draft>;

template <auto Side>
Field<Draft> window_field(Text name, Text help) {
  return {{name, help},
          [](Text text, Draft& p) { p.*Side = read_integer(text); },
          [](const Draft& p) { return p.windowed == 0 ? "" : unless(p.*Side, CK_JIT_NO_LIMIT); }};
}

Field<Draft> dropout_field() {
  return {{"dropout", "the share of weights that are dropped, such as 0.1"},
          [](Text text, Draft& p) {
            const auto [end, status] = std::from_chars(text.begin(), text.end(), p.dropout);
            if (status != std::errc() || end != text.end()) expected("a number", text);
          },
          [](const Draft& p) { return p.dropout == 0 ? "" : fmt::format("{}", p.dropout); }};
}

std::vector<Field<Draft>> table_of(ck_jit_attention_op op) {
  constexpr auto kMain = FieldInfo::main, kOther = FieldInfo::other;
  const bool attends = op != CK_JIT_ATTENTION_MERGE, is_forward = op == CK_JIT_ATTENTION;
  std::vector<Field<Draft>> table;
  const auto add = [&](bool has_it, const Field<Draft>& field) {
    if (has_it) table.push_back(field);
  };
  // clang-format off
  add(true,       Make::type<&Draft::dtype>("dtype", "of q and the result", FieldInfo::required));
  add(true,       Make::size<&Draft::batch, &Draft::batch_range>("batch", "the sequences", kMain));
  add(true,       Make::count<&Draft::heads>("heads", "the heads of queries"));
  add(attends,    Make::count<&Draft::kv_heads>("kv_heads", "those of keys and values, if fewer", kMain));
  add(true,       Make::size<&Draft::q_len, &Draft::q_len_range>("q_len", "the queries: 512, or a range such as 1..8192"));
  add(attends,    Make::size<&Draft::kv_len, &Draft::kv_len_range>("kv_len", "the keys, likewise"));
  add(true,       Make::count<&Draft::head_dim>("head_dim", "the size of a head"));
  add(attends,    Make::count<&Draft::v_head_dim>("v_head_dim", "that of v, if it differs", kMain));
  add(attends,    Make::flag<&Draft::causal>("causal", "true if a query sees no later key"));
  add(attends,    Make::flag<&Draft::top_left>("top_left", "true if the first query's place is the first key's"));
  add(attends,    window_field<&Draft::window_left>("window_left", "the keys seen before a query's place"));
  add(attends,    window_field<&Draft::window_right>("window_right", "those seen after it"));
  add(attends,    Make::expression<&Draft::score_text>("score", "an expression over s, b, h, i and j, such as 30 * tanh(s / 30)"));
  add(attends,    Make::expression<&Draft::mask_text>("mask", "a condition, such as j < 4 || i - j < 1024"));
  add(attends,    Make::operand_types<&Draft::types>("the operands whose type is not dtype: slope:f32"));
  add(attends,    Make::flag<&Draft::packed>("packed", "true if q_len counts the queries of all sequences"));
  add(attends,    dropout_field());
  add(attends,    Make::flag<&Draft::flush_denormals>("flush_denormals", "true if gfx90a may take f16 subnormals for 0"));
  add(is_forward, Make::count<&Draft::page_size>("page_size", "the keys in a page of the cache", kOther));
  add(is_forward, Make::flag<&Draft::split_cache>("split_cache", "true for the layout of vLLM's ROCm back end"));
  add(is_forward, Make::type<&Draft::kv_dtype>("kv_dtype", "an 8-bit type for k and v"));
  add(is_forward, Make::flag<&Draft::batch_invariant>("batch_invariant", "true for bits that do not depend on the batch"));
  add(attends && !is_forward, Make::expression<&Draft::gradient_name>("gradient_of", "the score's operand whose gradient is written"));
  // clang-format on
  return table;
}

}  // namespace

std::vector<FieldInfo> fields_of(ck_jit_attention_op op) { return describe_fields(table_of(op)); }

ProblemPtr parse_problem(ck_jit_attention_op op, const Fields& fields) {
  Draft p = {};
  p.struct_size = sizeof(Description), p.op = op, p.batch = 1;
  p.window_left = p.window_right = CK_JIT_NO_LIMIT;
  read_fields(table_of(op), fields, p);
  p.windowed = p.window_left != CK_JIT_NO_LIMIT || p.window_right != CK_JIT_NO_LIMIT ? 1 : 0;
  p.score = p.score_text.c_str(), p.mask = p.mask_text.c_str();
  p.gradient_of = p.gradient_name.c_str();
  const std::vector<ck_jit_operand_type> types = to_c(p.types);
  p.operand_types = types.data(), p.operand_type_count = types.size();
  signature_of(p);
  return AttentionProblem::owning(p);
}

Fields write_problem(const Description& problem) {
  Draft p = {problem, problem.score, problem.mask, problem.gradient_of,
             OperandTypes(problem).unusual(problem.dtype)};
  if (p.kv_dtype == p.dtype) p.kv_dtype = CK_JIT_DTYPE_UNSPECIFIED;
  p.kv_heads = kv_heads_of(p);
  if (p.v_head_dim == 0) p.v_head_dim = p.head_dim;
  return write_fields(table_of(p.op), p);
}

}  // namespace ck_jit::codegen::attention

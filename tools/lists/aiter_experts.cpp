// A row of AITER's fmoe tables, which is an expert layer, as its two grouped products.
#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using codegen::Fields;
using Text = std::string_view;

Text cell(const Fields& row, Text key) {
  const std::string* value = find_value(row, key);
  return value == nullptr ? Text() : trimmed(*value);
}

std::int64_t size(const Fields& row, Text key) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 30;
  if (cell(row, key).empty()) reject("{} is missing", key);
  const std::int64_t value = whole_number(key, cell(row, key));
  if (value < 1 || value > kLimit) reject("{} is {}; it must be from 1 to {}", key, value, kLimit);
  return value;
}

Fields types_of(const Fields& row, Text dtype) {
  const std::string spelt = lower_case(cell(row, "q_type"));
  const Text scheme = Text(spelt).substr(spelt.rfind('.') + 1);
  if (scheme.empty() || scheme == "no") return {{"dtype", std::string(dtype)}};

  const Text a = cell(row, "q_dtype_a"), w = cell(row, "q_dtype_w");
  if (a.empty() || w.empty()) reject("a q_type needs its q_dtype_a and q_dtype_w");
  if (contains(w, "int4") || contains(w, "int32"))
    throw ForeignCall{"AITER's 4-bit integer experts"};
  const bool by_blocks = is_one_of(scheme, {"per_1x128", "per_128x128"});
  if (!by_blocks && !is_one_of(scheme, {"per_tensor", "per_token", "per_1x32"}))
    throw ForeignCall{fmt::format("experts of the q_type {}", in_quotes(cell(row, "q_type")))};
  const char* const scale = by_blocks               ? "group:128"
                            : scheme == "per_1x32"  ? "group:32:f8e8m0"
                            : scheme == "per_token" ? "channel"
                                                    : "tensor";
  const bool scales_a = codegen::bits_of(type_named("q_dtype_a", a).dtype) < 16;
  return {{"dtype", std::string(a)},
          {"b_dtype", std::string(w)},
          {"out_dtype", std::string(dtype)},
          {"a_scale", scales_a ? scale : ""},
          {"b_scale", by_blocks ? "block:128" : scale}};
}

}  // namespace

void read_aiter_experts(const Fields& row, Collector& collector) {
  const std::int64_t rows = size(row, "token") * size(row, "topk");
  const std::int64_t hidden = size(row, "model_dim"), inter = size(row, "inter_dim");
  const bool is_gated =
      cell(row, "use_g1u1").empty() || truth_value("use_g1u1", cell(row, "use_g1u1"));
  const Text dtype =
      cell(row, "dtype").empty() ? collector.default_for("dtype") : cell(row, "dtype");
  const auto add = [&](const char* label, std::int64_t n, std::int64_t k) {
    Fields fields = types_of(row, dtype);
    for (const auto& [name, value] :
         {std::pair{"m", rows}, {"n", n}, {"k", k}, {"groups", size(row, "expert")}})
      fields.emplace_back(name, std::to_string(value));
    collector.add(fields, label);
  };
  add("stage1", is_gated ? 2 * inter : inter, hidden);
  add("stage2", hidden, inter);
}

}  // namespace ck_jit::tools

// A row of our own lists or of AITER's, which have a few columns of their own.
#include "codegen/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {

void read_row(const codegen::Fields& row, Collector& collector) {
  // The tables that rocblas-bench and hipblaslt-bench print have our column names, but mean
  // column-major matrices by them.
  if (find_value(row, "transa") != nullptr || find_value(row, "transposea") != nullptr) {
    return read_blas_call(row, collector);
  }

  codegen::Fields fields, implied;
  std::string_view label;
  const auto imply_scales = [&](const char* scaling) {
    implied.insert(implied.end(), {{"a_scale", scaling}, {"b_scale", scaling}});
  };
  for (const auto& [key, value] : row) {
    if (trimmed(value).empty()) continue;
    if (is_field(key)) {
      fields.emplace_back(key, value);
    } else if (key == "label") {
      label = value;
    } else if (key == "b") {
      fields.emplace_back("batch", value);
    } else if (key == "bias") {
      if (truth_value(key, value)) implied.emplace_back("epilogue", "acc + bias[n]");
    } else if (key == "scaleab") {
      if (truth_value("scaleAB", value)) imply_scales("tensor");
    } else if (key == "q_dtype_w") {
      fields.emplace_back("dtype", value);
      imply_scales("channel");
    } else if (!key.empty()) {
      collector.remark(fmt::format("{} is no field of a problem, and was ignored", in_quotes(key)));
    }
  }
  for (const auto& field : implied) {
    const bool stated = find_value(fields, field.first) != nullptr;
    if (!stated && collector.default_for(field.first).empty()) fields.push_back(field);
  }
  collector.add(fields, label);
}

}  // namespace ck_jit::tools

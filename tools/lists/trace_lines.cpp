// The traces of rocBLAS (ROCBLAS_LAYER=1) and hipBLASLt (HIPBLASLT_LOG_MASK=2).
#include <map>

#include "codegen/common/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;

/// The arguments in the order of the function's own, with a dash for each address.
std::vector<Text> rocblas_parameters(Text function) {
  std::vector<Text> names = words_of(
      "function transa transb m n k alpha - a_type lda stride_a - b_type ldb stride_b beta "
      "- c_type ldc stride_c d d_type ldd stride_d batch_count compute_type algo solution_index "
      "flags",
      " ");
  const auto is_absent = [&](Text name) {
    const bool extended =
        contains(name, "_type") ||
        is_one_of(name, {"d", "ldd", "stride_d", "algo", "solution_index", "flags"});
    return (extended && !contains(function, "_ex")) ||
           (starts_with(name, "stride") && !contains(function, "strided")) ||
           (name == "batch_count" && !contains(function, "batched"));
  };
  names.erase(std::remove_if(names.begin(), names.end(), is_absent), names.end());
  return names;
}

/// The NAME=VALUE pairs between the brackets that follow `name`.
class Descriptor {
 public:
  Descriptor(Text line, Text name) : name_(name) {
    const std::size_t start = line.find(fmt::format(" {}=[", name));
    if (start == Text::npos || line.find(']', start) == Text::npos) {
      throw ForeignCall{"a trace that was cut short"};
    }
    line.remove_prefix(start + name.size() + 3);
    for (Text pair : words_of(line.substr(0, line.find(']')), " ")) {
      const Text key = pair.substr(0, pair.find('='));
      values_[key] = pair.substr(std::min(key.size() + 1, pair.size()));
    }
  }

  /// Empty if it is absent.
  Text take(Text key) {
    const auto node = values_.extract(key);
    return node.empty() ? Text() : node.mapped();
  }
  Text need(Text key) {
    if (values_.count(key) == 0) reject("{} has no {}", name_, key);
    return take(key);
  }
  /// What was not taken becomes an argument by its own name, to be refused if it is unknown.
  void add_rest(codegen::Fields& arguments) const {
    for (const auto& [key, value] : values_) arguments.emplace_back(key, value);
  }

 private:
  Text name_;
  std::map<Text, Text> values_;
};

std::string hip_type(Text name) {
  static const std::map<Text, Text> types = {{"R_16F", "f16"},
                                             {"R_16BF", "bf16"},
                                             {"R_32F", "f32"},
                                             {"R_64F", "f64"},
                                             {"R_8I", "i8"},
                                             {"R_32I", "i32"},
                                             {"R_8F_E4M3", "f8"},
                                             {"R_8F_E5M2", "bf8"},
                                             {"R_8F_E4M3_FNUZ", "f8_fnuz"},
                                             {"R_8F_E5M2_FNUZ", "bf8_fnuz"}};
  if (types.count(name) == 0) throw ForeignCall{"the type " + in_quotes(name)};
  return std::string(types.at(name));
}

void read_epilogue(Text name, codegen::Fields& arguments) {
  for (const Text part : words_of(name, "_")) {
    if (part == "BIAS") {
      arguments.emplace_back("bias_vector", "true");
    } else if (part == "AUX") {
      arguments.emplace_back("use_e", "true");
    } else if (is_one_of(part, {"RELU", "GELU", "SWISH", "CLAMP", "SIGMOID"})) {
      arguments.emplace_back("activation_type", part);
    } else if (!is_one_of(part, {"EPILOGUE", "DEFAULT", "EXT"})) {
      throw ForeignCall{"the epilogue " + in_quotes(name)};
    }
  }
}

void read_operation(Descriptor operation, codegen::Fields& arguments) {
  static const std::map<Text, Text> compute_types = {
      {"COMPUTE_32F", "f32"}, {"COMPUTE_32XF", "xf32"},       {"COMPUTE_64F", "f64"},
      {"COMPUTE_32I", "i32"}, {"COMPUTE_32F_16F", "f32_f16"}, {"COMPUTE_32F_16BF", "f32_bf16"}};
  const Text compute = operation.need("computeType");
  if (compute_types.count(compute) == 0) throw ForeignCall{"the computeType " + in_quotes(compute)};
  arguments.emplace_back("compute_type", compute_types.at(compute));
  for (const Text name : {"transA", "transB"}) {
    Text flag = operation.need(name);
    drop_prefix(flag, "OP_");
    arguments.emplace_back(name, flag);
  }
  read_epilogue(operation.need("epilogue"), arguments);
  for (const Text name : {"biasType", "auxType"}) {
    if (const Text type = operation.take(name); !type.empty())
      arguments.emplace_back(name, hip_type(type));
  }
  operation.take("biasPointer");
  operation.add_rest(arguments);
}

/// Reads the matrix whose arguments end in `letter`, and gives its rows and columns as stored.
std::pair<Text, Text> read_matrix(Descriptor matrix, const std::string& letter,
                                  codegen::Fields& arguments) {
  const Text rows = matrix.need("rows"), columns = matrix.need("cols"), ld = matrix.need("ld");
  if (whole_number("ld", ld) < whole_number("rows", rows))
    throw ForeignCall{"a matrix in row order"};
  arguments.emplace_back(letter + "_type", hip_type(matrix.need("type")));
  arguments.emplace_back("ld" + letter, ld);
  arguments.emplace_back("stride_" + letter, matrix.take("batch_stride"));
  matrix.add_rest(arguments);
  return {rows, columns};
}

}  // namespace

void read_rocblas_trace(Text text, Collector& collector) {
  const std::vector<Text> values = words_of(text, ", ");
  const Text function = values.at(0);
  if (contains(function, "_ex3")) throw ForeignCall{"a trace of " + in_quotes(function)};
  const std::vector<Text> names = rocblas_parameters(function);
  if (values.size() < names.size()) throw ForeignCall{"a trace that was cut short"};
  // A complex alpha is two of these values.
  if (contains(text, ",(")) throw ForeignCall{"complex types"};
  codegen::Fields arguments;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] != "-" && names[i] != "d") arguments.emplace_back(names[i], values[i]);
  }
  read_blas_call(arguments, collector);
}

void read_hipblaslt_trace(Text text, Collector& collector) {
  codegen::Fields arguments;
  read_operation(Descriptor(text, "computeDesc"), arguments);
  const auto [a_rows, a_columns] = read_matrix(Descriptor(text, "Adesc"), "a", arguments);
  read_matrix(Descriptor(text, "Bdesc"), "b", arguments);
  read_matrix(Descriptor(text, "Cdesc"), "c", arguments);
  const auto [m, n] = read_matrix(Descriptor(text, "Ddesc"), "d", arguments);
  arguments.emplace_back("m", m);
  arguments.emplace_back("n", n);
  arguments.emplace_back("k", *find_value(arguments, "transA") == "N" ? a_columns : a_rows);
  if (contains(text, " alphaVector=")) arguments.emplace_back("scaleAlpha_vector", "true");
  if (contains(text, "R_8F_") && collector.default_for("a_scale").empty() &&
      collector.default_for("b_scale").empty()) {
    throw ForeignCall{"a trace of fp8, whose scales --a-scale and --b-scale must supply"};
  }
  read_blas_call(arguments, collector);
}

}  // namespace ck_jit::tools

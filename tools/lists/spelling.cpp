#include "tools/lists/spelling.hpp"

#include <charconv>
#include <cmath>
#include <map>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "src/ops/operations.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;

std::string without(Text text, Text characters) {
  std::string rest;
  for (const Text word : words_of(text, characters)) rest += word;
  return rest;
}

template <class Number>
bool parse(Text text, Number& value) {
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  return status == std::errc() && end == text.data() + text.size();
}

/// Whether the digits are set off in threes.
bool is_grouped(Text text) {
  const std::vector<Text> groups = words_of(text, ", '_\xc2\xa0\xe2\x80\xaf");
  return groups.size() > 1 && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(), [](Text x) { return x.size() == 3; });
}

std::string respell_size(Text name, Text text) {
  if (contains(text, "..")) return std::string(text);
  return std::to_string(whole_number(name, text));
}

/// Also "3 X 3", the sign for times, and Python's "(3, 3)". Outside brackets, a comma may also set
/// off thousands or decimals.
std::string respell_extents(Text name, Text text) {
  const bool is_tuple = text.find_first_of("([") != Text::npos;
  std::string plain = without(lower_case(text), "()[]\x97");
  const bool by_commas = is_tuple || plain.find_first_of("x*\xc3") == Text::npos;
  if (!is_tuple && by_commas && contains(text, ",") &&
      (is_grouped(text) || is_zero(text.substr(text.rfind(',') + 1)))) {
    reject("{}: {} is ambiguous; write digits alone, with an x between axes", name,
           in_quotes(text));
  }
  for (char& c : plain) c = c == '*' || c == '\xc3' || (c == ',' && by_commas) ? 'x' : c;
  Text rest = trimmed(plain);
  if (is_tuple) drop_suffix(rest, "x");
  std::string respelt;
  for (std::size_t end = 0; end != Text::npos; rest.remove_prefix(std::min(end + 1, rest.size()))) {
    end = rest.find('x');
    respelt +=
        fmt::format("{}{}", respelt.empty() ? "" : "x", whole_number(name, rest.substr(0, end)));
  }
  return respelt;
}

bool has_field(const std::vector<codegen::FieldInfo>& fields, Text name) {
  return std::any_of(fields.begin(), fields.end(), [&](const auto& x) { return x.name == name; });
}

}  // namespace

const std::vector<codegen::FieldInfo>& all_fields() {
  static const auto fields = [] {
    std::vector<codegen::FieldInfo> all = {{"op", "", codegen::FieldInfo::main}};
    for (const ops::Entry& entry : ops::operations()) {
      for (const codegen::FieldInfo& field : entry.operation.fields) {
        if (!has_field(all, field.name)) all.push_back(field);
      }
    }
    return all;
  }();
  return fields;
}

std::string key_named(Text text) {
  static const auto keys = [] {
    std::map<std::string, Text> known = {{"batchcount", "batch"},      {"batchsize", "batch"},
                                         {"datatype", "dtype"},        {"scaleab", "scaleab"},
                                         {"outputdtype", "out_dtype"}, {"qdtypew", "q_dtype_w"}};
    for (const auto& field : all_fields()) known[without(field.name, "_")] = field.name;
    return known;
  }();
  std::string lower = lower_case(trimmed(text));
  const auto found = keys.find(without(lower, " _-"));
  return found == keys.end() ? lower : std::string(found->second);
}

bool is_field(Text key) { return has_field(all_fields(), key); }

bool is_field(const codegen::Operation& operation, Text key) {
  return key == "op" || has_field(operation.fields, key);
}

const std::string* find_value(const codegen::Fields& fields, Text key) {
  for (const auto& [name, value] : fields) {
    if (name == key) return &value;
  }
  return nullptr;
}

SpeltType type_named(Text what, Text text) {
  static const std::map<Text, SpeltType> aliases = {
      {"double", {DType::f64}},
      {"float", {DType::f32}},
      {"single", {DType::f32}},
      {"half", {DType::f16}},
      {"bfloat16", {DType::bf16}},
      {"ir32", {DType::i32}},  // sic: some rocBLAS releases
      {"i4", {DType::u4}},
      {"f4", {DType::f4e2m1}},
      {"f4e2m1fn", {DType::f4e2m1}},
      {"f4e2m1fnx2", {DType::f4e2m1}},
      {"f4x2", {DType::f4e2m1}},
      {"e8m0", {DType::f8e8m0}},
      {"f8e8m0fnu", {DType::f8e8m0}},
      {"f8", {DType::f8e4m3, true}},
      {"bf8", {DType::f8e5m2, true}},
      {"f8e4m3fn", {DType::f8e4m3}},
      {"f8ocp", {DType::f8e4m3}},
      {"bf8ocp", {DType::f8e5m2}},
      {"f8fnuz", {DType::f8e4m3fnuz}},
      {"bf8fnuz", {DType::f8e5m2fnuz}}};
  if (const auto exact = codegen::dtype_named(text)) return {*exact};

  const std::string lower = lower_case(trimmed(text));
  Text name = lower;
  for (const Text prefix : {"torch.", "numpy.", "np.", "c10::"}) drop_prefix(name, prefix);
  if (contains(name, "complex") || drop_suffix(name, "_c")) throw ForeignCall{"complex types"};
  drop_suffix(name, "_r");
  drop_suffix(name, "_t");

  std::string brief = without(name, "_- ");
  for (const auto& [word, letter] :
       {std::pair<Text, Text>{"float", "f"}, {"fp", "f"}, {"int", "i"}, {"uint", "u"}}) {
    if (starts_with(brief, word) && brief != word) brief.replace(0, word.size(), letter);
  }
  if (const auto type = codegen::dtype_named(brief)) return {*type};
  if (const auto alias = aliases.find(brief); alias != aliases.end()) return alias->second;
  for (const Text foreign : {"f6", "bf6", "mxf", "u8"}) {
    if (starts_with(brief, foreign)) throw ForeignCall{"the type " + in_quotes(text)};
  }
  reject("{}: {} is not a type; use one of {}", what, in_quotes(text), codegen::dtype_names());
}

std::int64_t whole_number(Text what, Text text) {
  std::int64_t whole = 0;
  if (parse(text, whole)) return whole;
  text = trimmed(text);
  drop_prefix(text, "+");

  // One mark before three digits: thousands to some people, decimals to others.
  const std::size_t mark = text.find_first_of(".,");
  if (mark <= 3 && text.size() == mark + 4 && (text[mark] == '.' || text.substr(mark) == ",000") &&
      parse(without(text, ".,"), whole)) {
    reject("{}: {} is ambiguous; write a whole number in digits alone", what, in_quotes(text));
  }
  std::string plain(text);
  if (is_grouped(text)) plain = without(text, ", '_\xc2\xa0\xe2\x80\xaf");
  std::replace(plain.begin(), plain.end(), ',', '.');
  double value = 0;
  if (!parse(plain, value) || value != std::floor(value)) {
    reject("{}: {} is not a whole number", what, in_quotes(text));
  }
  if (std::abs(value) > 0x1p53) reject("{}: {} is too large", what, in_quotes(text));
  return static_cast<std::int64_t>(value);
}

bool is_zero(Text number) {
  return number.substr(0, number.find_first_of("eE")).find_first_not_of("+-0.,") == Text::npos;
}

bool truth_value(Text what, Text text) {
  const std::string word = lower_case(trimmed(text));
  if (is_one_of(word, {"true", "yes", "y", "1", "1.0"})) return true;
  if (is_one_of(word, {"false", "no", "n", "0", "0.0", "none", ""})) return false;
  reject("{}: {} is neither true nor false", what, in_quotes(text));
}

bool respell(codegen::Fields& fields) {
  bool native_fp8 = false;
  for (auto& [name, value] : fields) {
    if (contains(name, "dtype")) {
      const SpeltType type = type_named(name, value);
      native_fp8 |= type.native_fp8;
      value = codegen::name_of(type.dtype);
    } else if (is_one_of(name, {"pointer_arrays", "causal", "top_left", "packed", "split_cache",
                                "batch_invariant", "flush_denormals", "channels_last", "log",
                                "backward", "transposed"})) {
      value = truth_value(name, value) ? "true" : "false";
    } else if (is_one_of(name, {"size", "kernel", "stride", "dilation"}) ||
               contains(name, "padding")) {
      value = respell_extents(name, value);
    } else if (name.size() == 1 || name == "batch" || contains(name, "_len")) {
      value = respell_size(name, value);
    } else if (contains(name, "batch") || contains(name, "stride") || starts_with(name, "ld") ||
               contains(name, "head") || starts_with(name, "window") ||
               contains(name, "channels") || is_one_of(name, {"groups", "page_size"})) {
      value = std::to_string(whole_number(name, value));
    } else if (name == "dropout") {
      std::replace(value.begin(), value.end(), ',', '.');
    } else if (!is_one_of(name, {"epilogue", "score", "mask", "operand_types", "gradient_of"})) {
      value = lower_case(value);
    }
  }
  return native_fp8;
}

}  // namespace ck_jit::tools

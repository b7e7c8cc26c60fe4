#include "codegen/common/fields.hpp"

#include <charconv>

#include "codegen/common/dtype.hpp"
#include "codegen/common/quote.hpp"

namespace ck_jit::codegen {
namespace {

using Text = std::string_view;

// The size that a launch has if it names none.
std::int64_t default_size(const SizeRange& range) {
  return range.max == max_size ? std::max<std::int64_t>(range.min, 1) : range.max;
}

}  // namespace

Text trimmed(Text text) {
  const auto first = text.find_first_not_of(" \t");
  if (first == Text::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

std::vector<Text> split(Text text, Text separators) {
  std::vector<Text> parts;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of(separators), text.size());
    if (const Text part = trimmed(text.substr(0, end)); !part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

void expected(Text what, Text text) { reject("{} is not {}", in_quotes(text), what); }

std::int64_t read_integer(Text text) {
  text = trimmed(text);
  std::int64_t value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status != std::errc() || end != text.data() + text.size() || value == unset) {
    expected("a whole number", text);
  }
  return value;
}

DType read_dtype(Text text) {
  if (const auto type = dtype_named(text)) return *type;
  expected(fmt::format("a type; use one of {}", dtype_names()), text);
}

Layout read_layout(Text text) {
  if (text != "r" && text != "c") expected("a layout; use r or c", text);
  return text == "r" ? Layout::row_major : Layout::col_major;
}

bool read_boolean(Text text) {
  return read_name<int>(std::array<Text, 4>{"false", "true", "0", "1"}, text) % 2 != 0;
}

void read_size(Text text, std::int64_t& size, SizeRange& range) {
  const auto dots = text.find("..");
  if (dots == Text::npos) {
    size = read_integer(text);
    return;
  }
  const auto in = text.substr(0, dots).find(" in ");
  const std::size_t first = in == Text::npos ? 0 : in + 4;
  const Text last = trimmed(text.substr(dots + 2));
  range = dynamic(read_integer(text.substr(first, dots - first)),
                  last.empty() ? max_size : read_integer(last));
  size = in == Text::npos ? default_size(range) : read_integer(text.substr(0, in));
}

std::string write_size(std::int64_t size, const SizeRange& range) {
  if (range.sizing != Sizing::dynamic) return std::to_string(size);
  return fmt::format("{}{}..{}", size == default_size(range) ? "" : fmt::format("{} in ", size),
                     range.min, range.max == max_size ? "" : std::to_string(range.max));
}

std::vector<OperandType> read_operand_types(Text text) {
  std::vector<OperandType> types;
  for (const Text item : split(text, " ,")) {
    const std::vector<Text> parts = split(item, ":");
    if (parts.size() != 2 && parts.size() != 3) expected("NAME:TYPE or NAME:TYPE:LAYOUT", item);
    types.push_back({std::string(parts[0]), read_dtype(parts[1]),
                     parts.size() == 3 ? read_layout(parts[2]) : Layout::unspecified});
  }
  return types;
}

std::string write_operand_types(const std::vector<OperandType>& types, Layout usual) {
  std::string text;
  for (const OperandType& operand : types) {
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", operand.name, name_of(operand.dtype));
    if (operand.layout != usual) text += fmt::format(":{}", letter_of(operand.layout));
  }
  return text;
}

std::string write_expression(std::string text) {
  std::replace_if(text.begin(), text.end(), [](char c) { return c < ' '; }, ' ');
  return std::string(trimmed(text));
}

std::string unless(std::int64_t value, std::int64_t usual) {
  return value == usual ? "" : std::to_string(value);
}

std::string unless(DType type, DType usual) {
  return std::string(type == usual ? "" : name_of(type));
}

std::vector<Text> values_of(const std::vector<FieldInfo>& known, const Fields& fields) {
  std::vector<Text> values(known.size());
  for (const auto& field : fields) {
    const auto found = std::find_if(known.begin(), known.end(),
                                    [&](const FieldInfo& x) { return x.name == field.first; });
    if (found == known.end()) expected("a field of this problem", field.first);
    Text& value = values[found - known.begin()];
    if (!value.empty()) reject("{} is given twice", field.first);
    value = trimmed(field.second);
  }
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (values[i].empty() && known[i].role == FieldInfo::required)
      reject("{} is missing", known[i].name);
  }
  return values;
}

std::string to_text(const Fields& fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    text += fmt::format("{}{}={}", text.empty() ? "" : "; ", name, value);
  }
  return text;
}

Fields split_fields(Text text) {
  Fields fields;
  for (const Text item : split(text, ";")) {
    const auto equals = item.find('=');
    if (equals == Text::npos) expected("NAME=VALUE", item);
    fields.emplace_back(trimmed(item.substr(0, equals)), item.substr(equals + 1));
  }
  return fields;
}

}  // namespace ck_jit::codegen

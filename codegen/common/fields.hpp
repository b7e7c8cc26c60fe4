// A problem as named fields of text: the columns of a list, the keys of JSON, and a cache's record.
// These are the pieces from which each operation builds its own table.
#pragma once

#include <ck_jit/types.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/common/errors.hpp"

namespace ck_jit::codegen {

using Fields = std::vector<std::pair<std::string, std::string>>;

/// On one line: "m=1..8192; n=6144; k=4096; dtype=bf16; layout=rcr".
std::string to_text(const Fields& fields);
Fields split_fields(std::string_view text);

struct FieldInfo {
  enum Role { required, main, other };  // the first two have columns of their own in tables

  std::string_view name;
  std::string_view help;
  Role role = other;
};

template <class P>
struct Field {
  FieldInfo info;
  void (*read)(std::string_view, P&);
  std::string (*write)(const P&);  // gives nothing for a default
};

std::string_view trimmed(std::string_view text);
/// Leaves out empty parts.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
[[noreturn]] void expected(std::string_view what, std::string_view text);

std::int64_t read_integer(std::string_view text);
bool read_boolean(std::string_view text);
DType read_dtype(std::string_view text);
Layout read_layout(std::string_view text);

/// "16", "1..8192", "1.." for no limit, or "16 in 1..8192".
void read_size(std::string_view text, std::int64_t& size, SizeRange& range);
std::string write_size(std::int64_t size, const SizeRange& range);

/// "bias:f32 residual:f16:c". A layout is written unless it is the usual one.
std::vector<OperandType> read_operand_types(std::string_view text);
std::string write_operand_types(const std::vector<OperandType>& types, Layout usual);
std::string write_expression(std::string text);

/// Nothing for the usual value.
std::string unless(std::int64_t value, std::int64_t usual);
std::string unless(DType type, DType usual);

constexpr char letter_of(Layout layout) { return layout == Layout::row_major ? 'r' : 'c'; }

template <class Enum, std::size_t N>
Enum read_name(const std::array<std::string_view, N>& names, std::string_view text) {
  const auto* found = std::find(names.begin(), names.end(), text);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string choices = "one of";
  for (const std::string_view name : names) choices.append(" ").append(name);
  expected(choices, text);
}

/// The value of each of `known`, or throws an Error that names the field.
std::vector<std::string_view> values_of(const std::vector<FieldInfo>& known, const Fields& fields);

template <class Table>
std::vector<FieldInfo> describe_fields(const Table& table) {
  std::vector<FieldInfo> infos;
  infos.reserve(std::size(table));
  for (const auto& field : table) infos.push_back(field.info);
  return infos;
}

/// Reads the fields in the table's order. An empty value is a default.
template <class P, class Table>
void read_fields(const Table& table, const Fields& fields, P& problem) {
  const std::vector<std::string_view> values = values_of(describe_fields(table), fields);
  for (std::size_t i = 0; i < values.size(); ++i) {
    try {
      if (!values[i].empty()) table[i].read(values[i], problem);
    } catch (const Error& error) {
      reject("{}: {}", table[i].info.name, error.what());
    }
  }
}

template <class P, class Table>
Fields write_fields(const Table& table, const P& problem) {
  Fields fields;
  for (const Field<P>& field : table) {
    std::string value = field.write(problem);
    if (!value.empty()) fields.emplace_back(field.info.name, std::move(value));
  }
  return fields;
}

}  // namespace ck_jit::codegen

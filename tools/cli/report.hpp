// What the programs print: records, as a table for people or as JSON for scripts.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace ck_jit::tools {

struct Value;
using Record = std::vector<std::pair<std::string, Value>>;

/// Nothing, a truth value, a number, text, a list or a record. Converts from each.
struct Value {
  Value() = default;
  Value(bool truth) : data(truth) {}
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Value(Integer number) : data(static_cast<std::int64_t>(number)) {}
  Value(double number) : data(number) {}
  Value(std::string text) : data(std::move(text)) {}
  Value(std::string_view text) : data(std::string(text)) {}
  Value(const char* text) : data(std::string(text)) {}
  Value(Record record) : data(std::move(record)) {}
  Value(const std::vector<std::string>& list)
      : data(std::vector<Value>(list.begin(), list.end())) {}
  Value(const std::vector<Record>& list) : data(std::vector<Value>(list.begin(), list.end())) {}

  std::variant<std::monostate, bool, std::int64_t, double, std::string, std::vector<Value>, Record>
      data;
};

/// On one line, or indented.
std::string to_json(const Value& value, bool indented = false);
void print_json(const Value& value);

/// One column for each key that any row has a value for, in order of first use.
void print_table(const std::vector<Record>& rows);
/// One "key  value" line for each field that has a value. A record within is indented.
void print_fields(const Record& record, int indent = 0);

/// "1 kernel", "2 kernels".
std::string count_of(std::int64_t count, std::string_view noun);

/// Writes a line to standard error.
template <class... Args>
void note(fmt::format_string<Args...> format, Args&&... args) {
  std::fputs((fmt::format(format, std::forward<Args>(args)...) + "\n").c_str(), stderr);
}

}  // namespace ck_jit::tools

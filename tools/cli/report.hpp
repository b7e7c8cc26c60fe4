// What the programs print: records, as a table for people or as JSON for scripts.
#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ck_jit::tools {

/// An object, whose keys keep their order.
using Record = nlohmann::ordered_json;
using Value = nlohmann::ordered_json;

/// On one line, or indented.
std::string to_json(const Value& value, bool indented = false);
void print_json(const Value& value);

/// One column for each key that any row has a value for, after the keys that come before it there.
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

#include "tools/cli/report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace ck_jit::tools {
namespace {

std::string to_text(const Value& value) {
  if (value.is_null()) return {};
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number_integer()) return value.dump();
  if (value.is_number()) {
    const auto number = value.get<double>();
    return fmt::format("{:.{}f}", number, std::abs(number) >= 100 ? 1 : 3);
  }
  if (value.is_string()) {
    // A label must not break its row, or steer the terminal.
    auto text = value.get<std::string>();
    std::replace_if(text.begin(), text.end(), [](unsigned char c) { return c < ' '; }, ' ');
    return text;
  }
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    parts.push_back((value.is_object() ? item.key() + "=" : "") + to_text(item.value()));
  }
  return fmt::format("{}", fmt::join(parts, value.is_object() ? " " : ", "));
}

struct Column {
  std::string key;
  std::vector<std::string> cells;  // the heading first
  std::size_t width = 0;
  bool numeric = false;
};

}  // namespace

std::string to_json(const Value& value, bool indented) {
  return value.dump(indented ? 2 : -1, ' ', false, Value::error_handler_t::replace);
}

void print_json(const Value& value) { fmt::print("{}\n", to_json(value, true)); }

void print_table(const std::vector<Record>& rows) {
  std::vector<Column> columns;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::size_t next = 0;  // where a new column goes
    for (const auto& field : rows[row].items()) {
      auto column = std::find_if(columns.begin(), columns.end(),
                                 [&](const Column& x) { return x.key == field.key(); });
      if (column == columns.end()) {
        column = columns.insert(columns.begin() + static_cast<std::ptrdiff_t>(next),
                                {field.key(), {field.key()}});
        column->cells.resize(rows.size() + 1);
      }
      next = column - columns.begin() + 1;
      column->cells[row + 1] = to_text(field.value());
      column->width = std::max(column->width, column->cells[row + 1].size());
      column->numeric |= field.value().is_number();
    }
  }
  for (std::size_t row = 0; row <= rows.size() && !rows.empty(); ++row) {
    std::string line;
    for (const Column& column : columns) {
      if (column.width == 0) continue;
      const std::size_t width = std::max(column.width, column.key.size());
      line += column.numeric ? fmt::format("{:>{}}  ", column.cells[row], width)
                             : fmt::format("{:<{}}  ", column.cells[row], width);
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void print_fields(const Record& record, int indent) {
  std::size_t width = 0;
  for (const auto& field : record.items()) width = std::max(width, field.key().size());
  for (const auto& [key, value] : record.items()) {
    const std::string text = to_text(value);
    if (text.empty()) continue;
    if (value.is_object()) {
      fmt::print("{:{}}{}\n", "", indent, key);
      print_fields(value, indent + 2);
    } else {
      fmt::print("{:{}}{:<{}}  {}\n", "", indent, key, width, text);
    }
  }
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace ck_jit::tools

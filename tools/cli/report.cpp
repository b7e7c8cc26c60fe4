#include "tools/cli/report.hpp"

#include <fmt/ranges.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdlib>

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

  std::size_t with_gap() const { return std::max(width, key.size()) + 2; }
};

std::size_t terminal_width() {
  if (const char* stated = std::getenv("COLUMNS")) {
    if (const long width = std::strtol(stated, nullptr, 10); width > 0) return width;
  }
  winsize size = {};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : INT_MAX;
}

/// A table that is too wide goes on below, and its rows are then numbered. No cell is cut.
std::vector<std::vector<Column>> parts_within(std::size_t width,
                                              const std::vector<Column>& columns) {
  if (columns.empty()) return {};
  std::size_t used = 0;
  for (const Column& column : columns) used += column.with_gap();
  if (used <= width + 2 || columns.size() == 1) return {columns};

  Column numbers = {"#", {"#"}, 0, true};
  while (numbers.cells.size() < columns[0].cells.size())
    numbers.cells.push_back(std::to_string(numbers.cells.size()));
  numbers.width = numbers.cells.back().size();
  std::vector<std::vector<Column>> parts;
  for (const Column& column : columns) {
    if (used + column.with_gap() > width + 2) {
      parts.push_back({numbers});
      used = numbers.with_gap();
    }
    parts.back().push_back(column);
    used += column.with_gap();
  }
  return parts;
}

void print_columns(const std::vector<Column>& columns) {
  for (std::size_t row = 0; row < columns[0].cells.size(); ++row) {
    std::string line;
    for (const Column& column : columns) {
      const std::size_t width = column.with_gap() - 2;
      line += column.numeric ? fmt::format("{:>{}}  ", column.cells[row], width)
                             : fmt::format("{:<{}}  ", column.cells[row], width);
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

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
  const auto is_empty = [](const Column& x) { return x.width == 0; };
  columns.erase(std::remove_if(columns.begin(), columns.end(), is_empty), columns.end());
  const std::vector<std::vector<Column>> parts = parts_within(terminal_width(), columns);
  for (const std::vector<Column>& part : parts) {
    if (&part != parts.data()) fmt::print("\n");
    print_columns(part);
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

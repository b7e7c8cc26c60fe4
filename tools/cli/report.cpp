#include "tools/cli/report.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace ck_jit::tools {
namespace {

using Json = nlohmann::ordered_json;

struct ToJson {
  Json operator()(std::monostate /*nothing*/) const { return nullptr; }
  Json operator()(const std::vector<Value>& list) const {
    Json array = Json::array();
    for (const Value& value : list) array.push_back(std::visit(*this, value.data));
    return array;
  }
  Json operator()(const Record& record) const {
    Json object = Json::object();
    for (const auto& [key, value] : record) object[key] = std::visit(*this, value.data);
    return object;
  }
  template <class Scalar>
  Json operator()(const Scalar& value) const {
    return value;
  }
};

struct ToText {
  std::string operator()(std::monostate /*nothing*/) const { return {}; }
  std::string operator()(bool truth) const { return truth ? "yes" : "no"; }
  std::string operator()(std::int64_t number) const { return std::to_string(number); }
  std::string operator()(double number) const {
    return fmt::format("{:.{}f}", number, std::abs(number) >= 100 ? 1 : 3);
  }
  std::string operator()(std::string text) const {
    // A label must not break its row, or steer the terminal.
    std::replace_if(text.begin(), text.end(), [](unsigned char c) { return c < ' '; }, ' ');
    return text;
  }
  std::string operator()(const std::vector<Value>& list) const {
    std::string text;
    for (const Value& value : list) {
      text += (text.empty() ? "" : ", ") + std::visit(*this, value.data);
    }
    return text;
  }
  std::string operator()(const Record& record) const {
    std::string text;
    for (const auto& [key, value] : record) {
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", key, std::visit(*this, value.data));
    }
    return text;
  }
};

struct Column {
  std::string key;
  std::vector<std::string> cells;  // the heading first
  std::size_t width = 0;
  bool numeric = false;
};

}  // namespace

std::string to_json(const Value& value, bool indented) {
  return std::visit(ToJson(), value.data)
      .dump(indented ? 2 : -1, ' ', false, Json::error_handler_t::replace);
}

void print_json(const Value& value) { fmt::print("{}\n", to_json(value, true)); }

void print_table(const std::vector<Record>& rows) {
  std::vector<Column> columns;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const auto& field : rows[row]) {
      const Value& value = field.second;
      auto column = std::find_if(columns.begin(), columns.end(),
                                 [&](const Column& x) { return x.key == field.first; });
      if (column == columns.end()) {
        column = columns.insert(column, {field.first, {field.first}});
        column->cells.resize(rows.size() + 1);
      }
      column->cells[row + 1] = std::visit(ToText(), value.data);
      column->width = std::max(column->width, column->cells[row + 1].size());
      column->numeric |= std::holds_alternative<std::int64_t>(value.data) ||
                         std::holds_alternative<double>(value.data);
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
  for (const auto& field : record) width = std::max(width, field.first.size());
  for (const auto& [key, value] : record) {
    const std::string text = std::visit(ToText(), value.data);
    if (text.empty()) continue;
    if (const auto* inner = std::get_if<Record>(&value.data)) {
      fmt::print("{:{}}{}\n", "", indent, key);
      print_fields(*inner, indent + 2);
    } else {
      fmt::print("{:{}}{:<{}}  {}\n", "", indent, key, width, text);
    }
  }
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace ck_jit::tools

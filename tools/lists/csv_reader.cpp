#include <set>

#include "codegen/common/errors.hpp"
#include "tools/lists/blas_arguments.hpp"
#include "tools/lists/csv_parser.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

/// -m may supply a list of weights with its m, so any two sizes make a header. So does `op`
/// beside another field.
bool is_header(const Cells& cells) {
  std::set<std::string> sizes;
  for (const std::string& cell : cells) {
    if (is_one_of(cell, {"m", "n", "k", "M", "N", "K"})) sizes.insert(lower_case(cell));
    if (const std::string key = key_named(cell);
        is_one_of(key, {"q_len", "kv_len", "head_dim", "in_channels", "out_channels", "model_dim",
                        "inter_dim"})) {
      sizes.insert(key);
    }
  }
  const auto is_op = [](const std::string& cell) { return lower_case(cell) == "op"; };
  const auto names_field = [](const std::string& cell) { return is_field(key_named(cell)); };
  return sizes.size() >= 2 || (std::any_of(cells.begin(), cells.end(), is_op) &&
                               std::count_if(cells.begin(), cells.end(), names_field) >= 2);
}

/// Joined files repeat their headers. A row may have such letters too, but has sizes as well.
bool is_next_header(const Cells& keys, const Cells& cells) {
  for (std::size_t i = 0; i < std::min(keys.size(), cells.size()); ++i) {
    if (is_one_of(keys[i], {"m", "n", "k"}) && starts_with_digit(cells[i])) return false;
  }
  return is_header(cells);
}

/// hipblaslt-bench puts a solution's number before its header.
std::string_view without_index(std::string_view cell) {
  if (starts_with(cell, "[") && contains(cell, "]:")) cell.remove_prefix(cell.find("]:") + 2);
  return cell;
}

Cells keys_of(const Cells& header) {
  Cells keys;
  std::set<std::string> seen;
  for (const std::string& cell : header) {
    const std::string& key = keys.emplace_back(key_named(without_index(cell)));
    if (is_field(key) && !seen.insert(key).second) reject("there are two columns for {}", key);
  }
  return keys;
}

/// The line under the header of a Markdown table.
bool is_rule(const Cells& cells) {
  return std::all_of(cells.begin(), cells.end(), [](const std::string& cell) {
    return cell.find_first_not_of("-:+=") == std::string::npos;
  });
}

/// A spreadsheet's last row. A problem of that label would name a type or a transpose.
bool is_total(const Cells& cells) {
  return !cells.empty() &&
         is_one_of(lower_case(cells[0]), {"total", "totals", "grand total", "sum"}) &&
         std::all_of(cells.begin() + 1, cells.end(), [](const std::string& cell) {
           return cell.empty() || starts_with_digit(cell);
         });
}

bool is_blank_or_comment(const Cells& cells) {
  const auto empty = [](const std::string& cell) { return cell.empty(); };
  return cells.empty() || ((cells[0].empty() || is_comment(cells[0])) &&
                           std::all_of(cells.begin() + 1, cells.end(), empty));
}

}  // namespace

codegen::Fields fields_of(const Cells& keys, const Cells& cells) {
  if (is_total(cells)) throw ForeignCall{"a row of totals"};
  codegen::Fields row;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string& cell = cells[i];
    if (i >= keys.size()) {
      if (is_comment(cell)) break;
      if (cell.empty()) continue;
      reject("the row has {} cells but the header has {}; put quotes around a cell with a comma",
             cells.size(), keys.size());
    }
    // A comment may end the row, but not from within the user's own text.
    std::size_t comment = std::string::npos;
    if (is_field(keys[i]) || (keys[i] != "label" && !blas_argument_named(keys[i]).empty())) {
      comment = is_comment(cell) ? 0 : cell.find(" #");
    }
    row.emplace_back(keys[i], trimmed(cell.substr(0, comment)));
    if (comment != std::string::npos) break;
  }
  return row;
}

std::optional<char> csv_separator(std::string_view line) {
  for (const char separator : {',', ';', '\t', '|'}) {
    CsvParser parser(separator);
    if (parser.feed(line) && is_header(parser.cells())) return separator;
  }
  return std::nullopt;
}

void read_csv(std::string_view header, char separator, TextSource& source, Collector& collector) {
  CsvParser parser(separator);
  Cells keys;
  const auto read_parsed = [&] {
    const Cells& cells = parser.cells();
    if (cells.size() > kMaxColumns) reject("there are more than {} columns", kMaxColumns);
    if (is_next_header(keys, cells)) {
      keys = keys_of(cells);
    } else if (!keys.empty() && !is_blank_or_comment(cells) && !is_rule(cells)) {
      read_row(fields_of(keys, cells), collector, source.name());
    }
  };
  parser.feed(header);
  collector.at_line(source.line_number(), read_parsed);
  for (std::string_view line; source.next_line(line);) {
    if (is_comment(trimmed(line))) continue;
    const std::int64_t first_line = source.line_number();
    parser.feed(line);
    parser.finish_row(source);
    collector.at_line(first_line, read_parsed);
  }
}

}  // namespace ck_jit::tools

#include <csv.h>

#include <set>

#include "codegen/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

constexpr std::size_t kMaxColumns = 1024;

using Cells = std::vector<std::string>;

/// libcsv, a line at a time.
class CsvParser {
 public:
  explicit CsvParser(char separator) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
  }
  ~CsvParser() { csv_free(&parser_); }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;

  /// False if a quoted cell goes on in the next line.
  bool feed(std::string_view line) {
    if (complete_) cells_.clear();
    complete_ = false;
    for (const std::string_view part : {line, std::string_view("\n")}) {
      csv_parse(&parser_, part.data(), part.size(), end_cell, end_row, this);
    }
    return complete_;
  }
  const Cells& cells() const { return cells_; }

 private:
  static void end_cell(void* text, std::size_t size, void* self) {
    const std::string_view cell(static_cast<const char*>(text), size);
    Cells& cells = static_cast<CsvParser*>(self)->cells_;
    if (cells.size() <= kMaxColumns) cells.emplace_back(trimmed(cell));
  }
  static void end_row(int /*terminator*/, void* self) {
    static_cast<CsvParser*>(self)->complete_ = true;
  }

  csv_parser parser_{};
  Cells cells_;
  bool complete_ = true;
};

/// -m may supply a list of weights with its m, so any two sizes make a header.
bool is_header(const Cells& cells) {
  return std::count_if(cells.begin(), cells.end(), [](const std::string& cell) {
           return is_one_of(cell, {"m", "n", "k", "M", "N", "K"});
         }) >= 2;
}

Cells keys_of(const Cells& header) {
  Cells keys;
  std::set<std::string> seen;
  for (const std::string& cell : header) {
    const std::string& key = keys.emplace_back(key_named(cell));
    if (is_field(key) && !seen.insert(key).second) reject("there are two columns for {}", key);
  }
  return keys;
}

void read_cells(const Cells& keys, const Cells& cells, Collector& collector) {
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
    if (is_field(keys[i])) comment = is_comment(cell) ? 0 : cell.find(" #");
    row.emplace_back(keys[i], cell.substr(0, comment));
    if (comment != std::string::npos) break;
  }
  read_row(row, collector);
}

bool is_blank_or_comment(const Cells& cells) {
  const auto empty = [](const std::string& cell) { return cell.empty(); };
  return cells.empty() || ((cells[0].empty() || is_comment(cells[0])) &&
                           std::all_of(cells.begin() + 1, cells.end(), empty));
}

}  // namespace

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
    if (is_header(cells)) {  // joined files repeat theirs
      keys = keys_of(cells);
    } else if (!keys.empty() && !is_blank_or_comment(cells)) {
      read_cells(keys, cells, collector);
    }
  };
  parser.feed(header);
  collector.at_line(source.line_number(), read_parsed);
  for (std::string_view line; source.next_line(line);) {
    if (is_comment(trimmed(line))) continue;
    const std::int64_t first_line = source.line_number();
    for (std::size_t bytes = 0; !parser.feed(line); bytes += line.size() + 1) {
      if (bytes > kMaxLineBytes || !source.next_line(line)) {
        reject("{}:{}: a quotation mark is never closed", source.name(), first_line);
      }
    }
    collector.at_line(first_line, read_parsed);
  }

  // AITER's files of quantised products say so only in their names.
  const bool scaled = std::count(keys.begin(), keys.end(), "q_dtype_w") != 0 ||
                      !collector.default_for("b_scale").empty();
  if (contains(source.name(), "a8w8") && !scaled) {
    collector.remark(fmt::format("it names no scales; if its products have them, add {}",
                                 contains(source.name(), "blockscale")
                                     ? "--a-scale group:128 --b-scale block:128"
                                     : "--a-scale channel --b-scale channel"));
  }
}

}  // namespace ck_jit::tools

#include "tools/lists/csv_parser.hpp"

#include "codegen/common/errors.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {

CsvParser::CsvParser(char separator) {
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, separator);
}

bool CsvParser::feed(std::string_view line) {
  if (complete_) cells_.clear();
  complete_ = false;
  for (const std::string_view part : {line, std::string_view("\n")}) {
    csv_parse(&parser_, part.data(), part.size(), end_cell, end_row, this);
  }
  return complete_;
}

void CsvParser::finish_row(TextSource& source) {
  const std::int64_t first_line = source.line_number();
  std::string_view line;
  for (std::size_t bytes = 0; !complete_; bytes += line.size() + 1) {
    if (bytes > kMaxLineBytes || !source.next_line(line)) {
      reject("{}:{}: a quotation mark is never closed", source.name(), first_line);
    }
    feed(line);
  }
}

void CsvParser::end_cell(void* text, std::size_t size, void* self) {
  const std::string_view cell(static_cast<const char*>(text), size);
  Cells& cells = static_cast<CsvParser*>(self)->cells_;
  if (cells.size() <= kMaxColumns) cells.emplace_back(trimmed(cell));
}

void CsvParser::end_row(int /*terminator*/, void* self) {
  static_cast<CsvParser*>(self)->complete_ = true;
}

}  // namespace ck_jit::tools

// libcsv, a line at a time.
#pragma once

#include <csv.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tools/lists/text_source.hpp"

namespace ck_jit::tools {

inline constexpr std::size_t kMaxColumns = 1024;

using Cells = std::vector<std::string>;

class CsvParser {
 public:
  explicit CsvParser(char separator);
  ~CsvParser() { csv_free(&parser_); }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;

  /// False if a quoted cell goes on in the next line.
  bool feed(std::string_view line);
  /// Feeds the lines that the row still needs, if any.
  void finish_row(TextSource& source);
  /// Trimmed. One more than kMaxColumns at most.
  const Cells& cells() const { return cells_; }

 private:
  static void end_cell(void* text, std::size_t size, void* self);
  static void end_row(int terminator, void* self);

  csv_parser parser_{};
  Cells cells_;
  bool complete_ = true;
};

}  // namespace ck_jit::tools

// The tables that rocblas-bench and hipblaslt-bench print among their other output.
#pragma once

#include <string_view>

#include "tools/lists/collector.hpp"
#include "tools/lists/csv_parser.hpp"

namespace ck_jit::tools {

class BenchTable {
 public:
  BenchTable(TextSource& source, Collector& collector) : source_(source), collector_(collector) {}

  /// False if the line is neither a header nor a row under the last one. `after_calls` says that
  /// the log has calls too, which may be the very commands that printed the table.
  bool read_line(std::string_view line, bool after_calls);
  bool has_header() const { return !keys_.empty(); }

 private:
  bool read_header(std::string_view line);
  bool has(std::string_view key) const;
  bool is_row(const Cells& cells) const;
  void read_row(const Cells& cells, bool after_calls) const;

  TextSource& source_;
  Collector& collector_;
  char separator_ = ',';
  Cells keys_;
};

}  // namespace ck_jit::tools

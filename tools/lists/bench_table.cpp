#include "tools/lists/bench_table.hpp"

#include "codegen/common/errors.hpp"
#include "tools/lists/blas_arguments.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;

/// hipblaslt-bench puts a solution's number, such as "[12]:", before a header. A job's runner may
/// put a rank or a time before every line.
Text without_prefix(Text cell) { return cell.substr(cell.find_last_of(":] \t") + 1); }

bool is_transpose(Text cell) {
  return is_one_of(lower_case(without_prefix(cell)), {"n", "t", "c"});
}

/// The sizes of groups are printed as "(64,32)", with no quotes around them.
Cells with_lists_joined(const Cells& cells) {
  Cells joined;
  bool in_list = false;
  for (const std::string& cell : cells) {
    if (in_list) {
      joined.back().append(",").append(cell);
    } else {
      joined.push_back(cell);
    }
    in_list = (in_list || (starts_with(cell, "(") && starts_with_digit(cell.substr(1)))) &&
              !contains(cell, ")");
  }
  return joined;
}

}  // namespace

bool BenchTable::has(Text key) const { return std::count(keys_.begin(), keys_.end(), key) != 0; }

bool BenchTable::read_header(Text line) {
  // Most lines of a log are none, and this spares parsing them.
  if (!contains(line, "rans") && !contains(line, "RANS") && !contains(line, "rocblas-G"))
    return false;
  for (const char separator : {',', ';', '\t', '|'}) {
    CsvParser parser(separator);
    if (!parser.feed(line) || parser.cells().size() > kMaxColumns) continue;
    Cells keys;
    for (const std::string& cell : parser.cells()) {
      Text name = blas_argument_named(cell);
      if (name.empty() && contains(cell, ":")) name = blas_argument_named(without_prefix(cell));
      keys.push_back(name.empty() ? key_named(cell) : std::string(name));
    }
    const auto count = [&](std::initializer_list<Text> names) {
      return std::count_if(keys.begin(), keys.end(), [&](Text x) { return is_one_of(x, names); });
    };
    const bool by_rocblas = keys.size() > 1 && count({"rocblas-gflops", "rocblas-gb/s"}) != 0;
    if (!by_rocblas && (count({"transa", "transb"}) == 0 || count({"m", "n", "k"}) < 2)) continue;
    if (by_rocblas && count({"m", "n", "k", "transa", "transb"}) < 5) {
      collector_.skip(source_.line_number(), "the table of a routine other than gemm");
      keys.clear();
    }
    keys_ = std::move(keys), separator_ = separator;
    return true;
  }
  return false;
}

/// A row with a wrong cell must still be known for one, so that it is reported.
bool BenchTable::is_row(const Cells& cells) const {
  int sizes = 0;
  bool transposes_are_empty = true;
  for (std::size_t i = 0; i < std::min(cells.size(), keys_.size()); ++i) {
    if (keys_[i] == "transa" || keys_[i] == "transb") {
      if (cells.size() > 1 && is_transpose(cells[i]) && (i > 0 || cells[i].size() == 1))
        return true;
      transposes_are_empty &= cells[i].empty();
    }
    sizes += is_one_of(keys_[i], {"m", "n", "k"}) && starts_with_digit(cells[i]) ? 1 : 0;
  }
  return sizes >= 2 && (transposes_are_empty || cells.size() == keys_.size());
}

void BenchTable::read_row(const Cells& cells, bool after_calls) const {
  // A bench program ends each row with its time.
  for (std::size_t i = cells.size(); i < keys_.size() && has("us"); ++i) {
    if (!blas_argument_named(keys_[i]).empty()) throw ForeignCall{"a row that was cut short"};
  }
  if (after_calls && !has("a_type") && !has("precision") &&
      collector_.default_for("dtype").empty()) {
    throw ForeignCall{"a table with no types, which --dtype supplies"};
  }
  codegen::Fields row;
  for (auto& [key, cell] : fields_of(keys_, cells)) {
    if (row.empty() && (key == "transa" || key == "function")) cell = without_prefix(cell);
    if (!starts_with(cell, "(") || blas_argument_named(key).empty() || key == "label") {
      row.emplace_back(key, cell);
      continue;
    }
    for (const Text item : words_of(cell, "(,)")) row.emplace_back(key, item);
  }
  // Only its lack of strides tells gemm_batched's table from gemm_strided_batched's.
  if (has("rocblas-gflops") && !has("function") && !has("stride_a") &&
      BlasArguments(row).number("batch_count", 1) > 1) {
    row.emplace_back("function", "gemm_batched");
  }
  read_blas_row(row, collector_);
}

bool BenchTable::read_line(Text line, bool after_calls) {
  if (read_header(line)) return true;
  if (keys_.empty()) return false;
  CsvParser parser(separator_);
  parser.feed(line);
  // The n of a row-major list's header is no transpose.
  const auto is_number = [](Text cell) { return starts_with_digit(cell); };
  const Cells& cells = parser.cells();
  if (!is_row(cells) ||
      (std::none_of(cells.begin(), cells.end(), is_number) && csv_separator(line)))
    return false;
  const std::int64_t first_line = source_.line_number();
  parser.finish_row(source_);
  collector_.at_line(first_line, [&] { read_row(with_lists_joined(cells), after_calls); });
  return true;
}

}  // namespace ck_jit::tools

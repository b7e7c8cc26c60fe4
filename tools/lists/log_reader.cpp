// Picks the calls out of a log or a script, whatever else it holds.
#include <cctype>
#include <unordered_map>

#include "codegen/common/errors.hpp"
#include "src/ops/operations.hpp"
#include "tools/lists/bench_table.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;
using CallReader = void (*)(Text, Collector&);

constexpr Text kNoBreakSpace = "\xc2\xa0";
constexpr int kMaxTitleLines = 100;
constexpr std::size_t kMaxCallBytes = std::size_t{1} << 16;
constexpr std::size_t kRecentCalls = 1 << 13, kRecentCallBytes = 2048;

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// The line from the program's name on, if it is followed by options that describe a call.
Text find_bench_command(Text line) {
  for (const Text program : {"rocblas-bench", "hipblaslt-bench"}) {
    const Text command = line.substr(std::min(line.find(program), line.size()));
    for (const Text option : {" -m", " -f", " -n ", " -k ", " --function", " --size", " --api",
                              " --yaml", "\t-", " \\"}) {
      if (contains(command, option)) return command;
    }
  }
  // Scripts keep the program's path in a variable.
  const bool calls_gemm = (starts_with(line, "$") || starts_with(line, "\"$")) &&
                          (contains(line, " -f gemm") || contains(line, " --trans"));
  return calls_gemm ? line : Text();
}

Text find_tunable_op(Text line) {
  std::size_t start = line.find("TunableOp_");
  if (start == Text::npos) return {};
  while (start > 0 && is_word_character(line[start - 1])) --start;
  return line.substr(start);
}

Text find_ck_profiler_command(Text line) {
  const Text command = line.substr(std::min(line.find("ckProfiler"), line.size()));
  const bool goes_on = contains(command, " grouped_conv_") && command.back() == '\\';
  return goes_on || words_of(command, " \t").size() >= 11 ? command : Text();
}

/// With an operation and some options after it, as prose has none.
Text find_miopen_command(Text line) {
  const Text command = line.substr(std::min(line.find("MIOpenDriver"), line.size()));
  const std::vector<Text> words = words_of(command, " \t");
  if (words.size() < 3 || starts_with(words[1], "--")) return {};
  return starts_with(words[1], "-") || starts_with(words[2], "-") || words[2] == "\\" ? command
                                                                                      : Text();
}

/// "rocblas_sgemm_batched,N,T,...", but not a row of a table whose first column is the function.
Text find_rocblas_trace(Text line) {
  const Text call = line.substr(std::min(line.find("rocblas_"), line.size()));
  const Text name = call.substr(0, call.find(','));
  const bool is_gemm = contains(name, "gemm") && !contains(name, "gemmt") && !contains(name, " ");
  return is_gemm && contains(call, ",0x") ? call : Text();
}

Text find_hipblaslt_trace(Text line) {
  return line.substr(std::min(line.find("[Trace][rocblaslt_matmul]"), line.size()));
}

Text find_aiter_shape(Text line) {
  const Text shape = line.substr(std::min(line.find("shape is "), line.size()));
  return contains(shape, "M:") && contains(shape, ", N:") && contains(shape, ", K:") ? shape
                                                                                     : Text();
}

/// rocBLAS's errors describe a call by its strides, and do not name its function.
bool names_blas_function(Text text) {
  return contains(text, "rocblas_function") || contains(text, "col_stride_a") ||
         contains(text, "function: matmul") ||
         (contains(text, "matmul") && contains(text, "transA"));
}

std::string without_colours(Text line) {
  std::string plain;
  for (std::size_t escape = 0; (escape = line.find("\x1b[")) != Text::npos;) {
    plain += line.substr(0, escape);
    line.remove_prefix(
        std::min(line.find_first_not_of("0123456789;?", escape + 2), line.size() - 1) + 1);
  }
  return plain.append(line);
}

/// Text that was pasted from a web page has no-break spaces.
std::string with_plain_spaces(Text line) {
  std::string plain;
  for (std::size_t space = 0; (space = line.find(kNoBreakSpace)) != Text::npos;) {
    plain.append(line.substr(0, space)).append(" ");
    line.remove_prefix(space + kNoBreakSpace.size());
  }
  return plain.append(line);
}

/// Drops the numbers that may differ on every line, and are no part of the problem. Whether beta
/// is 0 can be.
void erase_incidentals(std::string& call) {
  for (const Text name : {"--alpha ", "--beta ", "--solution_index ", "call_count: "}) {
    std::size_t value = call.find(name);
    if (value == Text::npos) continue;
    value += name.size();
    const std::size_t length = call.find_first_not_of("0123456789+-.e", value) - value;
    if (name != "--beta " || !is_zero(Text(call).substr(value, length))) call.erase(value, length);
  }
}

class LogReader {
 public:
  LogReader(TextSource& source, Collector& collector)
      : source_(source), collector_(collector), table_(source, collector) {}

  void read() {
    int other_lines = 0;
    for (Text line; source_.next_line(line);) {
      if (contains(line, "\x1b[")) line = plain_line_ = without_colours(line);
      if (contains(line, kNoBreakSpace)) line = plain_line_ = with_plain_spaces(line);
      const Text text = trimmed(line);
      if (text.empty()) continue;
      if (is_comment(text)) {
        if (!recognised_ && other_lines == 0 && read_commented_table(text.substr(1))) return;
        continue;
      }
      if (!recognised_ && other_lines == 0) records_ = text[0] == '{';
      if (read_line(line, text)) continue;
      if (passed_over_++ == 0) first_passed_over_ = source_.line_number();
      if (!table_.has_header() && (recognised_ || ++other_lines > kMaxTitleLines)) continue;
      if (const std::optional<char> separator = csv_separator(line)) {
        --passed_over_, report_passed_over();
        return read_csv(line, *separator, source_, collector_);
      }
    }
    end_yaml_item();
    if (recognised_) return report_passed_over();
    if (other_lines == 0) return collector_.remark("it is empty");
    collector_.at_line(1, [] {
      reject(
          "there is no header with the columns m, n and k, no JSON at the start and no logged "
          "call; a compressed file must be unpacked first");
    });
  }

 private:
  void report_passed_over() {
    if (passed_over_ > 0) collector_.pass_over(first_passed_over_, passed_over_);
  }

  /// NumPy writes a table's header as a comment, and "#" may head a column of row numbers.
  bool read_commented_table(Text comment) {
    const std::optional<char> separator = csv_separator(comment);
    if (!separator) return false;
    const std::string header(comment);
    if (std::isdigit(source_.sgetc()) == 0) return false;
    read_csv(header, *separator, source_, collector_);
    return true;
  }

  /// False if the line is none of ours.
  bool read_line(Text line, Text text) {
    if (const Text call = find_bench_command(text); !call.empty()) {
      return read_commands(call, find_bench_command, read_bench_line);
    }
    if (const Text call = find_tunable_op(text); !call.empty()) {
      return read_call(call, source_.line_number(), read_tunable_op);
    }
    if (const Text call = find_ck_profiler_command(text); !call.empty()) {
      return read_commands(call, find_ck_profiler_command, read_ck_profiler_line);
    }
    if (const Text call = find_miopen_command(text); !call.empty()) {
      return read_commands(call, find_miopen_command, read_miopen_line);
    }
    for (const auto& [find, reader] : {std::pair{&find_aiter_shape, &read_aiter_line},
                                       {&find_rocblas_trace, &read_rocblas_trace},
                                       {&find_hipblaslt_trace, &read_hipblaslt_trace}}) {
      if (const Text call = find(text); !call.empty())
        return read_call(call, source_.line_number(), reader);
    }
    if (starts_with(text, "Validator")) return recognised_ = true;
    if (const std::size_t brace = text.find('{'); brace != Text::npos) {
      const Text object = text.substr(brace, text.rfind('}') + 1 - brace);
      if (contains(object, "}") && names_blas_function(object)) {
        return read_call(object, source_.line_number(), read_yaml_call);
      }
      if (contains(text.substr(0, brace + 1), "solution found for {")) {
        collector_.skip(source_.line_number(), "an error of rocBLAS's that was cut short");
        return recognised_ = true;
      }
      if (records_ && brace == 0 && is_record(text))
        return read_call(text, source_.line_number(), read_record);
    }
    if (table_.read_line(line, has_calls_)) return recognised_ = true;
    extend_yaml_item(line, text);
    return false;
  }

  /// Or the start of one. An application's own lines of JSON are none, though they may have an
  /// "op".
  bool is_record(Text text) const {
    if (contains(text, "\"k\"") || contains(text, "\"K\"") ||
        starts_with("{\"m\":", text.substr(0, 5)))
      return true;
    const auto is_named = [&](const ops::Entry& entry) {
      const std::string name = fmt::format("\"{}\"", entry.operation.name);
      return starts_with("{\"op\": " + name, text) ||
             (contains(text, "\"op\"") && contains(text, name));
    };
    return !collector_.default_for("op").empty() ||
           std::any_of(ops::operations().begin(), ops::operations().end(), is_named);
  }

  /// A shell's command goes on after a backslash, and another may follow it on its line.
  bool read_commands(Text command, Text (*find)(Text), CallReader reader) {
    const std::int64_t line = source_.line_number();
    std::string joined;
    while (drop_suffix(command, "\\") && joined.size() <= kMaxCallBytes) {
      joined.append(command).append(" ");
      command = source_.next_line(command) ? trimmed(command) : Text();
    }
    Text rest = joined.empty() ? command : joined.append(command);
    rest = rest.substr(0, rest.find('#'));
    for (bool alone = true; !rest.empty(); alone = false) {
      const std::size_t end = std::min({rest.find(';'), rest.find('&'), rest.size()});
      const Text call = alone && end == rest.size() ? rest : find(trimmed(rest.substr(0, end)));
      if (!call.empty()) read_call(call, line, reader);
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    return true;
  }

  /// An item that spans lines lasts while they are indented further than its dash.
  void extend_yaml_item(Text line, Text text) {
    const std::size_t indent = line.find_first_not_of(' ');
    if (!yaml_item_.empty() && (indent > yaml_indent_ || text == "}")) {
      if (yaml_item_.size() <= kMaxCallBytes) yaml_item_.append("\n").append(line);
      ++yaml_lines_;
      return;
    }
    end_yaml_item();
    if (!starts_with(text, "- ") && text != "-") return;
    yaml_item_ = line, yaml_indent_ = indent, yaml_line_ = source_.line_number(), yaml_lines_ = 1;
  }

  void end_yaml_item() {
    if (names_blas_function(yaml_item_)) {
      read_call(yaml_item_, yaml_line_, read_yaml_call);
      passed_over_ -= yaml_lines_;
    }
    yaml_item_.clear();
  }

  bool read_call(Text call, std::int64_t line, CallReader reader) {
    recognised_ = has_calls_ = true;
    key_ = call;
    erase_incidentals(key_);
    if (const auto known = recent_calls_.find(key_); known != recent_calls_.end()) {
      if (!known->second.empty()) collector_.skip(line, known->second);
      return true;
    }
    std::string foreign = collector_.at_line(line, [&] {
      if (call.size() > kMaxCallBytes) reject("the call is longer than the limit of 64 KiB");
      reader(call, collector_);
    });
    if (recent_calls_.size() == kRecentCalls) recent_calls_.clear();
    if (call.size() <= kRecentCallBytes) recent_calls_.emplace(key_, std::move(foreign));
    return true;
  }

  TextSource& source_;
  Collector& collector_;
  BenchTable table_;
  bool recognised_ = false, has_calls_ = false, records_ = false;
  std::unordered_map<std::string, std::string> recent_calls_;  // to the reason, if it is foreign
  std::string key_, plain_line_, yaml_item_;
  std::size_t yaml_indent_ = 0;
  std::int64_t yaml_line_ = 0, yaml_lines_ = 0;
  std::int64_t passed_over_ = 0, first_passed_over_ = 0;  // lines, with those of an open item
};

}  // namespace

void read_log(TextSource& source, Collector& collector) { LogReader(source, collector).read(); }

}  // namespace ck_jit::tools

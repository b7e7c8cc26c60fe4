// One reader for each format. Those of a single call throw an Error or a ForeignCall.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "codegen/problem_text.hpp"
#include "tools/lists/collector.hpp"
#include "tools/lists/model.hpp"
#include "tools/lists/text_source.hpp"

namespace ck_jit::tools {

enum class Content { problems, model };

/// Finds the format, and reads the whole source.
Content read_source(TextSource& source, Collector& collector);

/// Our CSV and AITER's. The separator, if this line is the header of one.
std::optional<char> csv_separator(std::string_view line);
void read_csv(std::string_view header, char separator, TextSource& source, Collector& collector);

/// False for JSON Lines, and for a log that merely starts with a bracket.
bool is_json_document(std::string_view head);
/// Reads a list. Gives the document instead if it is a model's config.
std::optional<Config> read_json(TextSource& source, Collector& collector);
/// One line of what CK_JIT_RECORD writes.
void read_record(std::string_view line, Collector& collector);
void read_model(const Config& config, Collector& collector);

/// Any text with calls among its lines; or CSV, if a header comes before any call.
void read_log(TextSource& source, Collector& collector);

/// A row of a table or an object of a list, whose keys went through key_named().
void read_row(const codegen::Fields& row, Collector& collector);
/// A column-major call, by the lower-case names that rocBLAS and hipBLASLt give its arguments.
void read_blas_call(const codegen::Fields& arguments, Collector& collector);

// Each takes the text from its program's or operation's name on.
void read_bench_line(std::string_view text, Collector& collector);
void read_ck_profiler_line(std::string_view text, Collector& collector);
void read_tunable_op(std::string_view text, Collector& collector);
/// One item of a YAML list, in flow or block style.
void read_yaml_call(std::string_view text, Collector& collector);

}  // namespace ck_jit::tools

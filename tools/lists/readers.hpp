// One reader for each format. Those of a single call throw an Error or a ForeignCall.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/gemm/problem_text.hpp"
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
/// A row's cells under their keys, up to any comment.
codegen::Fields fields_of(const std::vector<std::string>& keys,
                          const std::vector<std::string>& cells);

/// False for JSON Lines, and for a log that merely starts with a bracket.
bool is_json_document(std::string_view head);
/// Reads a list. Gives the document instead if it is a model's config.
std::optional<Config> read_json(TextSource& source, Collector& collector);
/// One line of what CK_JIT_RECORD writes.
void read_record(std::string_view line, Collector& collector);
/// A whole file of a model's settings.
Config read_config(TextSource& source);
/// `path` is the config's, beside which the settings of its quantisation may lie.
void read_model(const Config& config, const std::string& path, Collector& collector);
/// Adds their products, in `dtype` and as that config quantises them.
void add_layers(const std::vector<Layer>& layers, const std::string& dtype, const Config& config,
                const std::string& path, Collector& collector);

/// Any text with calls among its lines; or CSV, if a header comes before any call.
void read_log(TextSource& source, Collector& collector);

/// A row of a table or an object of a list, whose keys went through key_named(). `path` is that of
/// the table, whose name may tell its scales.
void read_row(const codegen::Fields& row, Collector& collector, std::string_view path = {});
void read_aiter_experts(const codegen::Fields& row, Collector& collector);
/// A column-major call, by the names that rocBLAS and hipBLASLt give its arguments. One that is
/// unknown may change the product, so the call is foreign unless that argument is off.
void read_blas_call(const codegen::Fields& arguments, Collector& collector);
/// The same from a table, which may have any columns of the user's own.
void read_blas_row(const codegen::Fields& row, Collector& collector);

// Each takes the text from its program's or operation's name on.
void read_bench_line(std::string_view text, Collector& collector);
void read_ck_profiler_line(std::string_view text, Collector& collector);
void read_miopen_line(std::string_view text, Collector& collector);
void read_tunable_op(std::string_view text, Collector& collector);
void read_rocblas_trace(std::string_view text, Collector& collector);
void read_hipblaslt_trace(std::string_view text, Collector& collector);
void read_aiter_line(std::string_view text, Collector& collector);
/// The words of such a line of ckProfiler's, whose operation is a grouped convolution.
void read_ck_profiler_conv(const std::vector<std::string_view>& words, Collector& collector);
/// One item of a YAML list, in flow or block style.
void read_yaml_call(std::string_view call, Collector& collector);

}  // namespace ck_jit::tools

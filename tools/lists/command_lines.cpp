// The command lines of rocblas-bench, hipblaslt-bench and ckProfiler.
#include <array>
#include <cctype>

#include "codegen/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;

/// The words up to where the shell's syntax or a JSON log's string takes over.
std::vector<Text> arguments_of(Text command) {
  for (const char end : Text("|;&>#\\")) command = command.substr(0, command.find(end));
  return words_of(command, " \t=\"',");
}

bool is_option(Text word) {
  return word.size() > 1 && word[0] == '-' &&
         (word[1] == '-' || std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

struct ProfilerTypes {
  const char *a, *b, *d;
};

ProfilerTypes profiler_types(Text operation, std::int64_t code) {
  constexpr std::array<ProfilerTypes, 8> kUniversal = {{{"f32", "f32", "f32"},
                                                        {"f16", "f16", "f16"},
                                                        {"bf16", "bf16", "bf16"},
                                                        {"i8", "i8", "i8"},
                                                        {"fp8", "f16", "f16"},
                                                        {"f16", "fp8", "f16"},
                                                        {"f16", "f16", "f16"},
                                                        {"fp8", "fp8", "bf16"}}};
  if (operation == "gemm" && code == 4) return {"fp8", "fp8", "fp8"};
  const std::int64_t known = operation == "gemm_universal" ? 8 : 4;
  if (code < 0 || code >= known || code == 4) {
    throw ForeignCall{fmt::format("type {} of ckProfiler {}", code, operation)};
  }
  return kUniversal.at(code);
}

}  // namespace

void read_bench_line(Text text, Collector& collector) {
  const std::vector<Text> words = arguments_of(text);
  codegen::Fields arguments;
  arguments.reserve(words.size());
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (!is_option(words[i])) continue;
    const bool has_value = i + 1 < words.size() && !is_option(words[i + 1]);
    arguments.emplace_back(lower_case(words[i].substr(words[i][1] == '-' ? 2 : 1)),
                           has_value ? words[i + 1] : "true");
  }
  read_blas_call(arguments, collector);
}

void read_ck_profiler_line(Text text, Collector& collector) {
  const std::vector<Text> words = arguments_of(text);
  if (words.size() < 2) reject("the operation is missing");
  const Text operation = words[1];
  if (!is_one_of(operation, {"gemm", "gemm_universal", "batched_gemm"})) {
    if (contains(operation, "$")) reject("{} is a shell variable", in_quotes(operation));
    throw ForeignCall{"ckProfiler " + in_quotes(operation)};
  }
  // After the type and the layout come four switches that do not touch the problem.
  constexpr std::size_t kFirstSize = 8;
  std::vector<Text> names = {"m", "n", "k", "lda", "ldb", "ldd"};
  if (operation == "batched_gemm") {
    names.insert(names.end(), {"stride_a", "stride_b", "stride_d", "batch"});
  }
  if (words.size() < kFirstSize + names.size()) {
    reject("ckProfiler {} takes {} numbers", operation, kFirstSize + names.size() - 2);
  }

  const ProfilerTypes types = profiler_types(operation, whole_number("type", words[2]));
  const std::int64_t layout = whole_number("layout", words[3]);
  if (layout < 0 || layout > 3) reject("the layout is {}; it must be from 0 to 3", layout);
  codegen::Fields fields = {{"dtype", types.a},
                            {"b_dtype", types.b},
                            {"out_dtype", types.d},
                            {"layout", std::array{"rrr", "rcr", "crr", "ccr"}.at(layout)}};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Text value = words[kFirstSize + i];
    const bool packed = i >= 3 && names[i] != "batch" && whole_number(names[i], value) < 0;
    if (!packed) fields.emplace_back(names[i], value);
  }
  collector.add(fields);
}

}  // namespace ck_jit::tools

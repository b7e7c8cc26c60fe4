// The command lines of rocblas-bench, hipblaslt-bench and ckProfiler.
#include <array>

#include "codegen/common/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/shell_words.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;

/// Each has its type, its layout, four switches, and then m, n, k and three leading dimensions.
/// What follows those chooses a kernel or times it, unless it is a batch.
struct ProfilerOperation {
  Text name;
  Text types;  // the codes that it shares with gemm_universal, and that we run
};

/// Code 4 has fp8 only in A, and code 6 rounds f16 operands to fp8.
constexpr ProfilerOperation kProfilerOperations[] = {
    {"gemm", "0123"},         {"batched_gemm", "0123"},     {"gemm_streamk", "0123"},
    {"gemm_splitk", "01235"}, {"gemm_universal", "012357"}, {"gemm_universal_streamk", "01235"},
};

struct ProfilerTypes {
  const char *a, *b, *d;
};

ProfilerTypes profiler_types(const ProfilerOperation& operation, std::int64_t code) {
  constexpr std::array<ProfilerTypes, 8> kUniversal = {{{"f32", "f32", "f32"},
                                                        {"f16", "f16", "f16"},
                                                        {"bf16", "bf16", "bf16"},
                                                        {"i8", "i8", "i8"},
                                                        {"fp8", "f16", "f16"},
                                                        {"f16", "fp8", "f16"},
                                                        {"f16", "f16", "f16"},
                                                        {"fp8", "fp8", "bf16"}}};
  if (operation.name == "gemm" && code == 4) return {"fp8", "fp8", "fp8"};
  if (code < 0 || code > 9 || !contains(operation.types, std::to_string(code))) {
    throw ForeignCall{fmt::format("type {} of ckProfiler {}", code, operation.name)};
  }
  return kUniversal.at(code);
}

}  // namespace

void read_bench_line(Text text, Collector& collector) {
  const codegen::Fields arguments = options_of(arguments_of(text), collector);
  // The calls then follow in the script itself.
  if (const std::string* file = find_value(arguments, "yaml"); file != nullptr && *file == "-")
    return;
  read_blas_call(arguments, collector);
}

void read_ck_profiler_line(Text text, Collector& collector) {
  const std::vector<Text> words = arguments_of(text);
  if (words.size() < 2) reject("the operation is missing");
  const Text operation = words[1];
  if (starts_with(operation, "grouped_conv_")) return read_ck_profiler_conv(words, collector);
  const auto* known = std::find_if(std::begin(kProfilerOperations), std::end(kProfilerOperations),
                                   [&](const ProfilerOperation& x) { return x.name == operation; });
  if (known == std::end(kProfilerOperations)) {
    if (contains(operation, "$")) reject("{} is a shell variable", in_quotes(operation));
    throw ForeignCall{"ckProfiler " + in_quotes(operation)};
  }
  constexpr std::size_t kFirstSize = 8;
  std::vector<Text> names = {"m", "n", "k", "lda", "ldb", "ldd"};
  if (operation == "batched_gemm") {
    names.insert(names.end(), {"stride_a", "stride_b", "stride_d", "batch"});
  }
  if (words.size() < kFirstSize + names.size()) {
    reject("ckProfiler {} takes {} numbers", operation, kFirstSize + names.size() - 2);
  }

  const ProfilerTypes types = profiler_types(*known, whole_number("type", words[2]));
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

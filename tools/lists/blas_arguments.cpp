// The tables hold the options of rocblas-bench and hipblaslt-bench, the keys of both libraries'
// YAML and of rocBLAS's error messages, and the columns that the programs print.
#include "tools/lists/blas_arguments.hpp"

#include <unordered_map>

#include "codegen/common/errors.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;

/// What blas_call.cpp reads, by the first of the names that bars join.
constexpr Text kUnderstood =
    "function|f|rocblas_function label "
    "m|sizem n|sizen k|sizek transa|transposea transb|transposeb "
    "lda|col_stride_a ldb|col_stride_b ldc|col_stride_c ldd|col_stride_d "
    "row_stride_a row_stride_b row_stride_c row_stride_d stride_a stride_b stride_c stride_d "
    "batch_count|batch|b batch_mode strided_batch grouped_gemm "
    "precision|r a_type b_type c_type d_type|out_dtype "
    "compute_type composite_compute_type compute_input_typea compute_input_typeb math_mode flags "
    "beta scalea scaleb scalec scaled scalealpha_vector amaxd "
    "bias_vector|bias bias_source bias_type use_e aux_type activation_type|activation";

/// A number at the end of one of these makes no difference: "norm_error_2".
constexpr Text kHarmless =
    // What a launch supplies.
    "alpha alphai betai scale_type activation_arg lde stride_e bias_stride any_stride c_equal_d "
    "c_noalias_d outofplace pointer_mode_host pointer_mode_device "
    // What only other routines take, or only scales that are refused anyway.
    "kl ku incx incy stride_x stride_y side uplo diag geam_op geam_ex_op alpha_stride beta_stride "
    "group_count int4_encoding "
    // Which of the library's kernels runs, and through which interface.
    "algo algo_method solution_index requested_solution requested_solution_num splitk wgm "
    "gsu_vector wgm_vector atomics_mode atomics_allowed atomics_not_allowed workspace "
    "workspace_size user_allocated_workspace use_hipblaslt api api_method fortran use_ext "
    "use_ext_setproblem use_user_args sm_count_target streamk_tile_scheduling "
    "hybrid_assignment_policy uniform_summation_order skip_slow_solution_ratio "
    // How a benchmark is run and checked.
    "iters i cold_iters j hot_iters initialization init verify v test t ulp norm_check "
    "norm_check_assert allclose_check unit_check res_check repeatability_check graph_test timing "
    "device devices parallel_devices threads streams hmm pad scan cleanup rotating rotating_buffer "
    "flush flush_batch_count flush_memory_size use_gpu_timer cotenant_cus cotenant_max_occupancy "
    "adaptive adaptive_warmup_time adaptive_sample_time adaptive_measure_time "
    "adaptive_max_measure_time adaptive_min_iters adaptive_max_iters adaptive_noise_threshold "
    "adaptive_stability_threshold adaptive_stability_window adaptive_stability_interval "
    "name category known_bug_platforms gpu_arch os_flags function_filter name_filter "
    "log_function_name log_datatype z print_kernel_info print_solution_found dump_matrix "
    // What it found.
    "call_count us rocblas-gflops rocblas-gb/s hipblaslt-gflops hipblaslt-gb/s cpu-gflops cpu-us "
    "norm_error atol rtol lowest-avg-freq lowest-median-freq avg-freq median-freq avg-mclk "
    "median-mclk mem-read-bytes mem-write-bytes solution_name kernel_name";

/// These change the product, if they are on, in a way that no problem can express.
constexpr std::pair<Text, Text> kRefused[] = {
    {"amaxScaleA", "a scale that is found from A"},
    {"amaxScaleB", "a scale that is found from B"},
    {"scaleE", "a scale of the auxiliary output"},
    {"gradient", "gradient epilogues"},
    {"swizzleA", "a swizzled A"},
    {"swizzleB", "a swizzled B"},
    {"device_scalar_alpha", "an alpha in device memory"},
    {"stochastic_rounding", "stochastic rounding"},
    {"yaml", "a file of calls, which must be named as a list itself"},
};

enum class Role { understood, harmless, refused };

struct Key {
  Role role;
  Text name, reason;
};

std::string squeezed(Text spelling) {
  std::string key = lower_case(spelling);
  const auto is_gap = [](char c) { return c == ' ' || c == '_' || c == '-'; };
  key.erase(std::remove_if(key.begin(), key.end(), is_gap), key.end());
  return key;
}

const Key* find_key(Text spelling) {
  static const auto keys = [] {
    std::unordered_map<std::string, Key> table;
    for (const Text names : words_of(kUnderstood, " ")) {
      for (const Text name : words_of(names, "|")) {
        table[squeezed(name)] = {Role::understood, names.substr(0, names.find('|')), {}};
      }
    }
    for (const Text name : words_of(kHarmless, " "))
      table[squeezed(name)] = {Role::harmless, name, {}};
    for (const auto& [name, reason] : kRefused)
      table[squeezed(name)] = {Role::refused, name, reason};
    // In a column-major table, it is unclear which operand one of these would mean.
    for (const codegen::FieldInfo& field : codegen::gemm_fields()) {
      const Text name = field.name;
      if (name == "layout") continue;  // which only repeats the transposes
      table.emplace(squeezed(name), Key{Role::refused, name, "a row-major field beside transA"});
    }
    return table;
  }();
  std::string key = squeezed(spelling);
  // With no gap, this is not D's type but that of everything.
  if (key == "dtype" && spelling.size() == key.size()) key = "precision";
  if (const auto found = keys.find(key); found != keys.end()) return &found->second;
  key.erase(key.find_last_not_of("0123456789") + 1);
  const auto found = keys.find(key);
  return found != keys.end() && found->second.role == Role::harmless ? &found->second : nullptr;
}

bool is_on(Text value) {
  return !is_one_of(lower_case(value), {"0", "0.0", "false", "no", "none", "off"});
}

}  // namespace

Text blas_argument_named(Text spelling) {
  const Key* key = find_key(spelling);
  return key != nullptr && key->role == Role::understood ? key->name : Text();
}

BlasArguments::BlasArguments(const codegen::Fields& given) {
  kept_.reserve(given.size());
  for (const auto& [name, value] : given) {
    if (name.empty()) continue;
    const Key* key = find_key(name);
    if (key == nullptr) {
      // To YAML, "transA:T" is a key with no value.
      unknown_.push_back({name, value.empty() ? contains(name, ":") : is_on(value)});
    } else if (value.empty()) {
      continue;
    } else if (key->role == Role::understood) {
      kept_.emplace_back(key->name, value);
    } else if (key->role == Role::refused && is_on(value) && refusal_.empty()) {
      refusal_ = fmt::format("{} ({})", key->reason, key->name);
    }
  }
}

Text BlasArguments::text(Text name) const {
  const auto found =
      std::find_if(kept_.rbegin(), kept_.rend(), [&](const auto& x) { return x.first == name; });
  return found == kept_.rend() ? Text() : found->second;
}

std::vector<Text> BlasArguments::all(Text name) const {
  std::vector<Text> values;
  for (const auto& [key, value] : kept_) {
    if (key == name) values.push_back(value);
  }
  return values;
}

std::int64_t BlasArguments::number(Text name, std::int64_t otherwise) const {
  const Text value = text(name);
  return value.empty() ? otherwise : whole_number(name, value);
}

bool BlasArguments::is_set(Text name) const { return truth_value(name, text(name)); }

void BlasArguments::check_expressible() const {
  if (!refusal_.empty()) throw ForeignCall{refusal_};
}

}  // namespace ck_jit::tools

#include "tools/cli/problem_options.hpp"

#include <algorithm>
#include <map>

#include "cache/file.hpp"
#include "codegen/common/errors.hpp"
#include "src/platform/select.hpp"

namespace ck_jit::tools {
namespace {

/// The fields that every problem has, and their help.
const std::map<std::string, std::string> kMainFields = {
    {"m", "Rows of D: a size, or a range such as 1..8192"},
    {"n", "Columns of D"},
    {"k", "Length of the sums"},
    {"dtype", "Type of A and B, such as bf16"},
    {"layout", "r or c for each of A, B and D (default rcr: x * W^T)"}};

/// The help of the other fields, where their names do not say it all.
const std::map<std::string, std::string> kOtherFields = {
    {"b_dtype", "Type of B, if it is not A's"},
    {"out_dtype", "Type of D"},
    {"fixed", "Sizes to compile in, such as mnk"},
    {"batch", "Products in a batch"},
    {"pointer_arrays", "true: a batch is arrays of pointers"},
    {"lda", "Leading dimensions and strides count elements (default: packed)"},
    {"math", "standard, tf32, flush_denormals or keep_denormals"},
    {"epilogue", "Such as 'gelu(acc + bias[n])'"},
    {"operand_types", "Of the epilogue's operands, such as bias:f32"},
    {"a_scale", "tensor, channel, group:SIZE or block:SIZE"},
    {"b_scale", "Likewise; for 4-bit weights, such as group:128:f16:zeros"},
    {"groups", "Experts of a grouped product"}};

std::string flag_for(std::string field) {
  if (field.size() == 1) return "-" + field;
  std::string dashed = field;
  std::replace(dashed.begin(), dashed.end(), '_', '-');
  return dashed == field ? "--" + field : fmt::format("--{},--{}", dashed, field);
}

}  // namespace

ProblemOptions::ProblemOptions(Command& command) {
  command
      .option("LIST", lists_,
              "CSV or JSON lists, BLAS logs, TunableOp files, a model's config.json or a cache "
              "file; - is standard input")
      .shown_as("");

  for (const std::string_view name : codegen::field_names()) {
    options_.defaults.emplace_back(name, "");
  }
  for (auto& [name, value] : options_.defaults) {
    const bool is_main = kMainFields.count(name) != 0;
    const auto& help = is_main ? kMainFields : kOtherFields;
    command.option(flag_for(name), value, help.count(name) != 0 ? help.at(name) : "")
        .shown_as("X")
        .under(is_main ? "One problem, or what a list leaves out" : "Its other fields");
  }

  command.flag("--dynamic", dynamic_, "Make every size dynamic, as ck_jit_gemm_ex() does")
      .under("For every problem");

  ModelOptions& model = options_.model;
  const std::string heading = "For a model's config.json";
  command.option("--tokens", model.tokens, "Token counts, such as 1..8192")
      .shown_as("RANGE")
      .under(heading);
  command.option("--tp", model.tensor_parallel, "Ranks of tensor parallelism")
      .within(1, 65536)
      .shown_as("N")
      .under(heading);
  command.flag("--training", model.training, "Add both gradients of each layer").under(heading);
}

bool ProblemOptions::empty() const {
  const auto absent = [](const auto& field) { return field.second.empty(); };
  return lists_.empty() && std::all_of(options_.defaults.begin(), options_.defaults.end(), absent);
}

ProblemList ProblemOptions::read() const {
  if (empty()) reject("no problem was given; name a list, or use -m, -n, -k and --dtype");
  ProblemList list = read_problems(lists_, options_);
  for (const std::string& remark : list.remarks) note("{}", remark);
  for (const auto& [reason, skipped] : list.skipped) {
    note("{}: left out {}: {}", skipped.origin, count_of(skipped.calls, "call"), reason);
  }
  if (list.problems.empty()) reject("the input holds no product that ck_jit can run");
  for (ListedProblem& listed : list.problems) {
    GemmProblem& p = listed.problem;
    if (dynamic_) p.m_range = p.n_range = p.k_range = dynamic();
  }
  return list;
}

std::vector<std::string> ProblemOptions::caches() const {
  std::vector<std::string> paths;
  for (const std::string& path : lists_) {
    try {
      if (cache::holds_cache(path)) paths.push_back(path);
    } catch (const cache::Fault& fault) {
      if (fault.kind() != cache::Fault::Kind::foreign) throw;
    }
  }
  return paths;
}

Record problem_columns(const ListedProblem& listed) {
  Record columns = {{"label", listed.label}};
  std::string details;
  for (const auto& [name, value] : codegen::to_fields(listed.problem)) {
    if (kMainFields.count(name) == 0) {
      details += fmt::format("{}{}={}", details.empty() ? "" : "; ", name, value);
    } else if (value.find_first_not_of("0123456789") == std::string::npos) {
      columns.emplace_back(name, std::stoll(value));
    } else {
      columns.emplace_back(name, value);
    }
  }
  columns.emplace_back("details", details);
  return columns;
}

void add_device_option(Command& command, std::string& device) {
  command.option("--device", device, "hip, cuda or sim:TARGET (default: CK_JIT_DEVICE, or the GPU)")
      .shown_as("NAME");
}

runtime::Options::Settings device_settings(const std::string& device) {
  if (device.empty()) return {};
  return {{"device", device}};
}

Record describe_device(runtime::Platform& platform, int device) {
  const runtime::DeviceInfo info = platform.describe(device);
  return {{"model", info.model}, {"target", info.target}, {"compute_units", info.compute_units}};
}

codegen::Target current_target(const runtime::Options& options) {
  runtime::Platform& platform = runtime::select_platform(options);
  return codegen::parse_target(platform.describe(platform.current_device()).target);
}

}  // namespace ck_jit::tools

#include "tools/cli/problem_options.hpp"

#include <algorithm>

#include "cache/file.hpp"
#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/operation.hpp"
#include "src/ops/operations.hpp"
#include "src/platform/select.hpp"
#include "tools/lists/spelling.hpp"

namespace ck_jit::tools {
namespace {

std::string help_for(const codegen::FieldInfo& field) {
  if (field.name != "op") return std::string(field.help);
  std::string names;
  for (const ops::Entry& entry : ops::operations()) {
    names += fmt::format("{}{}{}", names.empty() ? "" : ", ", entry.operation.name,
                         entry.operation.is_default ? " (default)" : "");
  }
  return names;
}

std::vector<std::string> values_of(const std::string& field) {
  std::vector<std::string> values;
  if (field == "op") {
    for (const ops::Entry& entry : ops::operations()) values.emplace_back(entry.operation.name);
  } else if (field.find("dtype") != std::string::npos) {
    for (const auto& type : device::kTypes) values.emplace_back(type.name);
  }
  return values;
}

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

  options_.defaults.reserve(all_fields().size());  // the command keeps references to the values
  for (const codegen::FieldInfo& field : all_fields()) {
    auto& [name, value] = options_.defaults.emplace_back(field.name, "");
    const bool is_usual = is_field(ops::operation_named("").operation, name);
    command.option(flag_for(name), value, help_for(field))
        .shown_as("X")
        .suggests(values_of(name))
        .under(!is_usual                                 ? "Fields of other operations"
               : field.role != codegen::FieldInfo::other ? "One problem, or what a list leaves out"
                                                         : "Its other fields");
  }

  command.flag("--dynamic", dynamic_, "Make a product's sizes dynamic, as ck_jit_gemm_ex() does")
      .under("For every problem");

  ModelOptions& model = options_.model;
  const std::string heading = "For a model's config.json";
  command
      .option("--trace", model.traced, "Run this model in PyTorch, with no weights, for every size")
      .not_empty()
      .shown_as("FOLDER")
      .under(heading);
  command.option("--tokens", model.tokens, "Token counts, such as 1..8192")
      .shown_as("RANGE")
      .under(heading);
  command.option("--tp", model.tensor_parallel, "Ranks of tensor parallelism")
      .within(1, 65536)
      .shown_as("N")
      .under(heading);
  command.flag("--training", model.training, "Add both gradients of each layer").under(heading);
  command.option("--autocast", model.autocast, "Trace under PyTorch's autocast to this type")
      .not_empty()
      .shown_as("TYPE")
      .under(heading);
  command.flag("--trust-remote-code", model.trusts_code, "Let the trace run the folder's own code")
      .under(heading);
}

bool ProblemOptions::empty() const {
  const auto absent = [](const auto& field) { return field.second.empty(); };
  return lists_.empty() && options_.model.traced.empty() &&
         std::all_of(options_.defaults.begin(), options_.defaults.end(), absent);
}

ProblemList ProblemOptions::read() const {
  if (empty()) reject("no problem was given; name a list, or use -m, -n, -k and --dtype");
  ProblemList list = read_problems(lists_, options_);
  for (const std::string& remark : list.remarks) note("{}", remark);
  if (const std::string& tokens = options_.model.tokens;
      !lists_.empty() && !tokens.empty() && tokens.find("..") == std::string::npos) {
    note("--tokens {0} covers that count alone; --tokens 1..{0} covers every count up to it",
         tokens);
  }
  for (const auto& [reason, skipped] : list.skipped) {
    note("{}: left out {}: {}", skipped.origin, count_of(skipped.calls, "call"), reason);
  }
  for (const auto& [lines, origin] : list.passed_over)
    note("{}: passed over {} with no call, from here on", origin, count_of(lines, "line"));
  if (list.problems.empty()) reject("the input holds no problem that ck_jit can run");
  for (ListedProblem& listed : list.problems) {
    const GemmProblem* product = as_gemm(*listed.problem);
    if (!dynamic_ || product == nullptr) continue;
    GemmProblem p = *product;
    p.m_range = p.n_range = p.k_range = dynamic();
    listed.problem = codegen::make_gemm(p);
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
  const std::vector<codegen::FieldInfo>& fields = listed.problem->operation().fields;
  for (const auto& [name, value] : to_fields(*listed.problem)) {
    const auto is_detail = [&name = name](const codegen::FieldInfo& field) {
      return field.name == name && field.role == codegen::FieldInfo::other;
    };
    if (std::any_of(fields.begin(), fields.end(), is_detail)) {
      details += fmt::format("{}{}={}", details.empty() ? "" : "; ", name, value);
    } else if (value.find_first_not_of("0123456789") == std::string::npos) {
      columns[name] = std::stoll(value);
    } else {
      columns[name] = value;
    }
  }
  columns["details"] = details;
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

#include "tools/lists/collector.hpp"

#include <utility>

#include "codegen/common/errors.hpp"
#include "src/ops/operations.hpp"
#include "src/run/recorder.hpp"
#include "src/system/digest.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

constexpr std::size_t kMaxFaults = 10, kMaxRemarks = 100, kMaxReasons = 200;
constexpr std::size_t kRecentRows = 1 << 14, kRecentRowBytes = 1024;

static_assert(kMaxProblems >= runtime::kMaxRecordedProblems);

}  // namespace

std::string_view Collector::default_for(std::string_view field) const {
  const std::string* value = find_value(options_.defaults, field);
  return value == nullptr ? std::string_view() : *value;
}

std::string Collector::origin() const {
  return line_ == 0 ? file_ : fmt::format("{}:{}", file_, line_);
}

std::string Collector::at_line(std::int64_t line, const std::function<void()>& read) {
  line_ = line;
  try {
    read();
  } catch (const ForeignCall& call) {
    skip(line, call.reason);
    return call.reason;
  } catch (const Error& error) {
    faults_.push_back(file_.empty() ? error.what() : origin() + ": " + error.what());
  }
  if (list_.problems.size() > kMaxProblems && !by_kernels_) keep_one_for_each_kernel_set();
  if (list_.problems.size() > kMaxProblems) {
    reject("{}: there are more distinct problems than the limit of {}; give sizes as ranges",
           origin(), kMaxProblems);
  }
  if (faults_.size() == kMaxFaults) {
    faults_.emplace_back("there may be more faults; reading stopped here");
    finish();
  }
  return {};
}

void Collector::add(const codegen::Fields& fields, std::string_view label) {
  if (label.size() > kMaxLabelBytes) reject("the label is longer than {} bytes", kMaxLabelBytes);
  // Logs repeat themselves, and remembering a row is far cheaper than understanding it.
  std::string row(label);
  for (const auto& [name, value] : fields)
    row.append(1, '\0').append(name).append("=").append(value);
  if (recent_rows_.count(row) != 0) return;

  codegen::Fields complete;
  for (const auto& [name, value] : fields) {
    if (const std::string_view text = trimmed(value); !text.empty())
      complete.emplace_back(name, text);
  }
  const std::string* named = find_value(complete, "op");
  const codegen::Operation& operation =
      ops::operation_named(lower_case(named != nullptr ? *named : default_for("op"))).operation;
  for (const auto& [name, value] : options_.defaults) {
    // A list may mix operations, but flags alone are one problem, and must all be its own.
    if (value.empty() || (!fields.empty() && !is_field(operation, name))) continue;
    if (find_value(complete, name) == nullptr) complete.emplace_back(name, value);
  }
  for (const codegen::FieldInfo& field : operation.fields) {
    if (field.role != codegen::FieldInfo::required || find_value(complete, field.name) != nullptr)
      continue;
    reject("{0} is missing; {1}{0} supplies it", field.name, field.name.size() == 1 ? "-" : "--");
  }
  const bool native_fp8 = respell(complete);
  codegen::ProblemPtr problem = ops::parse_problem(complete);

  if (recent_rows_.size() == kRecentRows) recent_rows_.clear();
  if (row.size() <= kRecentRowBytes) recent_rows_.insert(std::move(row));
  keep({std::move(problem), std::string(trimmed(label)), origin(), native_fp8});
}

void Collector::keep(ListedProblem listed) {
  const std::string identity = by_kernels_
                                   ? std::to_string(runtime::hash_of(listed.problem->kernel_set()))
                                   : to_text(*listed.problem);
  if (problems_.insert(fmt::format("{}\n{}\n{}", identity, listed.native_fp8, listed.label))
          .second) {
    list_.problems.push_back(std::move(listed));
  }
}

void Collector::keep_one_for_each_kernel_set() {
  by_kernels_ = true;
  problems_.clear();
  for (ListedProblem& listed : std::exchange(list_.problems, {})) keep(std::move(listed));
  remark(fmt::format(
      "there are more than {} distinct problems, so the first of those that need the same kernels "
      "stands for the rest",
      kMaxProblems));
}

void Collector::skip(std::int64_t line, const std::string& reason) {
  line_ = line;
  const bool has_room = list_.skipped.size() < kMaxReasons || list_.skipped.count(reason) != 0;
  ProblemList::Skipped& skipped = list_.skipped[has_room ? reason : "other reasons"];
  if (skipped.calls++ == 0) skipped.origin = origin();
}

void Collector::pass_over(std::int64_t first, std::int64_t lines) {
  line_ = first;
  list_.passed_over.push_back({lines, origin()});
}

void Collector::remark(const std::string& text) {
  std::vector<std::string>& remarks = list_.remarks;
  std::string remark = file_ + ": " + text;
  if (remarks.size() < kMaxRemarks && std::count(remarks.begin(), remarks.end(), remark) == 0) {
    remarks.push_back(std::move(remark));
  }
}

ProblemList Collector::finish() {
  if (faults_.empty()) return std::move(list_);
  std::string message;
  for (const std::string& fault : faults_) message += (message.empty() ? "" : "\n") + fault;
  reject("{}", message);
}

}  // namespace ck_jit::tools

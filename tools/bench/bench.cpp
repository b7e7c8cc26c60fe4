#include "tools/bench/bench.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <map>
#include <set>

#include "src/ops/operations.hpp"
#include "tools/cli/jobs.hpp"
#include "tools/cli/problem_options.hpp"

namespace ck_jit::tools {
namespace {

runtime::Options engine_options(const BenchOptions& options) {
  runtime::Options::Settings settings = device_settings(options.device);
  settings.emplace_back("on_miss", "compile");
  if (!options.tuned) settings.insert(settings.end(), {{"cache", "off"}, {"system_cache", ""}});
  return runtime::Options::from_environment(settings);
}

/// As a program runs it: through a plan, with a workspace of its own.
check::LaunchFunction planned(runtime::Engine& engine, const codegen::Problem& problem) {
  const auto plan = std::make_shared<const runtime::Plan>(engine, problem);
  const auto memory = check::device_memory(*engine.platform(), plan->workspace_size());
  return [plan, memory](const void* args, runtime::Stream stream) {
    const codegen::LaunchStruct& layout = plan->operation().launch_struct;
    const void* const workspace = memory.get();
    const std::size_t size = plan->workspace_size();
    alignas(std::max_align_t) std::array<char, codegen::LaunchStruct::kMostBytes> own;
    std::memcpy(own.data(), args, layout.defaults.size());
    std::memcpy(&own.at(layout.workspace), static_cast<const void*>(&workspace), sizeof workspace);
    std::memcpy(&own.at(layout.workspace_size), &size, sizeof size);
    plan->run(own.data(), stream);
  };
}

}  // namespace

Bench::Bench(const BenchOptions& options)
    : options_(options),
      engine_(std::make_unique<runtime::Engine>(engine_options(options))),
      device_(engine_->current_device()) {}

void Bench::prepare(const std::vector<ListedProblem>& problems) {
  for (const ListedProblem& listed : problems) comparison_of(*listed.problem);
  // The engine keeps the kernels.
  run_jobs(problems.size(), default_jobs(),
           [&](std::size_t i) { const runtime::Plan plan(*engine_, *problems[i].problem); });
  compile_candidates(problems);
}

Measurement Bench::measure(const ListedProblem& listed) {
  const codegen::Problem& problem = *listed.problem;
  check::Trial trial(device_.platform, ops::reference_of(problem).usual(problem),
                     check::kBeforeTiming);
  Comparison* comparison = comparison_of(problem);
  Measurement m;
  m.listed = listed;
  m.work = trial.operands().work(problem);
  m.floor = floor_seconds(m.work, ceilings_for(trial, comparison));
  m.has_peer = comparison != nullptr;
  if (m.has_peer) m.details = comparison->details(trial);

  std::vector<check::LaunchFunction> functions = {planned(*engine_, problem)};
  const codegen::FamilyPtr family = problem.family(device_.target(), device_.info.card());
  std::vector<Measurement::Candidate> candidates;
  if (codegen::Call call; family->bind(problem, trial.args(), call)) {
    if (!options_.tuned) m.tile = runtime::untuned_kernel(*family, call)->variant();
    candidates = add_candidates(*family, problem, trial, call, functions);
  }
  for (std::size_t i = 0; i < functions.size(); ++i) {
    m.fault = check::try_once(trial, functions[i]).message;
    if (m.fault.empty()) continue;
    note("wrong result for {} by {}: {}", to_text(problem),
         i == 0 ? m.tile : candidates[i - 1].tile, m.fault);
    return m;
  }
  const std::size_t first_peer = functions.size();
  if (m.has_peer) {
    for (auto& choice : comparison->choices(problem, trial, m.remark)) {
      functions.push_back(std::move(choice));
    }
  }

  trial.make_copies(copies_to_rotate(device_.target(), trial));
  const auto times = check::time_in_turn(trial, functions, {options_.rounds});
  std::vector<double> seconds(times.size());
  std::transform(times.begin(), times.end(), seconds.begin(), check::median);
  m.ours = seconds[0];
  m.candidates = std::move(candidates);
  for (std::size_t i = 1; i < first_peer; ++i) m.candidates[i - 1].seconds = seconds[i];
  if (first_peer < seconds.size()) {
    m.peer = seconds[first_peer];
    m.best_peer = *std::min_element(&seconds[first_peer], &seconds.back() + 1);
  }
  return m;
}

Record Bench::summary() const {
  std::set<std::string> peers;
  for (const auto& [operation, comparison] : comparisons_) {
    if (comparison && !comparison->peer_name().empty()) peers.insert(comparison->peer_name());
  }
  return {{"device", describe_device(device_.platform, device_.index)},
          {"peer", peers.empty() ? Value() : Value(fmt::to_string(fmt::join(peers, " and ")))}};
}

Comparison* Bench::comparison_of(const codegen::Problem& problem) {
  const codegen::Operation* operation = &problem.operation();
  if (comparisons_.count(operation) == 0) {
    comparisons_[operation] = open_comparison(*operation, device_.platform, options_.peer);
  }
  return comparisons_[operation].get();
}

Ceilings Bench::ceilings_for(const check::Trial& trial, const Comparison* comparison) const {
  const double tflops = options_.tflops > 0     ? options_.tflops
                        : comparison != nullptr ? comparison->known_tflops(trial)
                                                : std::numeric_limits<double>::infinity();
  const double bandwidth =
      options_.bandwidth > 0 ? options_.bandwidth : device_.target().hardware.gigabytes_per_second;
  return {tflops * 1e12, bandwidth * 1e9};
}

void Bench::compile_candidates(const std::vector<ListedProblem>& problems) {
  if (options_.candidates == 0) return;
  codegen::Kernels kernels;
  for (const ListedProblem& listed : problems) {
    const codegen::FamilyPtr family = listed.problem->family(device_.target(), device_.info.card());
    const std::vector<int> buckets = family->buckets(*listed.problem);
    if (buckets.size() != 1) continue;
    codegen::Kernels own = family->candidates(buckets[0]);
    own.resize(std::min<std::size_t>(own.size(), options_.candidates));
    kernels.insert(kernels.end(), own.begin(), own.end());
  }
  compiled(kernels);
}

std::vector<check::Candidate*> Bench::compiled(const codegen::Kernels& kernels) {
  std::vector<check::Candidate*> all, added;
  for (const codegen::KernelPtr& kernel : kernels) {
    const auto [entry, is_new] = candidates_.try_emplace(kernel->name(), check::Candidate{kernel});
    all.push_back(&entry->second);
    if (is_new) added.push_back(all.back());
  }
  check::compile_all(added, engine_->service, default_jobs());
  return all;
}

std::vector<Measurement::Candidate> Bench::add_candidates(
    const codegen::Family& family, const codegen::Problem& problem, const check::Trial& trial,
    const codegen::Call& call, std::vector<check::LaunchFunction>& functions) {
  if (options_.candidates == 0) return {};
  // The family ranks them for the end of the bucket, which may be twice this size.
  std::multimap<double, codegen::KernelPtr> by_estimate;
  for (const codegen::KernelPtr& kernel : family.candidates(call.bucket)) {
    if (kernel->accepts(call)) by_estimate.emplace(kernel->seconds(call), kernel);
  }
  codegen::Kernels kernels;
  for (const auto& [estimate, kernel] : by_estimate) {
    if (static_cast<int>(kernels.size()) == options_.candidates) break;
    kernels.push_back(kernel);
  }
  const std::vector<check::Candidate*> all = compiled(kernels);

  std::vector<Measurement::Candidate> rows;
  for (const check::Candidate* candidate : all) {
    if (!candidate->failure.empty()) fail(Status::compile_failed, "{}", candidate->failure);
    rows.push_back({candidate->kernel->variant(), 0, candidate->kernel->seconds(call)});
  }
  for (auto& loaded : check::load_all(all, trial, family, problem)) {
    functions.push_back(std::move(loaded));
  }
  return rows;
}

}  // namespace ck_jit::tools

#include "tools/bench/measurement.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tools/bench/timing.hpp"
#include "tools/cli/problem_options.hpp"

namespace ck_jit::tools {
namespace {

/// To three decimals, or nothing for a figure that was not measured.
Value figure(double value) {
  return value > 0 && std::isfinite(value) ? Value(std::round(value * 1e3) / 1e3) : Value();
}

Value microseconds(double seconds) { return figure(seconds * 1e6); }

double fastest_candidate(const Measurement& m) {
  double fastest = 0;
  for (const Measurement::Candidate& candidate : m.candidates) {
    if (fastest == 0 || candidate.seconds < fastest) fastest = candidate.seconds;
  }
  return fastest;
}

double members(const GemmProblem& p) { return static_cast<double>(p.batch * p.outer_batch); }
std::int64_t b_columns(const GemmProblem& p) {
  return p.n * (codegen::epilogue_of(p).gated ? 2 : 1);
}

}  // namespace

double flops_of(const GemmProblem& p) {
  return 2 * members(p) * static_cast<double>(p.m * b_columns(p)) * static_cast<double>(p.k);
}

double floor_seconds(const GemmProblem& p, std::int64_t groups_in_use, const Ceilings& ceilings) {
  if (ceilings.flops <= 0 || ceilings.bytes_per_second <= 0) return 0;
  const std::int64_t bytes = codegen::bytes_of(p.a.dtype, p.m * p.k) +
                             codegen::bytes_of(p.b.dtype, p.k * b_columns(p) * groups_in_use) +
                             codegen::bytes_of(p.d.dtype, p.m * p.n);
  return std::max(flops_of(p) / ceilings.flops,
                  members(p) * static_cast<double>(bytes) / ceilings.bytes_per_second);
}

Record problem_row(const Measurement& m) {
  Record row = problem_columns(m.listed);
  const auto text = [](const std::string& x) { return x.empty() ? Value() : Value(x); };
  row.insert(row.end(), {{"us", microseconds(m.ours)},
                         {"tflops", figure(flops_of(*as_gemm(*m.listed.problem)) / m.ours * 1e-12)},
                         {"of_floor", figure(m.floor / m.ours)},
                         {"peer_us", microseconds(m.peer)},
                         {"speedup", figure(m.peer / m.ours)},
                         {"over_best_peer", figure(m.best_peer / m.ours)},
                         {"of_best_candidate", figure(fastest_candidate(m) / m.ours)},
                         {"tile", text(m.tile)},
                         {"right", m.fault.empty()},
                         {"remark", text(m.remark)}});
  return row;
}

std::vector<Record> candidate_rows(const Measurement& m) {
  std::vector<Record> rows;
  rows.reserve(m.candidates.size());
  for (const Measurement::Candidate& candidate : m.candidates) {
    rows.push_back({{"tile", candidate.tile},
                    {"us", microseconds(candidate.seconds)},
                    {"estimate_us", microseconds(candidate.estimate)}});
  }
  return rows;
}

std::vector<Record> label_rows(const std::vector<Measurement>& measurements) {
  std::vector<std::string> labels;
  for (const Measurement& m : measurements) {
    if (std::count(labels.begin(), labels.end(), m.listed.label) == 0)
      labels.push_back(m.listed.label);
  }
  std::vector<Record> rows;
  for (const std::string& label : labels) {
    const auto over_ours = [&](auto seconds_of) {
      std::vector<double> ratios;
      for (const Measurement& m : measurements) {
        const double seconds = std::invoke(seconds_of, m);
        if (m.listed.label == label && m.ours > 0 && seconds > 0)
          ratios.push_back(seconds / m.ours);
      }
      return ratios;
    };
    const std::vector<double> speedups = over_ours(&Measurement::peer);
    const double lowest =
        speedups.empty() ? 0 : *std::min_element(speedups.begin(), speedups.end());
    rows.push_back({{"label", label},
                    {"problems", over_ours(&Measurement::ours).size()},
                    {"of_floor", figure(geometric_mean(over_ours(&Measurement::floor)))},
                    {"compared", speedups.size()},
                    {"speedup", figure(geometric_mean(speedups))},
                    {"lowest_speedup", figure(lowest)},
                    {"over_best_peer", figure(geometric_mean(over_ours(&Measurement::best_peer)))},
                    {"of_best_candidate", figure(geometric_mean(over_ours(fastest_candidate)))}});
  }
  return rows;
}

}  // namespace ck_jit::tools

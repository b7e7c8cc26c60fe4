#include "tools/bench/measurement.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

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

/// 0 for no values.
double geometric_mean(const std::vector<double>& values) {
  double logarithms = 0;
  for (const double value : values) logarithms += std::log(value);
  return values.empty() ? 0 : std::exp(logarithms / static_cast<double>(values.size()));
}

}  // namespace

double floor_seconds(const codegen::Work& work, const Ceilings& ceilings) {
  if (ceilings.flops <= 0 || ceilings.bytes_per_second <= 0) return 0;
  return std::max(work.flop / ceilings.flops, work.bytes / ceilings.bytes_per_second);
}

int copies_to_rotate(const codegen::Target& target, const check::Trial& trial) {
  constexpr double kMaxCopies = 1024;
  // Four times an H100's L2, or an MI300X's last-level cache.
  const double bytes = (target.simulated ? 0 : target.is_nvidia() ? 200 : 1024) * 0x1p20;
  const double touched = static_cast<double>(trial.bytes()) * trial.operands().share_touched();
  return static_cast<int>(std::min(bytes / std::max(touched, 1.0) + 2, kMaxCopies));
}

Record problem_row(const Measurement& m) {
  Record row = problem_columns(m.listed);
  const auto text = [](const std::string& x) { return x.empty() ? Value() : Value(x); };
  row.update({{"us", microseconds(m.ours)},
              {"tflops", figure(m.work.flop / m.ours * 1e-12)},
              {"gb_per_s", figure(m.work.bytes / m.ours * 1e-9)},
              {"of_floor", figure(m.floor / m.ours)}});
  if (m.has_peer) {
    row.update({{"peer_us", microseconds(m.peer)},
                {"speedup", figure(m.peer / m.ours)},
                {"over_best_peer", figure(m.best_peer / m.ours)}});
  }
  row.update({{"of_best_candidate", figure(fastest_candidate(m) / m.ours)},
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
    Record& row = rows.emplace_back(
        Record{{"label", label},
               {"problems", over_ours(&Measurement::ours).size()},
               {"of_floor", figure(geometric_mean(over_ours(&Measurement::floor)))}});
    const auto has_peer = [&](const Measurement& m) {
      return m.listed.label == label && m.has_peer;
    };
    if (std::any_of(measurements.begin(), measurements.end(), has_peer)) {
      row.update({{"compared", speedups.size()},
                  {"speedup", figure(geometric_mean(speedups))},
                  {"lowest_speedup", figure(lowest)},
                  {"over_best_peer", figure(geometric_mean(over_ours(&Measurement::best_peer)))}});
    }
    row["of_best_candidate"] = figure(geometric_mean(over_ours(fastest_candidate)));
  }
  return rows;
}

Record full_results(const std::vector<Measurement>& measurements) {
  std::vector<Record> rows;
  for (const Measurement& m : measurements) {
    rows.emplace_back(problem_row(m)).update(m.details);
    if (!m.candidates.empty()) rows.back()["candidates"] = candidate_rows(m);
  }
  return {{"results", rows}, {"labels", label_rows(measurements)}};
}

}  // namespace ck_jit::tools

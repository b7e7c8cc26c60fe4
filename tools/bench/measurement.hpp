// What `ck-jit bench` learns of one problem, and how it is reported.
#pragma once

#include <string>
#include <vector>

#include "src/check/trial.hpp"
#include "tools/cli/report.hpp"
#include "tools/lists/problem_list.hpp"

namespace ck_jit::tools {

/// Times are in seconds, and 0 where there is none.
struct Measurement {
  struct Candidate {
    std::string tile;
    double seconds = 0, estimate = 0;
  };

  ListedProblem listed;
  std::string tile;
  codegen::Work work;
  Record details = Record::object();  // only in JSON
  double ours = 0;
  bool has_peer = false;           // its operation has one, on some devices
  double peer = 0, best_peer = 0;  // its first choice, and the fastest of its first few
  double floor = 0;
  std::vector<Candidate> candidates;
  std::string fault;  // a wrong result of ours
  std::string remark;
};

/// What the device can do at best. 0: unknown.
struct Ceilings {
  double flops = 0, bytes_per_second = 0;
};

/// The longer of the times to do the arithmetic and to move the bytes, or 0 if that is unknown.
double floor_seconds(const codegen::Work& work, const Ceilings& ceilings);

/// Enough copies of a launch's operands that none is in the device's caches when its turn returns.
int copies_to_rotate(const codegen::Target& target, const check::Trial& trial);

Record problem_row(const Measurement& measurement);
std::vector<Record> candidate_rows(const Measurement& measurement);
/// The geometric means of each label, in order of first mention.
std::vector<Record> label_rows(const std::vector<Measurement>& measurements);
/// For scripts: the fields `results` and `labels`.
Record full_results(const std::vector<Measurement>& measurements);

}  // namespace ck_jit::tools

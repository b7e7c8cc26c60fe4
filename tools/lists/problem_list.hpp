// The problems that users' files hold, whatever their format.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "codegen/common/operation.hpp"

namespace ck_jit::tools {

struct ListedProblem {
  codegen::ProblemPtr problem;
  std::string label;
  std::string origin;       // "FILE:LINE" of its first mention
  bool native_fp8 = false;  // its fp8 types stand for whichever kind the target has
};

struct ProblemList {
  /// In order of first mention. No two have the same problem and label.
  std::vector<ListedProblem> problems;

  struct Skipped {
    std::int64_t calls = 0;
    std::string origin;  // of the first
  };
  /// The calls that are no GEMM of ours, by reason.
  std::map<std::string, Skipped> skipped;
  /// What the user should know of how the files were read.
  std::vector<std::string> remarks;
  /// For each file that has any, its lines that are no call, such as an application's own.
  std::vector<Skipped> passed_over = {};

  /// With the target's own kind of fp8 where a file left that open.
  std::vector<ListedProblem> for_target(const codegen::Target& target) const;
};

/// The first problem of each label, then the second of each, and so on. A run that ends early then
/// has some of each.
std::vector<ListedProblem> in_turns(const std::vector<ListedProblem>& problems);

/// How a model's config.json becomes problems.
struct ModelOptions {
  std::string tokens;  // a size or a range
  std::int64_t tensor_parallel = 1;
  bool training = false;
  std::string traced = {};    // a model's folder
  std::string autocast = {};  // a type
  bool trusts_code = false;   // of that folder
};

struct ReadOptions {
  codegen::Fields defaults;  // supply what a file leaves out
  ModelOptions model;
};

/// "-" is standard input. With no paths, the defaults are the one problem. Throws an Error that
/// gives the file, the line and the cause of each fault.
ProblemList read_problems(const std::vector<std::string>& paths, const ReadOptions& options);

}  // namespace ck_jit::tools

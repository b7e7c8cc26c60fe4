// The options that most commands share: which problems, and for which device.
#pragma once

#include <string>
#include <vector>

#include "codegen/common/target.hpp"
#include "src/options.hpp"
#include "src/platform/platform.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/report.hpp"
#include "tools/lists/problem_list.hpp"

namespace ck_jit::tools {

/// One problem by flags, or lists of any format, for which the flags supply what they leave out.
/// Make it with Command::make, or as a member of something that was.
class ProblemOptions {
 public:
  explicit ProblemOptions(Command& command);
  ProblemOptions(const ProblemOptions&) = delete;
  ProblemOptions& operator=(const ProblemOptions&) = delete;

  bool empty() const;
  /// Tells standard error of the calls that it left out. Call it once: it may read standard input.
  ProblemList read() const;
  /// The inputs that are cache files.
  std::vector<std::string> caches() const;

 private:
  std::vector<std::string> lists_;
  ReadOptions options_;
  bool dynamic_ = false;
};

/// A row's first columns: label, the main fields, and `details` for the others.
Record problem_columns(const ListedProblem& listed);

/// Adds --device, which overrides CK_JIT_DEVICE.
void add_device_option(Command& command, std::string& device);
/// What a context or select_platform() takes for it.
runtime::Options::Settings device_settings(const std::string& device);

Record describe_device(runtime::Platform& platform, int device);
/// The target of the current device of the platform that the options select.
codegen::Target current_target(const runtime::Options& options);

}  // namespace ck_jit::tools

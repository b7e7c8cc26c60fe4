// CK_JIT_RECORD: the problems that a run met, as a list for ck-jit-warm.
#pragma once

#include <set>
#include <string>

#include "codegen/problem_text.hpp"
#include "src/service/monitor.hpp"

namespace ck_jit::runtime {

/// Appends one JSON object a line. Many processes may share the file, run after run.
class Recorder {
 public:
  Recorder(std::string path, Monitor& monitor) : path_(std::move(path)), monitor_(monitor) {}

  void record(const codegen::Fields& fields);

 private:
  const std::string path_;
  Monitor& monitor_;
  std::set<std::string> written_;  // under the StateLock
};

}  // namespace ck_jit::runtime

#pragma once

#include <functional>
#include <string>

#include "codegen/common/operation.hpp"

namespace ck_jit::runtime {

/// One kernel of any operation.
struct KernelRequest {
  codegen::Target target;
  std::string name;
  std::function<codegen::Source()> source;  // called only to compile
  std::string problem;                      // as text, kept for warming again
  std::string device = {};                  // the model of GPU, if this is the result of tuning
  std::string generator = {};               // its operation's digest
};

inline KernelRequest request_for(const codegen::KernelPtr& kernel, std::string problem) {
  return {kernel->target(),
          kernel->name(),
          [kernel] { return kernel->source(); },
          std::move(problem),
          "",
          std::string(kernel->operation().digest)};
}

/// What a tuning result is stored under, beside its device.
struct TuningKey {
  std::string name;  // of its bucket
  std::string_view generator;
};

}  // namespace ck_jit::runtime

#pragma once

#include <functional>
#include <string>

#include "codegen/common/launch.hpp"
#include "codegen/common/target.hpp"

namespace ck_jit::runtime {

/// One kernel of any operation.
struct KernelRequest {
  codegen::Target target;
  std::string name;
  std::function<codegen::Source()> source;  // called only to compile
  std::string problem;                      // as text, kept for warming again
  std::string device = {};                  // the model of GPU, if this is the result of tuning
};

/// For a kernel, such as a GemmKernel, that has a target, a name() and a source().
template <class Kernel>
KernelRequest request_for(const Kernel& kernel, std::string problem) {
  return {kernel.target, kernel.name(), [kernel] { return kernel.source(); }, std::move(problem)};
}

}  // namespace ck_jit::runtime

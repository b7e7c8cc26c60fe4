// ROCm's code object manager: which targets exist, and what a code object holds.
#pragma once

#include <string>

#include "src/system/shared_library.hpp"
#include "tools/helper/backend.hpp"
#include "tools/helper/comgr_api.hpp"

namespace ck_jit::helper {

class Comgr {
 public:
  explicit Comgr(const std::string& path);

  void check(const std::string& target) const;
  KernelResources resources(const std::string& code) const;
  std::string disassemble(const std::string& target, const std::string& code) const;

 private:
  runtime::SharedLibrary library_;
  ComgrApi api_{};
};

}  // namespace ck_jit::helper

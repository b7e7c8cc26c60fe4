// ROCm's code object manager: which targets exist, what a code object holds, and the assembler.
#pragma once

#include <string>

#include "src/system/shared_library.hpp"
#include "tools/helper/backend.hpp"
#include "tools/helper/comgr_api.hpp"

namespace ck_jit::helper {

class Comgr {
 public:
  explicit Comgr(const std::string& path);

  const std::string& path() const { return library_.path(); }
  std::size_t major_version() const { return major_; }

  void check(const std::string& target) const;
  KernelResources resources(const std::string& code) const;
  std::string disassemble(const std::string& target, const std::string& code) const;

  std::string assembly_of(const std::string& target, const std::string& bitcode,
                          const Strings& flags) const;
  /// Gives a code object.
  std::string assemble(const std::string& target, const std::string& assembly,
                       const Strings& flags) const;

 private:
  struct Step {
    int action, input_kind, output_kind;
    const char* input_name;
  };
  std::string run(const Step& step, const std::string& target, const std::string& input,
                  const Strings& flags) const;
  const ComgrApi::Actions& actions() const {
    return major_ == 2 ? ComgrApi::kActions2 : ComgrApi::kActions3;
  }

  runtime::SharedLibrary library_;
  ComgrApi api_{};
  std::size_t major_ = 0;
};

}  // namespace ck_jit::helper

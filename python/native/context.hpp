// The C API's contexts and problems, with owners. Nothing here needs the GIL.
#pragma once

#include <ck_jit/ck_jit.h>

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "python/native/device.hpp"

namespace ck_jit::python {

/// Throws the library's latest error, unless the status is success.
void check(ck_jit_status status);

/// Refuses text that a null character would cut short.
const char* c_string(const std::string& text);

using Problem = std::unique_ptr<ck_jit_problem, void (*)(ck_jit_problem*)>;

Problem parse_problem(const std::string& text);

class Context {
 public:
  /// The process's default context, which C and C++ code shares.
  Context() = default;
  explicit Context(const std::map<std::string, std::string>& options);

  ck_jit_context* handle() const { return handle_.get(); }
  ck_jit_device_info device_info() const;

  /// Refuses a device whose memory this context's kernels cannot reach.
  void check_platform(Device device) const;

 private:
  std::unique_ptr<ck_jit_context, void (*)(ck_jit_context*)> handle_{nullptr,
                                                                     ck_jit_context_destroy};
  mutable std::atomic<const char*> platform_{nullptr};
};

}  // namespace ck_jit::python

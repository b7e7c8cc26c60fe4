// One running compile helper.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <string>
#include <vector>

#include "src/compiler/protocol.hpp"
#include "src/system/process_state.hpp"

namespace ck_jit::runtime {

/// The helper's path: `chosen` if that is not empty. Throws Status::no_compiler if it is missing.
std::string find_helper(const std::string& chosen);

class HelperProcess {
 public:
  /// Takes over the folder `scratch`.
  HelperProcess(const std::string& program, const std::vector<std::string>& arguments,
                std::string scratch);
  /// Leaves no process and no file.
  ~HelperProcess();
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;

  /// Throws Status::compile_failed if no reply comes. The helper is then of no further use.
  protocol::Message ask(const protocol::Message& request, Seconds timeout,
                        const std::atomic<bool>& cancelled);

  /// False too in a forked child, for the helpers of its parent.
  bool is_running() const;
  int requests() const { return requests_; }
  const std::string& scratch() const { return scratch_; }
  /// Gives what became of the process, as in "was killed by SIGKILL".
  std::string stop();

 private:
  std::string last_output() const;

  pid_t pid_ = 0;
  Descriptor socket_, output_;
  std::string scratch_;
  int requests_ = 0;
};

}  // namespace ck_jit::runtime

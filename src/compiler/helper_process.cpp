#include "src/compiler/helper_process.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "codegen/common/errors.hpp"
#include "src/options.hpp"
#include "src/system/own_files.hpp"
#include "src/system/paths.hpp"
#include "src/system/remove_tree.hpp"

namespace ck_jit::runtime {
namespace {

constexpr int kPollMilliseconds = 20;  // how soon a cancellation is noticed
constexpr off_t kOutputTail = 2000;

std::vector<std::string> helper_environment(const std::string& scratch) {
  // The compilers' own caches would only duplicate ours.
  std::vector<std::string> variables = {"TMPDIR=" + scratch, "AMD_COMGR_CACHE=0",
                                        "CUDA_CACHE_DISABLE=1"};
  // A preload is meant for the host. The GPU_ ones would change the code without changing its key.
  constexpr std::string_view kDropped[] = {
      "TMPDIR",     "AMD_COMGR_CACHE",     "CUDA_CACHE_DISABLE",
      "LD_PRELOAD", "GPU_ENABLE_WGP_MODE", "GPU_ENABLE_WAVE32_MODE"};
  for (const std::string& variable : environment_variables()) {
    const std::string name = variable.substr(0, variable.find('='));
    if (std::count(std::begin(kDropped), std::end(kDropped), name) == 0)
      variables.push_back(variable);
  }
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::transform(strings.begin(), strings.end(), pointers.begin(),
                 [](auto& s) { return s.data(); });
  return pointers;
}

/// Gives 0 or an errno. The child leads a process group, so that its own children die with it and
/// the terminal's interrupt reaches only the host.
int spawn(pid_t& pid, std::vector<std::string> command, std::vector<std::string> variables,
          int input, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  const int error = posix_spawn(&pid, command[0].c_str(), &actions, &attributes,
                                pointers_to(command).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

std::string find_helper(const std::string& chosen) {
  const std::vector<std::string> places = chosen.empty() ? helper_places() : std::vector{chosen};
  const auto found = std::find_if(places.begin(), places.end(), is_file);
  if (found != places.end()) return *found;
  fail(Status::no_compiler,
       "the compile helper is missing: looked for {}. Install it with the library, or name it in "
       "CK_JIT_HELPER",
       join(places, ", "));
}

HelperProcess::HelperProcess(const std::string& program, const std::vector<std::string>& arguments,
                             std::string scratch)
    : scratch_(std::move(scratch)) {
  std::vector<std::string> command = {program, protocol::kVersion};
  command.insert(command.end(), arguments.begin(), arguments.end());

  Descriptor theirs;
  std::tie(socket_, theirs) = Descriptor::socket_pair();
  output_ = Descriptor([] { return memfd_create("ck_jit-helper-output", MFD_CLOEXEC); });
  if (socket_ && theirs && output_) {
    errno = spawn(pid_, command, helper_environment(scratch_), theirs.get(), output_.get());
    if (errno == 0) return;
  }
  const std::string reason = last_system_error();
  remove_tree(scratch_);
  fail(Status::no_compiler, "the compile helper {} did not start: {}", program, reason);
}

HelperProcess::~HelperProcess() {
  if (!socket_) return;  // it is our parent's
  stop();
  remove_tree(scratch_);
}

bool HelperProcess::is_running() const {
  pollfd watch = {socket_.get(), POLLIN, 0};
  return socket_ && pid_ != 0 && poll(&watch, 1, 0) == 0;
}

std::string HelperProcess::stop() {
  const pid_t pid = std::exchange(pid_, 0);
  // A host that ignores SIGCHLD, or waits for any child, has reaped it: the number is not ours.
  siginfo_t info{};
  if (pid == 0 || waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return "ended";
  kill(-pid, SIGKILL);
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid) return "ended";
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGKILL) return "was killed, perhaps for want of memory";
  return fmt::format("crashed with signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

std::string HelperProcess::last_output() const {
  struct stat status{};
  fstat(output_.get(), &status);
  std::string text(std::min(status.st_size, kOutputTail), '\0');
  const off_t start = status.st_size - static_cast<off_t>(text.size());
  return pread(output_.get(), text.data(), text.size(), start) > 0 ? "\n" + text : "";
}

protocol::Message HelperProcess::ask(const protocol::Message& request, Seconds timeout,
                                     const std::atomic<bool>& cancelled) {
  ++requests_;
  const auto start = Clock::now();
  const auto transfer = [&](short direction, char* data, std::size_t size) {
    while (size > 0) {
      if (cancelled || must_finish()) fail(Status::compile_failed, "the compile was cancelled");
      if (Clock::now() - start > timeout) {
        fail(Status::compile_failed,
             "the compiler gave no answer in {} s, which is CK_JIT_COMPILE_TIMEOUT",
             timeout.count());
      }
      pollfd watch = {socket_.get(), direction, 0};
      if (poll(&watch, 1, kPollMilliseconds) <= 0) continue;
      const ssize_t done = direction == POLLIN
                               ? recv(watch.fd, data, size, MSG_DONTWAIT)
                               : send(watch.fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (done < 0 && (errno == EAGAIN || errno == EINTR)) continue;
      if (done <= 0) return false;
      data += done;
      size -= done;
    }
    return true;
  };

  if (std::string bytes = protocol::encode(request);
      transfer(POLLOUT, bytes.data(), bytes.size())) {
    auto reply = protocol::decode(
        [&](char* data, std::size_t size) { return transfer(POLLIN, data, size); });
    if (reply) return *std::move(reply);
  }
  const std::string fate = stop();
  fail(Status::compile_failed,
       "the compiler {}. If this recurs, try another release of it, or report the problem{}", fate,
       last_output());
}

}  // namespace ck_jit::runtime

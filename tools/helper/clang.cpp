// The host's clang, which makes sim's shared objects.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "tools/helper/backend.hpp"

namespace ck_jit::helper {
namespace {

std::string read_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

class Clang final : public Backend {
 public:
  explicit Clang(std::string path) : path_(std::move(path)) {}

  Output compile(const std::string& /*target*/, const std::string& source, Strings flags) override {
    const std::string folder = std::getenv("TMPDIR");
    const std::string input = folder + "/kernel.cpp", output = folder + "/kernel.so",
                      log = folder + "/log";
    if (!(std::ofstream(input, std::ios::binary) << source).flush()) {
      throw Error(Status::compile_failed, "cannot write " + input + ": " + std::strerror(errno));
    }
    // The source comes as standard input, so that the folder's name stays out of the result.
    flags.insert(flags.begin(), {path_, "-x", "c++", "-", "-x", "none", "-o", output});

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child = 0;
    const int error = posix_spawn(&child, path_.c_str(), &actions, nullptr,
                                  const_cast<char* const*>(c_strings(flags).data()), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error == ENOSPC || error == EDQUOT)
      throw Error(Status::compile_failed, "cannot write " + log + ": " + std::strerror(error));
    if (error != 0)
      throw Error(Status::no_compiler, path_ + " did not start: " + std::strerror(error));

    int status = -1;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status)) fail_with_log(path_, strsignal(WTERMSIG(status)));
    if (status != 0) fail_with_log(path_, read_file(log));
    return {read_file(output), {}};
  }

 private:
  std::string path_;
};

}  // namespace

std::unique_ptr<Backend> make_clang(const std::string& clang) {
  return std::make_unique<Clang>(clang);
}

}  // namespace ck_jit::helper

// ck-jit-helper: runs a compiler for the library. src/compiler/protocol.hpp says how.
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <thread>

#include "src/compiler/protocol.hpp"
#include "src/system/remove_tree.hpp"
#include "tools/helper/backend.hpp"

namespace ck_jit::helper {
namespace {

namespace fs = std::filesystem;
namespace protocol = runtime::protocol;
using protocol::Message;

constexpr int kSocket = STDIN_FILENO;
constexpr const char* kCleanUp = "--clean-up";

bool is_scratch(const fs::path& folder) {
  return folder.filename().string().rfind(protocol::kScratchPrefix, 0) == 0;
}

/// Locks our folder, and removes those whose helper was killed together with its host.
void tidy_scratch(const fs::path& own) {
  constexpr int kFlags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  constexpr std::time_t kSecondsToLock = 60;  // a younger folder's helper may still be starting
  flock(open(own.c_str(), kFlags), LOCK_EX);
  std::error_code error;
  for (fs::directory_iterator it(own.parent_path(), error), end; it != end; it.increment(error)) {
    if (!is_scratch(it->path())) continue;
    const int folder = open(it->path().c_str(), kFlags);
    struct stat status{};
    if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
        std::time(nullptr) - status.st_mtime > kSecondsToLock &&
        flock(folder, LOCK_EX | LOCK_NB) == 0) {
      runtime::remove_tree(it->path());
    }
    close(folder);
  }
}

/// Ends the helper, and any compiler it runs, as soon as the host is gone.
[[noreturn]] void end_with_host(const fs::path& scratch) {
  pollfd watch = {kSocket, POLLRDHUP, 0};
  TEMP_FAILURE_RETRY(poll(&watch, 1, -1));
  if (getpgrp() == getpid()) {
    std::signal(SIGTERM, SIG_IGN);
    kill(0, SIGTERM);
  }
  // A compile in progress would put its files back. Starting afresh ends its thread.
  execl(program_invocation_name, program_invocation_name, kCleanUp, nullptr);
  runtime::remove_tree(scratch);
  _exit(0);
}

std::unique_ptr<Backend> make_backend(const Strings& arguments) {
  if (arguments.at(0) != protocol::kVersion) {
    throw Error(Status::no_compiler, "the compile helper is of another release than the library");
  }
  if (arguments.at(1) == "hiprtc") return make_hiprtc(arguments.at(2), arguments.at(3));
  return arguments.at(1) == "nvrtc" ? make_nvrtc(arguments.at(2)) : make_clang(arguments.at(2));
}

Message answer(Backend& backend, const Message& request) {
  const std::string& verb = request.at(0);
  const std::string& target = request.at(1);
  backend.check(target);
  if (verb == "check") return {"0"};
  const std::string& input = request.at(2);
  if (verb == "disassemble") return {"0", backend.disassemble(target, input)};

  const Output output = backend.compile(target, input, {request.begin() + 3, request.end()});
  Message reply = {"0", output.code};
  for (const auto& [name, resources] : output.kernels) {
    reply.push_back(name);
    reply.emplace_back(reinterpret_cast<const char*>(&resources), sizeof resources);
  }
  return reply;
}

void serve(const Strings& arguments) {
  const auto receive = [](char* data, std::size_t size) {
    return size == 0 || recv(kSocket, data, size, MSG_WAITALL) == static_cast<ssize_t>(size);
  };
  std::unique_ptr<Backend> backend;
  while (const auto request = protocol::decode(receive)) {
    Message reply;
    try {
      if (!backend) backend = make_backend(arguments);
      reply = answer(*backend, *request);
    } catch (const Error& error) {
      reply = {std::to_string(static_cast<int>(error.status())), error.what()};
    } catch (const std::exception& error) {
      reply = {std::to_string(CK_JIT_COMPILE_FAILED), error.what()};
    }
    const std::string bytes = protocol::encode(reply);
    for (std::size_t sent = 0; sent < bytes.size();) {
      const ssize_t done = send(kSocket, &bytes[sent], bytes.size() - sent, MSG_NOSIGNAL);
      if (done < 0) return;
      sent += done;
    }
  }
}

int run(const Strings& arguments) {
  const char* scratch = std::getenv("TMPDIR");
  if (arguments.empty() || scratch == nullptr || !is_scratch(scratch)) {
    std::fputs("ck-jit-helper is started by the ck_jit library, not by hand.\n", stderr);
    return 2;
  }
  if (arguments[0] == kCleanUp) {
    runtime::remove_tree(scratch);
    return 0;
  }
  closefrom(STDERR_FILENO + 1);  // what the host left open would stay open as long as we run
  const rlimit none = {0, 0};
  setrlimit(RLIMIT_CORE, &none);
  tidy_scratch(scratch);
  std::thread(end_with_host, fs::path(scratch)).detach();
  serve(arguments);
  shutdown(kSocket, SHUT_RDWR);
  end_with_host(scratch);
}

}  // namespace
}  // namespace ck_jit::helper

int main(int argc, char** argv) { return ck_jit::helper::run({argv + 1, argv + argc}); }

#include "tests/rig/rig.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>
#include <utility>

#include "cache/file.hpp"
#include "src/compiler/helper_process.hpp"
#include "src/compiler/toolchain.hpp"
#include "src/options.hpp"
#include "src/service/entries.hpp"
#include "src/system/remove_tree.hpp"

namespace ck_jit::rig {
namespace {

namespace fs = std::filesystem;

std::atomic<int> writes_before_full{0};

ssize_t write_until_full(int file, const void* bytes, std::size_t size, off_t offset) {
  if (writes_before_full-- > 0) return pwrite(file, bytes, size, offset);
  errno = ENOSPC;
  return -1;
}

void replace_sqlites_write(sqlite3_syscall_ptr function) {
  sqlite3_vfs* vfs = sqlite3_vfs_find(nullptr);
  for (const char* name : {"pwrite", "pwrite64"}) vfs->xSetSystemCall(vfs, name, function);
}

void let_root_override_modes(bool allowed) {
  __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  syscall(SYS_capget, &header, sets.data());
  sets[0].effective = sets[0].permitted & (allowed ? ~0U : ~(1U << CAP_DAC_OVERRIDE));
  syscall(SYS_capset, &header, sets.data());
}

void set_modes(const std::string& folder, mode_t of_folder, mode_t of_files) {
  for (const std::string& name : list_folder(folder))
    chmod((fs::path(folder) / name).c_str(), of_files);
  chmod(folder.c_str(), of_folder);
}

void set_environment(const std::string& name, const std::optional<std::string>& value) {
  value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
}

}  // namespace

std::string read_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void write_file(const std::string& path, const std::string& bytes) {
  fs::create_directories(fs::path(path).parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

Strings list_folder(const std::string& folder) {
  Strings names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

void run_sql(const std::string& path, const std::string& sql) {
  sqlite3* database = nullptr;
  sqlite3_open(path.c_str(), &database);
  const int result = sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr);
  const std::string message = sqlite3_errmsg(database);
  sqlite3_close(database);
  if (result != SQLITE_OK) throw std::runtime_error(sql + ": " + message);
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const std::string& name : list_folder("/proc")) {
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    const std::string stat = read_file("/proc/" + name + "/stat");  // "pid (name) state parent ..."
    if (!stat.empty() && std::stoi(stat.substr(stat.rfind(')') + 4)) == parent)
      children.push_back(std::stoi(name));
  }
  return children;
}

Sandbox::Sandbox() : root_(fs::canonical(fs::temp_directory_path()) / "ck_jit-test-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot make " + root_);
  fs::create_directory(path("tmp"));
  Strings unwanted = {"XDG_CACHE_HOME"};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string text = *variable;
    if (text.rfind("CK_JIT_", 0) == 0) unwanted.push_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : unwanted) set_variable(name, {});
  set_variable("HOME", root_);
  set_variable("TMPDIR", path("tmp"));
}

Sandbox::~Sandbox() {
  for (const auto& [name, value] : saved_) set_environment(name, value);
  runtime::remove_tree(root_);
}

void Sandbox::set_variable(const std::string& name, const std::optional<std::string>& value) {
  const char* before = std::getenv(name.c_str());
  saved_.emplace(name, before == nullptr ? std::nullopt : std::optional<std::string>(before));
  set_environment(name, value);
}

std::string Sandbox::helper(const std::string& name, const std::string& script) const {
  write_file(path(name),
             fmt::format("#!/bin/sh\nreal='{}'\n{}\n", runtime::find_helper(""), script));
  fs::permissions(path(name), fs::perms::owner_all);
  return path(name);
}

std::string Sandbox::gated_helper(const std::string& name) const {
  return helper(name, R"(: > "$0.waiting"
while [ -e "$0" ] && [ ! -e "$0.open" ]; do sleep 0.02; done
exec "$real" "$@")");
}

WatchedContext::WatchedContext(const std::vector<Option>& options) : Context(options) {
  set_log_callback(
      [](ck_jit_log_level level, const char* message, void* data) {
        auto& self = *static_cast<WatchedContext*>(data);
        const std::lock_guard lock(self.mutex_);
        if (level == CK_JIT_LOG_WARNING) self.warnings_.emplace_back(message);
      },
      this);
}

// The context must end before the list that its threads write to.
WatchedContext::~WatchedContext() { const Context ended = std::move(*this); }

Strings WatchedContext::warnings() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

Child::Child(const std::function<int()>& work) {
  std::fflush(nullptr);
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ > 0) return;
  try {
    _exit(work());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    _exit(1);
  }
}

Child::Child(const Strings& command, const std::string& output)
    : Child([&] {
        const int file = open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        dup2(file, STDOUT_FILENO);
        dup2(file, STDERR_FILENO);
        std::vector<char*> words(command.size() + 1);
        std::transform(command.begin(), command.end(), words.begin(),
                       [](const std::string& word) { return const_cast<char*>(word.c_str()); });
        return execvp(words[0], words.data());
      }) {}

Child::~Child() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  wait();
}

int Child::wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

FullDisk::FullDisk(int writes_left) {
  writes_before_full = writes_left;
  replace_sqlites_write(reinterpret_cast<sqlite3_syscall_ptr>(write_until_full));
}

FullDisk::~FullDisk() { replace_sqlites_write(nullptr); }

ReadOnlyFolder::ReadOnlyFolder(std::string folder) : folder_(std::move(folder)) {
  set_modes(folder_, 0555, 0444);
  let_root_override_modes(false);
}

ReadOnlyFolder::~ReadOnlyFolder() {
  let_root_override_modes(true);
  set_modes(folder_, 0700, 0600);
}

codegen::Source tiny_source(int number) {
  return {
      fmt::format("extern \"C\" __attribute__((global)) void tiny(int* x) {{ *x = {}; }}", number),
      {"-O3"},
      {"tiny"}};
}

runtime::KernelRequest tiny_request(int number) {
  return {codegen::parse_target("gfx942"),
          fmt::format("tiny_{}", number),
          [number] { return tiny_source(number); },
          "a tiny problem",
          "",
          std::string(codegen::generator_digest("gemm"))};
}

std::string noise(unsigned seed, std::size_t size) {
  std::mt19937 random(seed);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

void fill_cache(const std::string& path, int first, int end, const runtime::Binary& code) {
  const std::string compiler =
      runtime::find_installation(codegen::Toolchain::hiprtc,
                                 runtime::Options::from_environment().rocm_path)
          .identity;
  cache::File file(path, cache::Access::create);
  file.transact([&] {
    for (int number = first; number < end; ++number)
      file.store(runtime::entry_of(tiny_request(number), code, compiler));
  });
}

}  // namespace ck_jit::rig

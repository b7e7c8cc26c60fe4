// Temporary folders, child processes and induced faults.
#pragma once

#include <sys/types.h>
#include <ck_jit/ck_jit.hpp>

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "src/compiler/binary.hpp"
#include "src/service/request.hpp"
#include "tests/rig/sample_problem.hpp"

namespace ck_jit::rig {

using Strings = std::vector<std::string>;

std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& bytes);
/// The names in a folder, sorted.
Strings list_folder(const std::string& folder);
/// Runs SQL on any database, as another program would.
void run_sql(const std::string& path, const std::string& sql);
/// Polls for up to a minute. False if it never came true.
bool eventually(const std::function<bool()>& condition);
std::vector<pid_t> children_of(pid_t parent);

/// A temporary folder that is HOME and holds TMPDIR, with none of our variables set. All is
/// restored at the end.
class Sandbox {
 public:
  Sandbox();
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  std::string path(const std::string& name) const { return root_ + "/" + name; }
  std::string default_cache() const { return path(".cache/ck_jit/kernels-v1.db"); }
  /// No value unsets it.
  void set_variable(const std::string& name, const std::optional<std::string>& value);
  /// A stand-in for the compile helper: a shell script, in which $real is the real one.
  std::string helper(const std::string& name, const std::string& script) const;
  /// One that creates NAME.waiting, and goes on as the real one once NAME.open exists.
  std::string gated_helper(const std::string& name) const;

 private:
  std::string root_;
  std::map<std::string, std::optional<std::string>> saved_;
};

/// A context that keeps its warnings.
class WatchedContext : public Context {
 public:
  WatchedContext(std::initializer_list<Option> options = {})
      : WatchedContext(std::vector<Option>(options)) {}
  explicit WatchedContext(const std::vector<Option>& options);
  ~WatchedContext();
  WatchedContext(const WatchedContext&) = delete;
  WatchedContext& operator=(const WatchedContext&) = delete;

  Strings warnings() const;

 private:
  mutable std::mutex mutex_;
  Strings warnings_;
};

/// A forked process that runs `work` and exits with its result. It is killed if it is abandoned.
class Child {
 public:
  explicit Child(const std::function<int()>& work);
  /// Runs a program, with its output in a file.
  Child(const Strings& command, const std::string& output);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  pid_t pid() const { return pid_; }
  /// The exit status, or minus the signal.
  int wait();

 private:
  pid_t pid_ = 0;
};

/// While it lives, SQLite's writes fail for want of space, after the first few.
class FullDisk {
 public:
  explicit FullDisk(int writes_left);
  ~FullDisk();
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
};

/// While it lives, the folder and its files are read-only to this thread, even as root.
class ReadOnlyFolder {
 public:
  explicit ReadOnlyFolder(std::string folder);
  ~ReadOnlyFolder();
  ReadOnlyFolder(const ReadOnlyFolder&) = delete;
  ReadOnlyFolder& operator=(const ReadOnlyFolder&) = delete;

 private:
  std::string folder_;
};

/// The smallest kernel that hipRTC compiles; each `number` gives other code.
codegen::Source tiny_source(int number);

/// A request for it, on gfx942.
runtime::KernelRequest tiny_request(int number);
/// Bytes that follow from `seed` and do not compress.
std::string noise(unsigned seed, std::size_t size);
/// Adds entries for tiny_request(first) to below `end` to a cache file. They hold `code`.
void fill_cache(const std::string& path, int first, int end, const runtime::Binary& code);

}  // namespace ck_jit::rig

// A cache file that is filled ahead of time. Unlike a context, this reports every fault of the
// file as an Error.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "cache/entry.hpp"
#include "src/compiler/compiler.hpp"
#include "src/service/locations.hpp"
#include "src/service/request.hpp"
#include "src/service/stored_tuning.hpp"

namespace ck_jit::runtime {

/// Any number of threads and processes may use one file at once.
class WarmFile {
 public:
  /// Creates nothing until something is stored. Throws Status::invalid_argument if `path` holds
  /// anything but a cache that this release can write.
  explicit WarmFile(std::string path);

  /// Only a pinned kernel outlasts eviction and a change of compiler.
  enum class Held { no, unpinned, pinned };
  /// Whether it holds the kernel, intact and from this generator. Where the request is for a
  /// `tuning` result, an earlier one does not count.
  Held holds(const KernelRequest& request, const std::optional<StoredTuning>& tuning = {}) const;
  /// Pins the kernel, and compiles it first unless the file has it. True if it compiled.
  bool warm(const KernelRequest& request, Compiler& compiler,
            const std::optional<StoredTuning>& tuning = {}) const;

  /// By arch, name and device.
  using Tunings = std::map<std::tuple<std::string, std::string, std::string>, StoredTuning>;
  /// Those of other generators included.
  Tunings tunings() const;

  using Problem = cache::Problem;
  /// Notes what the file was warmed for: a kernel serves many problems, and names only its first.
  void add_problems(const std::vector<Problem>& problems) const;
  /// Each once, those of other generators included.
  std::vector<Problem> problems() const;

 private:
  /// Pins the kernel's entry. False if there is none.
  bool adopt(const KernelRequest& request, const std::optional<StoredTuning>& tuning) const;

  std::string path_;
};

}  // namespace ck_jit::runtime

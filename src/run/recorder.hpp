// CK_JIT_RECORD: the problems that a run met, as a list for ck-jit-warm.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "codegen/common/operation.hpp"
#include "src/service/monitor.hpp"

namespace ck_jit::runtime {

/// As many as ck-jit-warm reads.
inline constexpr std::size_t kMaxRecordedProblems = 200'000;

/// Appends one JSON object a line: the first problem that it meets of each kernel_set(). Many
/// processes may share the file, run after run.
class Recorder {
 public:
  /// Both must outlive it.
  Recorder(const Options& options, Monitor& monitor)
      : options_(options),
        path_(options.record == "off" ? "" : options.record),
        monitor_(monitor),
        recent_(is_on() ? kRecent : 0) {}

  bool is_on() const { return !path_.empty(); }
  /// False if a call with this hash has just been here, which spares it the making of its fields.
  bool may_be_new(std::uint64_t hash) {
    std::atomic<std::uint64_t>& recent = recent_[hash % kRecent];
    return recent.load(std::memory_order_relaxed) != hash && recent.exchange(hash) != hash;
  }
  void record(const codegen::Problem& problem);

 private:
  static constexpr std::size_t kRecent = 1 << 14;

  /// Notes the operation's lines that any process has added since the last look.
  void catch_up(const Descriptor& file, off_t size, const codegen::Operation& operation);
  /// False if it was known, or if there is no room for it.
  bool remember(std::uint64_t key);
  void stop(const std::string& reason);

  const Options& options_;
  const std::string path_;
  Monitor& monitor_;
  std::vector<std::atomic<std::uint64_t>> recent_;
  std::atomic<bool> stopped_{false};
  // Under the StateLock:
  std::map<const codegen::Operation*, off_t> bytes_read_;
  std::unordered_set<std::uint64_t> known_;
};

}  // namespace ck_jit::runtime

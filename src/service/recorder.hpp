// CK_JIT_RECORD: the problems that a run met, as a list for ck-jit-warm.
#pragma once

#include <atomic>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "codegen/problem_text.hpp"
#include "src/service/monitor.hpp"

namespace ck_jit::runtime {

/// Appends one JSON object a line. Many processes may share the file, run after run.
class Recorder {
 public:
  Recorder(std::string path, Monitor& monitor)
      : path_(path == "off" ? "" : std::move(path)),
        monitor_(monitor),
        recent_(is_on() ? kRecent : 0) {}

  bool is_on() const { return !path_.empty(); }
  /// False if a call with this hash has just been here, which spares it the making of its fields.
  bool may_be_new(std::uint64_t hash) {
    std::atomic<std::uint64_t>& recent = recent_[hash % kRecent];
    return recent.load(std::memory_order_relaxed) != hash && recent.exchange(hash) != hash;
  }
  void record(const codegen::Fields& fields);

 private:
  static constexpr std::size_t kRecent = 1 << 14;

  const std::string path_;
  Monitor& monitor_;
  std::vector<std::atomic<std::uint64_t>> recent_;
  std::set<std::uint64_t> written_;  // hashes of lines; under the StateLock
};

}  // namespace ck_jit::runtime

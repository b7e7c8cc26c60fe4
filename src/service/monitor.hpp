// What a context shows of itself: its log and its counters.
#pragma once

#include <ck_jit/ck_jit.h>
#include <fmt/format.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "src/options.hpp"
#include "src/system/process_state.hpp"

namespace ck_jit::runtime {

using Counter = std::atomic<std::uint64_t>;

/// For the warm path, where threads that shared a cache line would queue for it.
class SpreadCounter {
 public:
  void add() { shards_[shard_of_thread()].count.fetch_add(1, std::memory_order_relaxed); }
  std::uint64_t total() const;

 private:
  static constexpr unsigned kShards = 64;
  static unsigned shard_of_thread();

  struct alignas(64) Shard {
    Counter count{0};
  };
  std::array<Shard, kShards> shards_;
};

/// Adds its own lifetime to a counter of nanoseconds.
class Stopwatch {
 public:
  explicit Stopwatch(Counter& total) : total_(total) {}
  ~Stopwatch() { total_ += std::chrono::nanoseconds(Clock::now() - start_).count(); }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;

  double seconds() const { return Seconds(Clock::now() - start_).count(); }

 private:
  Counter& total_;
  Clock::time_point start_ = Clock::now();
};

class Monitor {
 public:
  explicit Monitor(LogLevel level) : level_(level) {}

  void set_callback(ck_jit_log_callback callback, void* user_data);

  template <class... Args>
  void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) const {
    if (level <= level_) emit(level, fmt::format(format, std::forward<Args>(args)...));
  }
  /// Only the first warning about a subject, such as a file, is one. The rest go to the debug log.
  void warn(const std::string& subject, const std::string& message);

  ck_jit_counters counters() const;

  SpreadCounter memory_hits, fallbacks;
  Counter system_cache_hits{0}, user_cache_hits{0}, misses{0};
  Counter compiles{0}, failed_compiles{0}, loaded_kernels{0};
  Counter compile_time{0}, cache_time{0}, wait_time{0}, load_time{0};

 private:
  void emit(LogLevel level, const std::string& message) const;

  const LogLevel level_;
  // Under the StateLock:
  ck_jit_log_callback callback_ = nullptr;
  void* user_data_ = nullptr;
  std::set<std::string> warned_;
};

}  // namespace ck_jit::runtime

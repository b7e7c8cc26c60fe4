#include "src/service/monitor.hpp"

#include <cstdio>

namespace ck_jit::runtime {

unsigned SpreadCounter::shard_of_thread() {
  static std::atomic<unsigned> threads{0};
  thread_local unsigned shard = kShards;
  if (shard == kShards) shard = threads++ % kShards;
  return shard;
}

std::uint64_t SpreadCounter::total() const {
  std::uint64_t sum = 0;
  for (const Shard& shard : shards_) sum += shard.count;
  return sum;
}

void Monitor::set_callback(ck_jit_log_callback callback, void* user_data) {
  const StateLock lock;
  callback_ = callback;
  user_data_ = user_data;
}

void Monitor::warn(const std::string& subject, const std::string& message) {
  const bool first = locked([&] { return warned_.insert(subject).second; });
  log(first ? LogLevel::warning : LogLevel::debug, "{}", message);
}

void Monitor::emit(LogLevel level, const std::string& message) const {
  const auto [callback, user_data] = locked([&] { return std::pair(callback_, user_data_); });
  if (callback != nullptr)
    return callback(static_cast<ck_jit_log_level>(level), message.c_str(), user_data);
  std::fprintf(stderr, "ck_jit: %s%s\n", level == LogLevel::warning ? "warning: " : "",
               message.c_str());
}

ck_jit_counters Monitor::counters() const {
  const auto seconds = [](const Counter& nanoseconds) {
    return static_cast<double>(nanoseconds) * 1e-9;
  };
  const StateLock lock;
  return {sizeof(ck_jit_counters),
          memory_hits.total(),
          system_cache_hits,
          user_cache_hits,
          misses,
          compiles,
          failed_compiles,
          fallbacks.total(),
          loaded_kernels,
          warned_.size(),
          seconds(compile_time),
          seconds(cache_time),
          seconds(wait_time),
          seconds(load_time)};
}

}  // namespace ck_jit::runtime

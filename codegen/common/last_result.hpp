// Remembers the last result of a pure function, for any number of threads.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace ck_jit::codegen {

/// A sequence lock at which nobody waits: a thread that meets a writer computes its own result.
template <class Key, class Value>
class LastResult {
 public:
  template <class Compute>
  Value get(const Key& key, Compute compute) {
    std::uint64_t version = version_.load(std::memory_order_acquire);
    Words words;
    for (std::size_t i = 0; i < kWords; ++i) words[i] = words_[i].load(std::memory_order_acquire);
    Entry entry;
    std::memcpy(static_cast<void*>(&entry), words.data(), sizeof entry);
    const bool settled = version % 2 == 0 && version_.load(std::memory_order_relaxed) == version;
    if (settled && version != 0 && entry.key == key) return entry.value;

    entry = {key, compute()};
    if (settled && version_.compare_exchange_strong(version, version + 1)) {
      std::memcpy(words.data(), &entry, sizeof entry);
      for (std::size_t i = 0; i < kWords; ++i) words_[i].store(words[i], std::memory_order_release);
      version_.store(version + 2, std::memory_order_release);
    }
    return entry.value;
  }

 private:
  struct Entry {
    Key key;
    Value value;
  };
  static_assert(std::is_trivially_copyable_v<Entry> && sizeof(Entry) % 8 == 0);
  static constexpr std::size_t kWords = sizeof(Entry) / 8;
  using Words = std::array<std::uint64_t, kWords>;

  std::atomic<std::uint64_t> version_{0};  // odd while it is written, and 0 before the first time
  std::array<std::atomic<std::uint64_t>, kWords> words_{};
};

}  // namespace ck_jit::codegen

// The scratch memory of one AMD GPU, for launches that bring no workspace.
//
// HIP's stream-ordered pool is reported to lose stores on several cards, so this is plain memory.
// It is never freed, as hipFree waits for the device. A block stays with the stream that first used
// it, whose launches run in order; HIP finishes a stream's work before it reuses its handle. Events
// could pass a block on, but HIP may end a capture when an earlier event of its stream is queried.
// A captured launch gets a block for good, as HIP does not reliably tell when a graph is gone.
#pragma once

#include <atomic>
#include <cstddef>
#include <thread>

#include "src/platform/hip/hip_api.hpp"
#include "src/platform/platform.hpp"

namespace ck_jit::runtime {

/// Takes no lock. Platform describes the two calls.
class HipScratch {
 public:
  /// For all streams together, and as much again for all graphs.
  static constexpr std::size_t kMostBytes = std::size_t{512} << 20;

  void* borrow(const HipApi& hip, std::size_t bytes, Stream stream);
  void give_back(const void* memory) noexcept;

 private:
  /// Launches with the same owner run one after another.
  struct Owner {
    Stream stream = nullptr;
    std::thread::id thread;  // of the per-thread stream, whose handle all threads share
    bool captured = false;
    unsigned long long capture = 0;

    bool operator==(const Owner& other) const;
  };

  struct Block {
    Owner owner;
    void* memory;
    std::size_t bytes;
    std::atomic<bool> borrowed;  // two threads may be queueing launches on one stream
    Block* next;
  };

  struct Blocks {
    std::atomic<Block*> first{nullptr};
    std::atomic<std::size_t> bytes{0};
  };

  static void* add(const HipApi& hip, Blocks& blocks, const Owner& owner, std::size_t bytes);

  Blocks of_streams_, of_graphs_;
};

}  // namespace ck_jit::runtime

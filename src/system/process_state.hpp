// What makes the library a good guest: its locks, threads and descriptors survive the host's
// fork() and exit().
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace ck_jit::runtime {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// The one lock over all bookkeeping off the warm path. fork() takes it, so a child finds that
/// bookkeeping whole. Never held across a compile, a file, a driver call or a callback.
class StateLock {
 public:
  StateLock();

  /// Gives up the lock until notify_all(), or `deadline`. May return early.
  void wait();
  void wait_until(Clock::time_point deadline);
  static void notify_all();

 private:
  std::unique_lock<std::mutex> lock_;
};

/// The result of `work`, which runs under the StateLock.
template <class Work>
auto locked(Work work) {
  const StateLock lock;
  return work();
}

/// Differs in a forked child, which must disown the threads and processes of its parent. Never 0.
unsigned process_generation();

/// Lets one thread at a time do a slow thing without holding the StateLock. A forked child finds
/// it free.
class Turn {
 public:
  bool is_taken(const StateLock& /*held*/) const { return taken_in_ == process_generation(); }

  class Taken {
   public:
    Taken(Turn& turn, const StateLock& /*held*/) : turn_(turn) {
      turn.taken_in_ = process_generation();
    }
    /// Takes the StateLock, and wakes those who wait.
    ~Taken();
    Taken(const Taken&) = delete;
    Taken& operator=(const Taken&) = delete;

   private:
    Turn& turn_;
  };

 private:
  unsigned taken_in_ = 0;
};

/// Runs `work` on a thread that takes no signals and that exit() waits for. False if the process
/// is exiting or has no thread to spare.
bool start_background_thread(const StateLock& held, std::function<void()> work);
/// True on such a thread once the process has begun to exit.
bool must_finish();

/// Each as NAME=VALUE. A background thread sees those that its starter saw, since reading them
/// while the host sets one is not safe.
std::vector<std::string> environment_variables();
/// One of them; empty if it is unset.
std::string environment(const char* name);

/// A file descriptor that a forked child does not keep, as it would hold our locks and pipes open.
class Descriptor {
 public:
  Descriptor() = default;
  /// `open` gives a descriptor with close-on-exec set, or -1 and errno.
  explicit Descriptor(const std::function<int()>& open);
  Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  /// The two ends of a stream socket.
  static std::pair<Descriptor, Descriptor> socket_pair();

  int get() const { return generation_ == process_generation() ? number_ : -1; }
  explicit operator bool() const { return get() >= 0; }

 private:
  void adopt(int number);

  int number_ = -1;
  unsigned generation_ = 0;
};

}  // namespace ck_jit::runtime

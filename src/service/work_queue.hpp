#pragma once

#include <deque>
#include <exception>
#include <functional>

#include "src/system/process_state.hpp"

namespace ck_jit::runtime {

/// Runs jobs in order, on a few threads that exist only while there is work. A forked child
/// starts with an empty queue.
class WorkQueue {
 public:
  explicit WorkQueue(int max_threads) : max_threads_(max_threads) {}
  /// Drops the jobs that have not begun, and waits for the others.
  ~WorkQueue();
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;

  /// Runs the job at once, if no thread can be had.
  void add(std::function<void()> job);
  /// Returns when no job is left, and throws the first failure since the last wait.
  void wait();

 private:
  void disown_parents_work(const StateLock& held);
  void work();

  const int max_threads_;
  // Under the StateLock:
  std::deque<std::function<void()>> jobs_;
  int threads_ = 0;
  unsigned generation_ = process_generation();
  std::exception_ptr failure_;
};

}  // namespace ck_jit::runtime

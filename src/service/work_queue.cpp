#include "src/service/work_queue.hpp"

#include <utility>

namespace ck_jit::runtime {

WorkQueue::~WorkQueue() {
  StateLock lock;
  disown_parents_work(lock);
  jobs_.clear();
  while (threads_ > 0) lock.wait();
}

void WorkQueue::disown_parents_work(const StateLock& /*held*/) {
  if (std::exchange(generation_, process_generation()) == process_generation()) return;
  jobs_.clear();
  threads_ = 0;
}

void WorkQueue::add(std::function<void()> job) {
  {
    const StateLock lock;
    disown_parents_work(lock);
    jobs_.push_back(std::move(job));
    if (threads_ < max_threads_ && start_background_thread(lock, [this] { work(); })) ++threads_;
    if (threads_ > 0) return;
    ++threads_;
  }
  work();
}

void WorkQueue::wait() {
  StateLock lock;
  disown_parents_work(lock);
  while (threads_ > 0) lock.wait();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void WorkQueue::work() {
  for (;;) {
    std::function<void()> job;
    {
      const StateLock lock;
      if (jobs_.empty() || must_finish()) {
        --threads_;
        StateLock::notify_all();
        return;
      }
      job = std::move(jobs_.front());
      jobs_.pop_front();
    }
    try {
      job();
    } catch (const std::exception&) {
      const StateLock lock;
      if (!failure_) failure_ = std::current_exception();
    }
  }
}

}  // namespace ck_jit::runtime

#include "src/system/process_state.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <set>
#include <system_error>
#include <thread>
#include <utility>

#include "cache/database.hpp"

namespace ck_jit::runtime {
namespace {

constexpr std::chrono::seconds kExitPatience{5};

struct Shared {
  std::mutex state_mutex;
  std::condition_variable changed;
  int background_threads = 0;
  bool exit_handler_set = false;

  std::mutex descriptor_mutex;
  std::set<int> descriptors;
};

// Never destroyed, as threads may outlive the static destructors.
Shared* shared_state = nullptr;
std::atomic<unsigned> generation{1};
std::atomic<bool> exiting{false};
thread_local bool in_background = false;
thread_local const std::vector<std::string>* inherited_variables = nullptr;

void before_fork() {
  cache::connection_mutex().lock();
  shared_state->state_mutex.lock();
  shared_state->descriptor_mutex.lock();
}

void after_fork_in_parent() {
  shared_state->descriptor_mutex.unlock();
  shared_state->state_mutex.unlock();
  cache::connection_mutex().unlock();
}

void after_fork_in_child() {
  ++generation;
  for (const int descriptor : shared_state->descriptors) close(descriptor);
  shared_state->descriptors.clear();
  shared_state->background_threads = 0;
  // The old one still counts the parent's waiters.
  new (&shared_state->changed) std::condition_variable;
  after_fork_in_parent();
}

Shared& shared() {
  // Unlike a static local's guard, glibc's pthread_once starts over in a forked child.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    if (shared_state != nullptr) return;
    shared_state = new Shared;
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  });
  return *shared_state;
}

void finish_background_threads() {
  StateLock lock;
  exiting = true;
  StateLock::notify_all();
  const auto deadline = Clock::now() + kExitPatience;
  while (shared().background_threads > (in_background ? 1 : 0) && Clock::now() < deadline) {
    lock.wait_until(deadline);
  }
}

}  // namespace

StateLock::StateLock() : lock_(shared().state_mutex) {}
void StateLock::wait() { shared().changed.wait(lock_); }
void StateLock::wait_until(Clock::time_point deadline) {
  shared().changed.wait_until(lock_, deadline);
}
void StateLock::notify_all() { shared().changed.notify_all(); }

unsigned process_generation() { return generation.load(std::memory_order_relaxed); }

Turn::Taken::~Taken() {
  const StateLock lock;
  turn_.taken_in_ = 0;
  StateLock::notify_all();
}

bool start_background_thread(const StateLock& /*held*/, std::function<void()> work) {
  if (exiting) return false;
  if (!std::exchange(shared().exit_handler_set, true)) std::atexit(finish_background_threads);

  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = true;
  try {
    std::thread([work = std::move(work), variables = environment_variables()]() mutable {
      in_background = true;
      inherited_variables = &variables;
      std::exchange(work, nullptr)();  // what it captured is gone before exit() goes on
      const StateLock lock;
      --shared().background_threads;
      StateLock::notify_all();
    }).detach();
    ++shared().background_threads;
  } catch (const std::system_error&) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

bool must_finish() { return in_background && exiting; }

std::vector<std::string> environment_variables() {
  if (inherited_variables != nullptr) return *inherited_variables;
  std::vector<std::string> variables;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    variables.emplace_back(*variable);
  }
  return variables;
}

std::string environment(const char* name) {
  if (inherited_variables == nullptr) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
  }
  const std::string prefix = std::string(name) + '=';
  for (const std::string& variable : *inherited_variables) {
    if (variable.rfind(prefix, 0) == 0) return variable.substr(prefix.size());
  }
  return {};
}

Descriptor::Descriptor(const std::function<int()>& open) {
  const std::lock_guard lock(shared().descriptor_mutex);
  adopt(open());
}

std::pair<Descriptor, Descriptor> Descriptor::socket_pair() {
  std::pair<Descriptor, Descriptor> pair;
  const std::lock_guard lock(shared().descriptor_mutex);
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
    pair.first.adopt(ends[0]);
    pair.second.adopt(ends[1]);
  }
  return pair;
}

void Descriptor::adopt(int number) {
  // A host that has closed its standard streams must not print into our files.
  if (number >= 0 && number <= STDERR_FILENO) {
    close(std::exchange(number, fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)));
  }
  if (number < 0) return;
  shared().descriptors.insert(number);
  number_ = number;
  generation_ = process_generation();
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  std::swap(generation_, other.generation_);
  return *this;
}

Descriptor::~Descriptor() {
  if (!*this) return;
  const std::lock_guard lock(shared().descriptor_mutex);
  shared().descriptors.erase(number_);
  close(number_);
}

}  // namespace ck_jit::runtime

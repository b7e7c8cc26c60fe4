#include "blas/routine.hpp"

#include <pthread.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace ck_jit::blas {
namespace {

std::atomic<Routine*> first_routine{nullptr};

thread_local const char* last_refused = "";
thread_local std::array<char, 256> last_reason;

// Programs close their standard error in exit handlers only rarely, and then get no summary.
__attribute__((destructor)) void at_exit() {
  const char* wanted = std::getenv("CK_JIT_SUMMARY");
  if (wanted != nullptr && std::string_view(wanted) == "1") Routine::print_summary();
}

}  // namespace

Routine::Routine(const Vendor& vendor, const char* name) : vendor_(vendor), name_(name) {
  while (!first_routine.compare_exchange_weak(next_, this)) {
  }
  if (next_ == nullptr) pthread_atfork(nullptr, nullptr, forget_counts);
}

const char* Routine::last_refusal(const char* name) {
  return std::strcmp(name, last_refused) == 0 ? last_reason.data() : nullptr;
}

void Routine::count_refusal(const char* reason) {
  last_refused = name_;
  std::snprintf(last_reason.data(), last_reason.size(), "%s", reason);
  if (passed_++ == 0) first_reason_ = last_reason;
}

void Routine::report_failure(const char* reason) {
  if (failed_++ == 0) std::fprintf(stderr, "ck_jit: %s failed: %s\n", name_, reason);
}

void Routine::forget_counts() {
  for (Routine* x = first_routine; x != nullptr; x = x->next_)
    x->served_ = x->passed_ = x->failed_ = 0;
}

void Routine::print_summary() {
  for (const Routine* x = first_routine; x != nullptr; x = x->next_) {
    const std::uint64_t served = x->served_, passed = x->passed_, failed = x->failed_;
    if (served + passed + failed == 0) continue;
    std::fprintf(stderr, "ck_jit: %s: %" PRIu64 " served", x->name_, served);
    if (failed > 0) std::fprintf(stderr, ", %" PRIu64 " failed", failed);
    if (passed > 0)
      std::fprintf(stderr, ", %" PRIu64 " passed on (%s)", passed, x->first_reason_.data());
    std::fputc('\n', stderr);
  }
}

}  // namespace ck_jit::blas

// One of the vendor's functions that computes: it is served or passed on, and counted.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "blas/library.hpp"
#include "blas/vendor.hpp"

// The version script exports these.
#define CK_JIT_IN_VENDORS_PLACE extern "C" __attribute__((visibility("default")))

namespace ck_jit::blas {

/// Each is a static, and so has no destructor: the summary reads it at exit.
class Routine {
 public:
  Routine(const Vendor& vendor, const char* name);

  /// `serve` gives the status, or throws. After a Refusal, `pass_on` gets the vendor's function.
  template <class Function, class Serve, class PassOn>
  int call(Serve serve, PassOn pass_on) noexcept {
    try {
      try {
        const int status = serve();
        served_.fetch_add(1, std::memory_order_relaxed);
        return status;
      } catch (const Refusal& refusal) {
        count_refusal(refusal.what());
      }
      auto* const real = loaded_function<Function>(vendor_.stem, name_);
      return real != nullptr ? pass_on(real) : vendor_.not_supported;
    } catch (const std::exception& error) {
      report_failure(error.what());
      return vendor_.internal_error;
    }
  }

  /// Why the routine of this name was last passed on by this thread, or null.
  static const char* last_refusal(const char* name);
  static void print_summary();

 private:
  void count_refusal(const char* reason);
  void report_failure(const char* reason);
  static void forget_counts();

  const Vendor& vendor_;
  const char* name_;
  std::atomic<std::uint64_t> served_{0}, passed_{0}, failed_{0};
  std::array<char, 256> first_reason_{};
  Routine* next_ = nullptr;
};

}  // namespace ck_jit::blas

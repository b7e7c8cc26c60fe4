// One launch on seeded operands, and the check of its results against float64.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "src/check/judge.hpp"
#include "src/check/reference.hpp"

namespace ck_jit::check {

/// Owns the operands on the device. Their padding is poisoned, as are the outputs. Use: launch with
/// args(), then check().
class Trial {
 public:
  Trial(runtime::Platform& platform, OperandsPtr operands, const Sampling& sampling = {});

  runtime::Platform& platform() const { return platform_; }
  const Operands& operands() const { return *operands_; }
  /// The operation's launch struct, with no workspace. Valid while the trial lives.
  const void* args(int copy = 0) const { return args_.at(copy); }

  /// The device memory of one copy of the operands.
  std::size_t bytes() const { return copies_.front().bytes(); }
  int copies() const { return static_cast<int>(copies_.size()); }
  /// Adds copies with the same values until there are `count`, for timing to rotate through.
  void make_copies(int count);

  /// Waits for the device. `slack` is Leeway's.
  Verdict check(int copy = 0, double slack = 1) const;
  /// Restores the outputs to what they held before the launch.
  void reset(int copy = 0);

 private:
  runtime::Platform& platform_;
  OperandsPtr operands_;
  Sampling sampling_;
  std::vector<DeviceCopy> copies_;
  std::vector<const void*> args_;
};

}  // namespace ck_jit::check

// One product on seeded random operands, and the check of its result against float64.
#pragma once

#include <ck_jit/types.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "src/platform/platform.hpp"

namespace ck_jit::check {

/// How far each pointer lies past the start of its allocation, in elements (for u4, in words).
struct Offsets {
  std::int64_t a = 0, b = 0, c = 0, d = 0;
  std::int64_t operands = 0;  // the epilogue's
  std::int64_t scales = 0;
};

struct TrialOptions {
  std::int64_t m = unset, n = unset, k = unset;  // of the launch; unset: the problem's
  double alpha = 1;                              // 0: A and B are null
  double beta = 0;                               // 0: C is all NaN
  std::uint64_t seed = 1;
  Offsets offsets;
  bool c_is_d = false;
  bool null_c = false;  // with a beta of 0, spares C's memory

  bool device_scalars = false;       // the epilogue's scalars lie in device memory
  bool varying_operands = false;     // its scalars and vectors differ by batch member and group
  std::int64_t operand_padding = 0;  // added to the leading dimension of its matrices

  std::vector<std::int32_t> group_offsets;  // empty: seeded, uneven, some groups without rows

  /// The reference's multiply-adds. A larger product is checked on a sample.
  std::int64_t budget = std::int64_t{1} << 27;
};

struct Verdict {
  std::int64_t checked = 0;  // elements that were compared with the reference
  std::int64_t wrong = 0;    // those out of bounds, and elements of padding that were written
  double worst = 0;          // the largest share of an error bound that was used, up to 1
  std::string message;       // describes the first few faults

  bool ok() const { return wrong == 0; }
};

/// Owns the operands of a launch. Each is an allocation of exactly the bytes that it spans, whose
/// padding is poisoned, as are the outputs. Use: launch with args(), then check().
class Trial {
 public:
  Trial(runtime::Platform& platform, const GemmProblem& problem, const TrialOptions& options = {});
  Trial(Trial&&) noexcept;
  Trial& operator=(Trial&&) noexcept;
  ~Trial();

  /// Leaves unset whatever the options left to the problem. Valid while the trial lives.
  const GemmArgs& args(int copy = 0) const;
  /// The resolved problem at the launch's sizes, with every leading dimension and stride spelt
  /// out: what another library needs to run the same product on args().
  const GemmProblem& launched() const;
  const std::vector<std::int32_t>& group_offsets() const;

  /// The device memory of one copy of the operands.
  std::size_t bytes() const;
  int copies() const;
  /// Adds copies with the same values until there are `count`, for a benchmark to rotate through.
  void make_copies(int count);

  /// Waits for the device. `slack` multiplies the error allowed to the sums, for a library that
  /// keeps them in less than f32.
  Verdict check(int copy = 0, double slack = 1) const;
  /// Restores the outputs to what they held before the launch.
  void reset(int copy = 0);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ck_jit::check

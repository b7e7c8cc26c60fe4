// Whether strided views of memory share a byte. Views that only interleave do not.
#pragma once

#include <array>
#include <cstdint>

namespace ck_jit::codegen {

/// Runs of `bytes` bytes, at `address` plus a multiple of each axis's stride. None is empty.
struct StridedView {
  struct Axis {
    std::int64_t count = 1, stride = 0;  // the stride counts bytes, and is not negative
  };

  std::uint64_t address = 0;
  std::int64_t bytes = 0;
  std::array<Axis, 3> axes = {};

  /// From the first byte to the last.
  std::int64_t span() const;
  bool is_same_as(const StridedView& other) const;
};

/// The search is exact, but gives up after some million steps, which only odd strides need.
enum class Overlap { none, some, undecided };

Overlap overlap_of(const StridedView& x, const StridedView& y);
/// Between two runs of one view.
Overlap overlap_within(const StridedView& x);

}  // namespace ck_jit::codegen

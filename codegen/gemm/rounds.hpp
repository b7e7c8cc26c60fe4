// Fills a launch's last round of workgroups by slicing its tiles along k, for any main loop.
#pragma once

#include <array>
#include <cstdint>

namespace ck_jit::codegen {

/// The most rounds that slices take.
inline constexpr int kMostSplitRounds = 4;

struct Workload {
  std::int64_t tiles = 0;  // of all members
  std::int64_t steps = 0;  // of a tile along k
  int compute_units = 0;
  int chiplets = 1;
  bool one_resident = false;    // a unit takes its next workgroup when the last has ended
  double ends = 0;              // what a workgroup's start and end cost, in steps
  std::int64_t most_parts = 0;  // slices of all tiles, that the workspace holds
};

/// One way to deal a workload out.
struct Rounds {
  std::int64_t split_tiles = 0, splits = 1;
  std::int64_t steps_per_split = 0;
  // What the busiest unit runs.
  std::int64_t workgroups = 0, steps = 0;
};

/// The ways that may be best, first the one that splits nothing. Allocates nothing.
class WaysToDeal {
 public:
  explicit WaysToDeal(const Workload& work);

  const Rounds* begin() const { return ways_.data(); }
  const Rounds* end() const { return ways_.data() + count_; }

 private:
  void add_even(const Workload& work, std::int64_t wanted_splits);
  void add_uneven(const Workload& work);
  void add(const Workload& work, Rounds last);

  std::int64_t whole_rounds_, left_;  // tiles of the last round
  std::array<Rounds, kMostSplitRounds + 4> ways_;
  int count_ = 0;
};

}  // namespace ck_jit::codegen

#include "codegen/gemm/rounds.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/sizes.hpp"

namespace ck_jit::codegen {
namespace {

// Past so many rounds, the last one matters less than the units' drift.
constexpr std::int64_t kMostWholeRounds = 32;

}  // namespace

WaysToDeal::WaysToDeal(const Workload& work)
    : whole_rounds_(work.tiles / work.compute_units), left_(work.tiles % work.compute_units) {
  const std::int64_t rounds = whole_rounds_ + (left_ > 0 ? 1 : 0);
  ways_[count_++] = {0, 1, work.steps, rounds, rounds * work.steps};
  if (left_ == 0 || whole_rounds_ > kMostWholeRounds || work.most_parts < 2 * left_) return;

  // Each slice adds traffic, so fewer than fill one round may be best.
  const std::int64_t most = std::min(work.steps, work.most_parts / left_);
  const std::int64_t in_a_round = std::min(work.compute_units / left_, most);
  add_even(work, in_a_round / 4);
  add_even(work, in_a_round / 2);
  for (std::int64_t i = 1; i <= kMostSplitRounds; ++i)
    add_even(work, std::min(i * work.compute_units / left_, most));
  if (work.one_resident && in_a_round < most) add_uneven(work);
}

void WaysToDeal::add_even(const Workload& work, std::int64_t wanted_splits) {
  if (wanted_splits <= ways_[count_ - 1].splits) return;
  const std::int64_t each = ceil_div(work.steps, wanted_splits);
  const std::int64_t splits = ceil_div(work.steps, each);
  const std::int64_t rounds = ceil_div(left_ * splits, work.compute_units);
  add(work, {left_, splits, each, rounds, rounds * each});
}

// As in stream-K, the units that the long slices leave idle share what remains of every tile. Here
// each such piece is a workgroup of its own, so none waits for another.
void WaysToDeal::add_uneven(const Workload& work) {
  const std::int64_t heads = work.compute_units / left_;
  // The chiplets get workgroups in turn, however busy they are.
  const std::int64_t idle = work.compute_units - round_up(heads * left_, work.chiplets);
  if (idle <= 0) return;
  const std::int64_t tails = ceil_div(round_up(left_, work.chiplets), idle);  // of an idle unit
  const auto ends = static_cast<std::int64_t>(std::ceil(work.ends));
  const std::int64_t head = ceil_div(tails * work.steps + (tails - 1) * ends, heads * tails + 1);
  if (heads * head < work.steps) add(work, {left_, heads + 1, head, 1, head});
}

void WaysToDeal::add(const Workload& work, Rounds last) {
  last.workgroups += whole_rounds_;
  last.steps += whole_rounds_ * work.steps;
  ways_[count_++] = last;
}

}  // namespace ck_jit::codegen

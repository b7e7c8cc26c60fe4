// Feeds the ring of GEMM's Hopper kernel. One warp does for the copy engine; eight gather.
#pragma once

#include "templates/conv/hopper/filter_transposer.hpp"
#include "templates/conv/hopper/gatherer.hpp"
#include "templates/conv/hopper/row_shifter.hpp"
#include "templates/conv/place.hpp"

namespace ck_jit::device::hopper {

using LoaderA =
    Choose<L::kBoxesA, BoxLoader<A>, Choose<L::kTransposesA, FilterTransposer<A>, Gatherer<A>>>;
using LoaderB =
    Choose<L::kBoxesB, BoxLoader<B>, Choose<L::kShiftsRows, RowShifter<B>, Gatherer<B>>>;

constexpr bool kCopies = L::kBoxesA || L::kBoxesB, kGathers = !L::kBoxesA || !L::kBoxesB;
constexpr u32 kArrivals = (kCopies ? 1 : 0) + (kGathers ? kCrewWarps : 0);

CK_DEVICE void prefetch_operand_maps(const Arguments& arguments) {
  if (L::kBoxesA) prefetch_map(arguments.a);
  if (L::kBoxesB) prefetch_map(arguments.b);
}

/// False if the block had no tile.
CK_DEVICE bool produce(const Arguments& arguments, Ring ring, u32 warp) {
  Schedule schedule(arguments, 0, 1);
  Work work;
  const bool has_work = schedule.next(work);
  u32 others = warp / kCrewWarps;  // the steps that are the other crew's, before this one's next
  warp %= kCrewWarps;
  await_barriers();
  for (bool working = has_work; working; working = schedule.next(work)) {
    LoaderA a(arguments, work, warp);
    LoaderB b(arguments, work, warp);
    const u32 first = work.first_step(arguments), end = first + work.steps(arguments);
    await_previous_grid();
    admit_next_grid();
    const u32 own_first = first + (kCrews > 1 ? others : 0);
    if (kCrews == 1 || own_first < end) a.start(own_first), b.start(own_first);
#pragma unroll 1
    for (u32 step = first; step < end; ++step, ring.advance()) {
      others ^= 1;
      if (kCrews > 1 && others == 0) continue;
      await(ring.empty(), ring.lap ^ 1);
      if (kCopies && (!kGathers || warp == step / kCrews % kCrewWarps) && elect_one()) {
        arrive_expecting(ring.full(), LoaderA::kBytes + LoaderB::kBytes);
        a.start_copies(ring, step), b.start_copies(ring, step);
      }
      if constexpr (kGathers) {
        __syncwarp();
        a.fill(ring, step, step + kCrews < end), b.fill(ring, step, step + kCrews < end);
        publish_to_copy_engine();
        __syncwarp();
        if (lane_index() == 0) arrive(ring.full());
      }
    }
  }
  // The block must outlive the last arrivals from the other blocks' consumers.
  if (kPatchBlocks > 1) {
    for (int i = 0; i < C::kStages; ++i, ring.advance()) await(ring.empty(), ring.lap ^ 1);
  }
  return has_work;
}

}  // namespace ck_jit::device::hopper

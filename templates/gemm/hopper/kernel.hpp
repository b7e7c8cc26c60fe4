// Hopper's GEMM kernel. One producer warp feeds a ring of stages through the copy engine, and one
// or two teams of consumer warpgroups multiply them. Blocks are persistent.
//
// Ahead of this file come a main loop, and producer.hpp or an implicit GEMM's like of it.
#pragma once

#include "templates/gemm/hopper/output.hpp"
#include "templates/gemm/hopper/slices.hpp"
#include "templates/gemm/hopper/tails.hpp"

namespace ck_jit::device::hopper {

constexpr u32 kConsumerWarps = C::kTeams * kTeamWarps;
// The slices' sums overwrite the ring, unless they are small enough to have room of their own.
constexpr bool kGathersInRing = C::kClusterK > 1 && C::kSumsOffset == 0;

// Finds the next tile while the last products run, where that time would otherwise be lost.
constexpr bool kLooksAhead = C::kDefersStores;

CK_DEVICE void await_all_slices() {
  if (!kGathersInRing) return;
  cluster_arrive();
  cluster_wait();
}

CK_DEVICE void consume(const Arguments& arguments, Ring ring, u32 consumer) {
  const u32 team = consumer / kTeamWarps, warp = consumer % kTeamWarps;
  Output output(arguments, ring.shared + C::kChunksOffset + consumer * C::kWarpBytes, consumer);
  Schedule schedule(arguments, team, C::kTeams);
  if (C::kTeams > 1) ring.skip(team * arguments.steps);
  Work work;
  bool working = schedule.next(work);
  if (!C::kHasWeightFactors && !C::kIsSmall) await_previous_grid();

  // Two teams take turns at the ring, and so at the tensor cores.
  constexpr u32 kFirstTurn = 1;
  const auto pass_turn = [&] {
    if (C::kTeams > 1) named_arrive(kFirstTurn + (team ^ 1), kConsumerWarps * 32);
  };
  if (team == 1) pass_turn();

  while (working) {
    Work next;
    const auto issued = [&](bool last) {
      if (!last) return output.send_next();
      pass_turn();
      if (kLooksAhead) working = schedule.next(next);
    };
    // The factors' addresses are worked out before the wait, so that their loads follow it at once.
    const u32 first_step = work.first_step(arguments), steps = work.steps(arguments);
    FactorReader reader(arguments.gemm, work, first_step, warp);
    if (C::kHasWeightFactors) await_previous_grid();
    reader.start(steps);
    output.prepare(work);
    if (C::kTeams > 1) named_sync(kFirstTurn + team, kConsumerWarps * 32);
    Sums sums;
    // The first product overwrites the sums, but the assembler cannot see that. Unless they are
    // set, it keeps their registers from an epilogue that needs them.
    if (kFetches<C> || C::kSumRegisters > 160) clear(sums);
    multiply(sums, ring, reader,
             {arguments.gemm, warp, first_step, steps, b_stays(arguments),
              (C::kTileM - tile_rows(arguments)) / 8},
             issued);
    reader.restore(sums);
    if (C::kTeams > 1) ring.skip(arguments.steps);

    await_all_slices();
    output.flush();
    if (work.is_shared() && helps(arguments)) {
      Tail(arguments, work, warp).hand_over(sums);
    } else {
      if (work.is_shared()) Tail(arguments, work, warp).add_to(sums);
      if (C::kClusterK == 1 || gather_slices(sums, ring, warp)) output.store(work, sums, !working);
    }
    if (C::kClusterK > 1) break;
    if (!kLooksAhead) working = schedule.next(next);
    work = next;
  }
  output.finish();
}

// One thread in each of two warps calls this. Lanes of one warp would run in turn, each with a
// fence.
CK_DEVICE void set_up_barriers(const Ring& ring, u32 warp) {
  if (warp == 0) {
#pragma unroll
    for (u32 i = 0; i < C::kStages; ++i) init_barrier(Ring{ring.shared, i}.full(), kArrivals);
  } else {
#pragma unroll
    for (u32 i = 0; i < C::kStages; ++i)
      init_barrier(Ring{ring.shared, i}.empty(), kTeamWarps * kPatchBlocks);
    if (C::kClusterK > 1) {
      init_barrier(ring.sums_arrived(), 1);
      arrive_expecting(ring.sums_arrived(), gathered_bytes());
    }
  }
  publish_barriers();
}

CK_DEVICE void run_block(const Arguments& arguments) {
  extern __shared__ __align__(1024) u8 shared_memory[];
  const Ring ring = {lds_address(shared_memory)};
  const u32 warp = warp_id();

  if (warp == kConsumerWarps && lane_index() == 0) {
    prefetch_operand_maps(arguments);
    if (C::kChunkBuffers > 0 && arguments.d_is_mapped != 0) prefetch_map(arguments.d);
  }
  if (warp < 2 && elect_one()) set_up_barriers(ring, warp);
  __syncwarp();
  announce_barriers();
  // The producer finds its first tile meanwhile.
  const bool produces = warp - kConsumerWarps < C::kProducerWarps;
  if (!produces) await_barriers();

  if (warp < kConsumerWarps) {
    if constexpr (C::kMovesRegisters) grow_registers<C::kConsumerRegisters>();
    consume(arguments, ring, warp);
  } else {
    if constexpr (C::kMovesRegisters) shrink_registers<C::kProducerRegisters>();
    if (produces && produce(arguments, ring, warp - kConsumerWarps)) await_all_slices();
  }
}

}  // namespace ck_jit::device::hopper

// A workgroup's walk along k: the plain and the pipelined schedule. rolling_loop.hpp has the third.
#pragma once

#include "templates/gemm/tiled/totals.hpp"

namespace ck_jit::device {

// Runs instructions [First, Last) of a step with `Moves` moves spread among them, in exactly this
// order. The last `Slack` shares have no move, which gives the moves time to land before a barrier.
template <int First, int Last, int Moves, int Slack, class Tile, class Operands, class Move>
CK_DEVICE void interleave(Tile& tile, const Operands& operands, Move&& move) {
  constexpr int kShares = larger(Moves + Slack, 1);
  for_each_index<0, kShares>([&](auto share) CK_INLINE {
    constexpr int kShare = decltype(share)::value;
    if constexpr (kShare < Moves) move(share);
    tile.template mma<First + (Last - First) * kShare / kShares,
                      First + (Last - First) * (kShare + 1) / kShares>(operands.a, operands.b);
    keep_order();
  });
}

template <class C>
class RollingLoop;

template <class C>
struct MainLoop {
  using T = Tiling<C>;
  using Tile = typename T::Tile;
  using StagerA = typename T::StagerA;
  using StagerB = typename T::StagerB;
  static constexpr int kSteps = T::kSteps, kScaleGroups = Totals<C>::kScaleGroups;

  const GemmOperands<C>& gemm;
  RowSide<C> rows;
  ColumnSide<C> columns;
  u8* lds;
  typename T::Lane lane = {};
  Tile tile = {};
  Totals<C> totals = {};
  InstructionScales<C> scales = {};
  SubnormalGuard<C> guard = {};

  // The tile that may be partial goes first, so that the loop sees only whole ones.
  CK_DEVICE void run(u32 begin, u32 last) {
    totals.locate(gemm, rows, columns, lane);
    if constexpr (C::kInstructionScales) scales.start(gemm, rows, columns, lane, last);
    if constexpr (C::kRolling) {
      RollingLoop<C>(*this, begin, last).run();
    } else {
      StagerA a(gemm, rows, {lds});
      StagerB b(gemm, columns, {lds});
      a.load_global_last(last);
      b.load_global_last(last);
      if constexpr (C::kPipelined) {
        run_pipelined(a, b, begin, last);
      } else {
        run_plain(a, b, begin, last);
      }
    }
  }

  // For small tiles. The next tile loads during the products, and other workgroups fill the gaps.
  CK_DEVICE void run_plain(StagerA& a, StagerB& b, u32 begin, u32 last) {
    totals.fetch(gemm, last);
#pragma unroll 1
    for (u32 next = begin; next <= last; next += C::kTileK) {
      sync_block();
      a.store_lds();
      b.store_lds();
      totals.next_tile();
      if constexpr (C::kInstructionScales) {
        scales.arrive();
        for_each_index<0, 2 * decltype(scales)::kWords>(
            [&](auto turn) CK_INLINE { scales.transpose(turn.value); });
        scales.next_tile();
      }
      sync_block();
      if (next < last) {
        a.load_global(next);
        b.load_global(next);
        totals.fetch(gemm, next);
        if constexpr (C::kInstructionScales) scales.fetch(next);
      }
#pragma unroll
      for (int group = 0; group < kScaleGroups; ++group) {
        multiply_steps(group * kSteps / kScaleGroups);
        if constexpr (C::kScalesAlongK) totals.take(tile, group);
      }
      if (Totals<C>::kWidens && (next % kSafeIntegerDepth == 0 || next == last)) totals.take(tile);
    }
  }

  // The steps of one group of scales, or of the whole tile.
  CK_DEVICE void multiply_steps(u32 first) {
    constexpr int kUnrolled = C::Mma::kLanes == Lanes::alone ? 1 : kSteps;
    // RDNA 3's fragments are twice as long, and LLVM would read so many ahead that it spills.
    constexpr bool kLongFragments = C::Mma::kLanes != Lanes::alone && C::Mma::kLaneGroups == 1;
    constexpr u32 kStepsAhead = Step<C>::kReads <= 4 ? 2 : 1;
#pragma unroll kUnrolled
    for (u32 step = first; step < first + kSteps / kScaleGroups; ++step) {
      if (kLongFragments && step > 0 && step % kStepsAhead == 0) keep_order();
      Step<C> operands;
#pragma unroll
      for (int i = 0; i < Step<C>::kReads; ++i) {
        operands.read(lds, lane, step, i);
        guard.lift(operands, i);
      }
      guard.settle(tile, operands, lds, lane, step);
      if constexpr (C::kInstructionScales) {
        scales.mma(tile, operands, step);
      } else {
        tile.mma(operands.a, operands.b);
      }
    }
  }

  // For large tiles, whose waves may have a SIMD to themselves. While one tile is multiplied, the
  // next goes from registers to LDS and the one after it is on its way from memory. Every move and
  // barrier has multiplications to hide behind.
  CK_DEVICE void run_pipelined(StagerA& a, StagerB& b, u32 begin, u32 last) {
    constexpr int kAll = Tile::kInstructions, kHalf = kAll / 2;
    constexpr int kReads = Step<C>::kReads * (C::kGuardsSubnormals ? 2 : 1);
    constexpr int kSlack = C::kGuardsSubnormals ? 0 : kReads / 4 + 1;
    constexpr int kMovesA = StagerA::kMoves, kMovesB = StagerB::kMoves;
    const Walk<C> walk = {begin, last, columns};

    Step<C> even, odd;
    const auto reads = [&](Step<C>& into, u32 step) CK_INLINE {
      return [&into, step, this](auto i) CK_INLINE {
        if (i.value < Step<C>::kReads) return into.read(lds, lane, step, i.value);
        guard.lift(into, i.value - Step<C>::kReads);
      };
    };
    a.store_lds();
    a.load_global(walk.whole(begin));
    b.store_lds();
    b.load_global(walk.whole(begin));
    sync_block();
    for_each_index<0, kReads>(reads(even, 0));
    if constexpr (C::kSumsInAccumulators) tile.move_to_accumulators();

    // A path around the loop would make LLVM copy the sums out of the accumulators.
    u32 k = last, next = begin;
#pragma unroll 1
    do {
      const u32 after_next = walk.whole(next + C::kTileK);
      guard.settle(tile, even, lds, lane, 0);
      totals.fetch(gemm, k);
      keep_order();
#pragma unroll
      for (u32 step = 0; step + 2 < kSteps; step += 2) {
        interleave<0, kAll, kReads, kSlack>(tile, even, reads(odd, step + 1));
        guard.settle(tile, odd, lds, lane, step + 1);
        interleave<0, kAll, kReads, kSlack>(tile, odd, reads(even, step + 2));
        guard.settle(tile, even, lds, lane, step + 2);
      }
      interleave<0, kHalf, kReads, kSlack>(tile, even, reads(odd, kSteps - 1));
      guard.settle(tile, odd, lds, lane, kSteps - 1);
      sync_block();  // every wave has read the whole tile
      interleave<kHalf, kAll, kMovesA, 0>(
          tile, even, [&](auto i) CK_INLINE { a.template refill<decltype(i)::value>(after_next); });
      interleave<0, kHalf, kMovesB, 1>(
          tile, odd, [&](auto i) CK_INLINE { b.template refill<decltype(i)::value>(after_next); });
      sync_block();  // the next tile is whole
      interleave<kHalf, kAll, kReads, kSlack>(tile, odd, reads(even, 0));
      totals.next_tile();
      if constexpr (C::kScalesAlongK) totals.take(tile);
      k = next;
      next += C::kTileK;
    } while (next <= last);
  }
};

}  // namespace ck_jit::device

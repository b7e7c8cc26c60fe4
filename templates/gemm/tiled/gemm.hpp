// The tiled GEMM: a workgroup walks one tile of D along k, with one buffer in LDS.
#pragma once

#include "templates/gemm/tiled/output.hpp"
#include "templates/gemm/tiled/stager.hpp"

namespace ck_jit::device {

struct TileIndex {
  u32 row, column;
};

// The hardware deals workgroups to the chiplets in turn, and each has its own L2. So each gets a
// stretch of tiles, walked in bands of a few rows, which keeps the tiles in flight near a square.
CK_DEVICE TileIndex tile_at(u32 block, u32 rows, u32 columns, u32 chiplets) {
  constexpr u32 kBand = kHasChiplets ? 4 : 8;
  const u32 tiles = rows * columns, chiplet = block % chiplets;
  const u32 tile =
      chiplet * (tiles / chiplets) + smaller(chiplet, tiles % chiplets) + block / chiplets;
  const u32 first_row = tile / (kBand * columns) * kBand;
  const u32 height = smaller(kBand, rows - first_row);
  const u32 within = tile - first_row * columns;
  return {first_row + within % height, within / height};
}

// Runs products [First, Last) of a step with `Moves` moves spread among them, in exactly this
// order. The last `Slack` shares have no move, which gives the moves time to land before a barrier.
template <int First, int Last, int Moves, int Slack, class Move>
CK_DEVICE void interleave(WaveTile& tile, const Fragments& fragments, Move&& move) {
  constexpr int kShares = larger(Moves + Slack, 1);
  for_each_index<0, kShares>([&](auto share) CK_INLINE {
    constexpr int kShare = decltype(share)::value;
    if constexpr (kShare < Moves) move(share);
    tile.multiply<First + (Last - First) * kShare / kShares,
                  First + (Last - First) * (kShare + 1) / kShares>(fragments);
    keep_order();
  });
}

struct MainLoop {
  const Product& product;
  Side<false> rows;
  Side<true> columns;
  u8* lds;
  Lane lane = {};
  WaveTile tile = {};
  Totals totals = {};
  SubnormalGuard guard = {};

  // The tile that may be partial goes first, so that the loop sees only whole ones.
  CK_DEVICE void run(u32 begin, u32 last) {
    Stager<false> a(product, rows, lds);
    Stager<true> b(product, columns, lds);
    a.fetch_last(last);
    b.fetch_last(last);
    if constexpr (kPipelined) {
      run_pipelined(a, b, begin, last);
    } else {
      run_plain(a, b, begin, last);
    }
  }

  // For small tiles. The next tile loads during the products, and other workgroups fill the gaps.
  CK_DEVICE void run_plain(Stager<false>& a, Stager<true>& b, u32 begin, u32 last) {
    totals.fetch(product, rows, columns, lane, last);
#pragma unroll 1
    for (u32 next = begin; next <= last; next += kTileK) {
      sync_block();
      a.deposit();
      b.deposit();
      totals.next_tile();
      sync_block();
      if (next < last) {
        a.fetch(next);
        b.fetch(next);
        totals.fetch(product, rows, columns, lane, next);
      }
#pragma unroll
      for (int group = 0; group < kScaleGroups; ++group) {
        multiply_steps(group * kSteps / kScaleGroups);
        if constexpr (kScalesAlongK) totals.take(tile, group);
      }
      if (kWideSums && (next % kSafeIntegerDepth == 0 || next == last)) totals.take(tile);
    }
  }

  // The steps of one group of scales, or of the whole tile.
  CK_DEVICE void multiply_steps(u32 first) {
    constexpr int kUnrolled = kLanesMultiplyAlone ? 1 : kSteps;
#pragma unroll kUnrolled
    for (u32 step = first; step < first + kSteps / kScaleGroups; ++step) {
      Fragments fragments;
#pragma unroll
      for (int i = 0; i < Fragments::kReads; ++i) {
        fragments.read(lds, lane, step, i);
        guard.lift(fragments, i);
      }
      guard.settle(tile, fragments, lds, lane, step);
      tile.multiply(fragments);
    }
  }

  // For large tiles, whose waves may have a SIMD to themselves. While one tile is multiplied, the
  // next goes from registers to LDS and the one after it is on its way from memory. No move and no
  // barrier is without products to hide behind.
  CK_DEVICE void run_pipelined(Stager<false>& a, Stager<true>& b, u32 begin, u32 last) {
    constexpr int kAll = WaveTile::kProducts, kHalf = kAll / 2;
    constexpr int kReads = Fragments::kReads * (kGuardsSubnormals ? 2 : 1);
    constexpr int kSlack = kGuardsSubnormals ? 0 : kReads / 4 + 1;
    constexpr int kMovesA = Stager<false>::kMoves, kMovesB = Stager<true>::kMoves;
    // Loading a whole tile again costs less than a branch in the loop.
    const u32 last_whole = last < kTileK ? 0 : last - kTileK;

    Fragments even, odd;
    const auto reads = [&](Fragments& into, u32 step) CK_INLINE {
      return [&into, step, this](auto i) CK_INLINE {
        if (i.value < Fragments::kReads) return into.read(lds, lane, step, i.value);
        guard.lift(into, i.value - Fragments::kReads);
      };
    };
    a.deposit();
    a.fetch(smaller(begin, last_whole));
    b.deposit();
    b.fetch(smaller(begin, last_whole));
    sync_block();
    for_each_index<0, kReads>(reads(even, 0));
    if constexpr (kSumsInAccumulators) tile.move_to_accumulators();

#pragma unroll 1
    for (u32 k = last, next = begin; next <= last; k = next, next += kTileK) {
      const u32 after_next = smaller(next + kTileK, last_whole);
      guard.settle(tile, even, lds, lane, 0);
      totals.fetch(product, rows, columns, lane, k);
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
          tile, even, [&](auto i) CK_INLINE { a.refill<decltype(i)::value>(after_next); });
      interleave<0, kHalf, kMovesB, 1>(
          tile, odd, [&](auto i) CK_INLINE { b.refill<decltype(i)::value>(after_next); });
      sync_block();  // the next tile is whole
      interleave<kHalf, kAll, kReads, kSlack>(tile, odd, reads(even, 0));
      totals.next_tile();
      if constexpr (kScalesAlongK) totals.take(tile);
    }
  }
};

// x counts tiles, y slices of k, and z members of the batch.
CK_DEVICE void tiled_gemm(const GemmParams& p) {
  CK_LDS(lds, kLdsBytes);
  Product product(p, p.first_member + block_z());
  constexpr u32 kOutputColumns = kTileN / kHalves;
  const TileIndex index =
      tile_at(p.first_tile + block_x(), product.row_slots<kTileM>(),
              ceil_div(product.n(), kOutputColumns), kHasChiplets ? p.chiplets : 1);
  const Side<false> rows = {product.enter_slot<kTileM>(index.row), product.m()};
  const Side<true> columns = {index.column * kOutputColumns, product.n()};
  if (kGroups > 0 && rows.first >= product.row_end()) return;

  MainLoop loop = {product, rows, columns, lds};
  if (p.k != 0) {
    const u32 begin = kSplits ? block_y() * p.k_per_split : 0;
    const u32 end = kSplits ? smaller(begin + p.k_per_split, product.k()) : product.k();
    loop.run(begin, (end - 1) / kTileK * kTileK);
  }
  if constexpr (kHasTotals) {
    write_tile(product, rows, columns, loop.totals, lds);
  } else {
    write_tile(product, rows, columns, loop.tile, lds);
  }
}

}  // namespace ck_jit::device

// The tiled GEMM: a workgroup finds its tile of D, sums it along k and writes it.
#pragma once

#include "templates/gemm/tiled/main_loop.hpp"
#include "templates/gemm/tiled/output.hpp"

namespace ck_jit::device {

template <class C>
class DirectOutput;

template <class C>
CK_DEVICE void tiled_gemm(const GemmParams& p) {
  CK_LDS(lds, Tiling<C>::kLdsBytes);
  load_arguments<C>(p);
  // Pointers are loaded at once, and with no k the loop does not run.
  if constexpr (C::kAwaitsLate) {
    if (p.pointer_arrays != 0 || p.k == 0) C::before_loads();
  }
  const Job<C> job(p, p.first_tile + block_x());
  GemmOperands<C> gemm(p, job.member);
  const TileOrigin<C> origin = enter_tile(gemm, job.tile);
  if (C::kGroups > 0 && origin.rows.first >= gemm.row_end()) return;

  MainLoop<C> loop = {gemm, origin.rows, origin.columns, lds};
  if ((C::kGroupsDepth ? gemm.k() : p.k) != 0) {
    const u32 begin = job.slice * p.k_per_split;
    const u32 end = job.is_part() ? smaller(begin + p.k_per_split, gemm.k()) : gemm.k();
    loop.run(begin, (end - 1) / C::kTileK * C::kTileK);
  }
  if constexpr (C::kStoresDirectly) {
    if (DirectOutput<C>(gemm, origin).write(job, loop.tile)) return;
  }
  if constexpr (C::kScalesAlongK || Totals<C>::kWidens) {
    write_tile(gemm, origin, job, loop.totals, lds);
  } else {
    write_tile(gemm, origin, job, loop.tile, lds);
  }
  save_amax(gemm);
}

// The second kernel of a launch that splits. x counts the split tiles, and y the runs in each.
template <class C, u32 InFlight>
CK_DEVICE void add_parts(const GemmParams& p) {
  constexpr u32 kRunsInRow = Job<C>::kColumns / kPartialRun;
  load_together(p.m, p.n, p.batch, p.chiplets, p.splits, p.whole_tiles, p.split_tiles, p.workspace);
  const Job<C> job(p, p.whole_tiles + block_x());
  GemmOperands<C> gemm(p, job.member);
  const TileOrigin<C> origin = enter_tile(gemm, job.tile);
  const u32 run = block_y() * kPartialThreads + thread_index();
  const u32 row = run / kRunsInRow, column = run % kRunsInRow * kPartialRun;
  const u32 row_end = smaller(origin.rows.first + C::kTileM, gemm.row_end());
  if (origin.rows.first + row >= row_end || origin.columns.first + column >= gemm.n()) return;

  const Place<C, kPartialRun> place(gemm, origin.rows.first + row, origin.columns.first + column);
  add_run<InFlight>(gemm, place, [&](u32 slice, u32 half) CK_INLINE {
    return part_sums(gemm, slice * p.split_tiles + block_x(), row, half, column);
  });
  save_amax(gemm);
}

}  // namespace ck_jit::device

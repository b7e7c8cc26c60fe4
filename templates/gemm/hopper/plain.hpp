// The main loop where the matrix instruction does everything.
#pragma once

#include "templates/gemm/hopper/factor_reader.hpp"

namespace ck_jit::device::hopper {

/// `issued(last)` does other work while products are under way: after any step, and after the last.
template <class Issued>
CK_DEVICE void multiply(Sums& sums, Ring& ring, FactorReader& /*reader*/, const Task& task,
                        Issued issued) {
  Ring previous = ring;
#pragma unroll 1
  for (u32 step = 0; step < task.steps; ++step) {
    const u32 stage = stage_over_16(ring);
    const u32 of_b = task.b_stays ? stage_over_16({ring.shared, step}) : stage;
    u64 x[C::kBlocks][kBatchDepth], y[kBatchDepth];
#pragma unroll
    for (int i = 0; i < kBatchDepth; ++i) {
      const int k = i * kInstructionK;
      y[i] = descriptor<Y>(Y::kIsB ? of_b : stage, 0, k);
#pragma unroll
      for (int block = 0; block < C::kBlocks; ++block)
        x[block][i] = descriptor<X>(X::kIsB ? of_b : stage, warp_line(task.warp / 4 * 4, block), k);
    }
    ring.await_for_products();
    C::mma(sums, x, y, step > 0, task.trim);
    await_products<1>();
    if (step > 0) previous.release();
    previous = ring;
    ring.advance();
    issued(false);
  }
  issued(true);
  await_products<0>();
  pin(sums);
  previous.release();
}

}  // namespace ck_jit::device::hopper

// The walk along k of the forms whose X operand comes from registers.
#pragma once

#include "templates/gemm/hopper/factor_reader.hpp"

namespace ck_jit::device::hopper {

/// A batch is read while the products of the one before run. Register 2 e + h of a fragment holds
/// elements 8 e + 2 (lane % 4) and the next of line half h.
using Batch = u32[C::kBlocks][kBatchDepth][4];

/// `begin(step)` runs ahead of the wait for a stage. It gives the function that fills a batch from
/// that stage's B and the batch's first k in it.
template <class Begin, class Issued>
CK_DEVICE void multiply_from_registers(Sums& sums, Ring& ring, const Task& task, Begin begin,
                                       Issued issued) {
  static_assert(C::kTileK % (2 * kBatchK) == 0);
  Batch batches[2];
  Ring previous = ring;
#pragma unroll 1
  for (u32 step = 0; step < task.steps; ++step) {
    const auto read = begin(step);
    const u32 stage = stage_over_16(ring);
    ring.await_for_products();
#pragma unroll
    for (int batch = 0; batch < C::kTileK / kBatchK; ++batch) {
      Batch& own = batches[batch % 2];
      read(own, ring.operands() + B::kOffset, batch * kBatchK);
      pin(own);
      u64 y[kBatchDepth];
#pragma unroll
      for (int i = 0; i < kBatchDepth; ++i)
        y[i] = descriptor<Y>(stage, 0, batch * kBatchK + i * 16);
      C::mma(sums, own, y, batch > 0 || step > 0, task.trim);
      await_products<1>();
      if (batch == 0 && step > 0) previous.release();
    }
    previous = ring;
    ring.advance();
  }
  issued(true);
  await_products<0>();
  pin(sums);
  previous.release();
}

}  // namespace ck_jit::device::hopper

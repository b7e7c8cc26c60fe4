// The main loop for quantised weights. B is the matrix instruction's first operand, which may come
// from registers: each thread reads its own weights from the ring and converts them to A's type.
#pragma once

#include "templates/gemm/hopper/weights.hpp"

namespace ck_jit::device::hopper {

constexpr int kBatchK = 64;  // converted while the products of the batch before run

using Fragments = u32[C::kBlocks][kBatchK / 16][4];

/// Register 2 e + h of a fragment holds elements 8 e + 2 (lane % 4) and the next of line half h.
template <bool kFractions>
CK_DEVICE void convert_batch(Fragments& fragments, u32 stage, const Factors& factors, u32 warp,
                             int first_k) {
  const u32 first_line = warp_line(warp, 0) + lane_index() / 4;
#pragma unroll
  for (int line = 0; line < kOwnLines; ++line) {
#pragma unroll
    for (int eighth = 0; eighth < kBatchK / 8; ++eighth) {
      const int k = first_k + eighth * 8, group = k / kGroupK;
      const u32 byte = k % B::kPanelK * B::kElementBits / 8;
      const u32 lines_on = k / B::kPanelK * B::kLines + warp_line(0, line / 2) + line % 2 * 8;
      const u32 vector =
          stage + swizzled<B::kLineBytes>(first_line, byte / 16 * 16) + lines_on * B::kLineBytes;
      const u32 weights =
          kNibbles ? raised_nibbles(shared_at<Words<4>>(vector)[eighth % 4], lane_index() % 4)
                   : convert_bytes(shared_at<u16>(vector + byte % 16 + lane_index() % 4 * 2));
      fragments[line / 2][eighth / 2][eighth % 2 * 2 + line % 2] =
          factors.apply<kFractions>(weights, line, group);
    }
  }
}

template <class Issued>
CK_DEVICE void multiply(Sums& sums, Ring& ring, FactorReader& reader, u32 warp, u32 steps,
                        Issued issued) {
  Fragments fragments[2];
  Ring previous = ring;
#pragma unroll 1
  for (u32 step = 0; step < steps; ++step) {
    const Factors factors(reader);
    reader.fetch(step + 1);
    const u32 stage = stage_over_16(ring);
    await(ring.full(), ring.lap);
#pragma unroll
    for (int batch = 0; batch < C::kTileK / kBatchK; ++batch) {
      Fragments& own = fragments[batch % 2];
      if (factors.has_fractions) {
        convert_batch<true>(own, ring.operands() + B::kOffset, factors, warp, batch * kBatchK);
      } else {
        convert_batch<false>(own, ring.operands() + B::kOffset, factors, warp, batch * kBatchK);
      }
      pin(own);
      begin_products();
#pragma unroll
      for (int k = 0; k < kBatchK; k += 16) {
#pragma unroll
        for (int block = 0; block < C::kBlocks; ++block) {
          C::mma(sums[block], own[block][k / 16], descriptor<Y>(stage, 0, batch * kBatchK + k),
                 batch > 0 || k > 0 || step > 0);
        }
      }
      commit_products();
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

// The main loop for quantised weights. B is the matrix instruction's first operand, which may come
// from registers: each thread reads its own weights from the ring and converts them to A's type.
#pragma once

#include "templates/gemm/hopper/from_registers.hpp"
#include "templates/gemm/hopper/weights.hpp"

namespace ck_jit::device::hopper {

/// Of each word of fp4, the byte that holds this lane's pair.
CK_DEVICE u32 own_bytes(Words<4> x) {
  const u32 selectors = 0x40 + lane_index() % 4 * 0x11;
  return __byte_perm(__byte_perm(x[0], x[1], selectors), __byte_perm(x[2], x[3], selectors),
                     0x5410);
}

template <bool kUnusual>
CK_DEVICE void convert_batch(Batch& fragments, u32 stage, const Factors& factors, u32 warp,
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
          kFp4       ? convert_nibbles(own_bytes(shared_at<Words<4>>(vector)), eighth % 4)
          : kNibbles ? convert_nibbles(shared_at<Words<4>>(vector)[eighth % 4], lane_index() % 4)
                     : convert_bytes(shared_at<u16>(vector + byte % 16 + lane_index() % 4 * 2));
      fragments[line / 2][eighth / 2][eighth % 2 * 2 + line % 2] =
          factors.apply<kUnusual>(weights, line, group);
    }
  }
}

template <class Issued>
CK_DEVICE void multiply(Sums& sums, Ring& ring, FactorReader& reader, const Task& task,
                        Issued issued) {
  const auto begin = [&](u32 step) {
    const Factors factors(reader);
    reader.fetch(step + 1);
    return [factors, warp = task.warp](Batch& fragments, u32 stage, int first_k) {
      if (factors.is_unusual) {
        convert_batch<true>(fragments, stage, factors, warp, first_k);
      } else {
        convert_batch<false>(fragments, stage, factors, warp, first_k);
      }
    };
  };
  multiply_from_registers(sums, ring, task, begin, issued);
}

}  // namespace ck_jit::device::hopper

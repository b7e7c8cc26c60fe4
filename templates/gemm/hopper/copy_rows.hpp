// Stores the staged rows of D that the copy engine cannot.
#pragma once

#include "templates/gemm/hopper/schedule.hpp"

namespace ck_jit::device::hopper {

/// A warp copies those of the kRows swizzled rows at `buffer` that lie inside D.
template <int kPitch, u32 kRows>
CK_DEVICE void copy_rows(const GemmParams& p, const Work& work, u32 lane, u32 row, u32 column,
                         u32 buffer) {
  constexpr u32 kElementBytes = kBits<C::kD.type> / 8, kColumns = kPitch / kElementBytes;
  constexpr u32 kAcross = smaller(kColumns, 32U), kDown = 32 / kAcross;
  pin(lane);  // or the addresses are worked out early, and spill
  const u32 rows = min(work.row_end - min(row, work.row_end), kRows), own = lane % kAcross;
  Global to = advance<C::kD.type>(work.operands(p).strided<C::kD.type>(p.d),
                                  (row + lane / kAcross) * p.d.ld + column + own);
#pragma unroll 2
  for (u32 line = lane / kAcross; line < rows;
       line += kDown, to += kDown * p.d.ld * kElementBytes) {
#pragma unroll
    for (u32 first = 0; first < kColumns; first += kAcross) {
      const u32 byte = (first + own) * kElementBytes;
      const u32 word = shared_at<u32>(buffer + swizzled<kPitch>(line, byte / 4 * 4));
      const Packed<C::kD.type, 1> element = {{word >> byte % 4 * 8}};
      if (column + first + own < p.n) element.store_whole(to + first * kElementBytes);
    }
  }
}

}  // namespace ck_jit::device::hopper

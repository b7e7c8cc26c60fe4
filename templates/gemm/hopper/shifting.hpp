// The main loop for a 16-bit B whose columns start at any even address. The copy engine loads each
// class of columns from the aligned address before it, and each thread shifts its own elements into
// place. So B is read once, where a repacked copy would move it three times.
//
// A warp takes its eight lines from one class, which keeps its reads off each other's banks. So in
// each block, X's line 8 c + r stands for column 8 r + c until the sums are put in order.
#pragma once

#include "templates/gemm/hopper/from_registers.hpp"

namespace ck_jit::device::hopper {

/// Where a thread finds the elements of one half of its lines.
struct ShiftedLine {
  u32 offset;  // within a stage's B, of the word that has the first element
  u32 bits;    // that come before the element in that word

  CK_DEVICE ShiftedLine(const Task& task, u32 half) {
    const u32 which = task.warp % 4 * 2 + half, shift = start_of_class(task.p, which) % 8;
    const u32 line = which * B::kBoxLines + task.warp / 4 * 8 + lane_index() / 4;
    offset = line * B::kLineBytes + (shift / 2 + lane_index() % 4) * 4;
    bits = shift % 2 * 16;
  }

  CK_DEVICE u32 read(u32 stage, int block, int k) const {
    const u32 word = stage + offset + block * C::kWarpgroups * 8 * B::kLineBytes + k * 2;
    return __funnelshift_r(shared_at<u32>(word), bits != 0 ? shared_at<u32>(word + 4) : 0, bits);
  }
};

/// What follows the end of a column is the next one, which may hold NaNs. `left` counts from the
/// thread's first element.
CK_DEVICE void erase_past_end(Batch& fragments, i32 left) {
#pragma unroll
  for (int i = 0; i < C::kBlocks * kBatchK / 4; ++i) {
    const int at = i % (kBatchK / 4), k = at / 2 * 8;
    fragments[i / (kBatchK / 4)][at / 4][at % 4] &= k + 1 < left ? ~0U : k < left ? 0xffff : 0;
  }
}

/// The warpgroup exchanges its sums through its warps' buffers, 16 of each thread's at a time.
CK_DEVICE void put_sums_in_order(Sums& sums, const Ring& ring, u32 warp) {
  constexpr u32 kFirstBarrier = 1;
  const u32 buffers = ring.shared + C::kChunksOffset + warp / 4 * 4 * C::kWarpBytes;
  const auto meet = [&] { named_sync(kFirstBarrier + warp / 4, 128); };
  // A vector has a line's sums for two runs of Y. The exclusive or spreads both ways over the
  // banks.
  const auto slot = [&](u32 column, int vector) -> Vector<Sum, 4>& {
    const u32 line = vector * 64 + (column ^ column / 8 % 2);
    return shared_at<Vector<Sum, 4>>(buffers + (line * 4 + lane_index() % 4) * 16);
  };
  if (C::kTransposes && lane_index() == 0) await_stores<0>();
#pragma unroll
  for (int first = 0; first < C::kBlocks * kBlockSums; first += 16) {
    const auto sum = [&](int vector, int half, int i) -> Sum& {
      const int at = first + vector * 8 + i / 2 * 4 + half * 2 + i % 2;
      return sums[at / kBlockSums][at % kBlockSums];
    };
    const int vectors = smaller((C::kBlocks * kBlockSums - first) / 8, 2);
    meet();
#pragma unroll
    for (int n = 0; n < vectors * 2; ++n) {
      slot(lane_index() / 4 * 8 + warp % 4 * 2 + n % 2, n / 2) = {
          sum(n / 2, n % 2, 0), sum(n / 2, n % 2, 1), sum(n / 2, n % 2, 2), sum(n / 2, n % 2, 3)};
    }
    meet();
#pragma unroll
    for (int n = 0; n < vectors * 2; ++n) {
      const Vector<Sum, 4> own = slot(warp % 4 * 16 + n % 2 * 8 + lane_index() / 4, n / 2);
#pragma unroll
      for (int i = 0; i < 4; ++i) sum(n / 2, n % 2, i) = own[i];
    }
  }
  meet();
}

template <class Issued>
CK_DEVICE void multiply(Sums& sums, Ring& ring, FactorReader& /*reader*/, const Task& task,
                        Issued issued) {
  static_assert(C::kTeams == 1 && kBlockSums % 8 == 0);
  const ShiftedLine lines[2] = {{task, 0}, {task, 1}};
  const auto begin = [&](u32 step) {
    const auto left = static_cast<i32>(task.p.k - (task.first_step + step) * C::kTileK);
    return [&lines, left](Batch& fragments, u32 stage, int first_k) {
#pragma unroll
      for (int i = 0; i < C::kBlocks * kBatchK / 4; ++i) {
        const int block = i / (kBatchK / 4), at = i % (kBatchK / 4);
        fragments[block][at / 4][at % 4] = lines[at % 2].read(stage, block, first_k + at / 2 * 8);
      }
      if (left < C::kTileK)
        erase_past_end(fragments, left - first_k - static_cast<i32>(lane_index() % 4 * 2));
    };
  };
  multiply_from_registers(sums, ring, task, begin, issued);
  put_sums_in_order(sums, ring, task.warp);
}

}  // namespace ck_jit::device::hopper

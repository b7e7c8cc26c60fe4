// The main loop of true f32, which no matrix instruction multiplies. Its sums lie as the
// instruction's would, so the rest of the kernel is the same.
#pragma once

#include "templates/gemm/hopper/factor_reader.hpp"

namespace ck_jit::device::hopper {

constexpr int kQuad = 4;  // elements of k that are read and multiplied together

/// Where a line starts in a stage whose lines, not k, are contiguous. Such boxes are not swizzled.
template <class Side>
CK_DEVICE u32 across_boxes(u32 line) {
  return line / Side::kBoxLines * Side::kBoxLines * 128 + line % Side::kBoxLines * 4;
}

/// Reads a quad of kLines neighbouring lines. Their number comes as the thread's `own` part and a
/// multiple of 8 that the compiler knows, and so adds for free.
template <class Side, int kLines>
CK_DEVICE void read_quads(float (&quads)[kLines][kQuad], u32 stage, u32 own, u32 known, u32 k) {
  const u32 panel = stage + Side::kOffset + k / Side::kPanelK * Side::kLines * 128;
  const u32 within = k % Side::kPanelK;
#pragma unroll
  for (int i = 0; i < (Side::kAlongK ? kLines : kQuad); ++i) {
    if constexpr (Side::kAlongK) {
      const auto quad =
          shared_at<Vector<float, kQuad>>(panel + swizzled<128>(own + i, within * 4) + known * 128);
#pragma unroll
      for (int j = 0; j < kQuad; ++j) quads[i][j] = quad[j];
    } else {
      const auto lines = shared_at<Vector<float, kLines>>(panel + across_boxes<Side>(own) +
                                                          (within + i) * Side::kBoxLines * 4 +
                                                          across_boxes<Side>(known));
#pragma unroll
      for (int j = 0; j < kLines; ++j) quads[j][i] = lines[j];
    }
  }
}

/// The lane whose sums this one works out, and the reverse. A wide read of shared memory takes half
/// the time if each lane shares its address with the next or the next but one. So this swaps two
/// bits, and X's lines ignore the lowest and Y's the second.
CK_DEVICE u32 partner_of(u32 lane) { return lane ^ (lane / 2 ^ lane / 4) % 2 * 6; }

// Where X's lines are contiguous, a thread reads two neighbours at once, not lines 8 apart.
constexpr bool kPairsLines = !X::kAlongK;

CK_DEVICE void multiply_quad(Sums& sums, u32 stage, u32 warp, u32 k) {
  constexpr int kRows = C::kBlocks * 2, kColumns = Y::kLines / 4;
  constexpr int kTogether = kPairsLines ? 2 : 1;
  const u32 lane = partner_of(lane_index());
  float x[kRows / kTogether][kTogether][kQuad], y[kColumns / 2][2][kQuad];
#pragma unroll
  for (int i = 0; i < kRows; i += kTogether) {
    read_quads<X>(x[i / kTogether], stage, warp_line(warp, 0) + lane / 4 * kTogether,
                  warp_line(0, i / 2) + i % 2 * 8, k);
  }
#pragma unroll
  for (int j = 0; j < kColumns / 2; ++j) read_quads<Y>(y[j], stage, lane % 4 * 2, j * 8, k);

  // Back and forth, so that each product shares a factor with the one before.
  constexpr int kInner = X::kAlongK ? kRows : kColumns;
#pragma unroll
  for (int term = 0; term < kQuad * kRows * kColumns; ++term) {
    const int at = term / (kRows * kColumns), outer = term % (kRows * kColumns) / kInner;
    const int inner = outer % 2 == 0 ? term % kInner : kInner - 1 - term % kInner;
    const int i = X::kAlongK ? inner : outer, j = X::kAlongK ? outer : inner;
    Sum& sum = sums[i / 2][j / 2 * 4 + i % 2 * 2 + j % 2];
    sum = multiply_add(x[i / kTogether][i % kTogether][at], y[j / 2][j % 2][at], sum);
  }
}

/// Gives each lane the sums that the matrix instruction would have.
CK_DEVICE void hand_back(Sums& sums) {
#pragma unroll
  for (int i = 0; i < C::kBlocks * kBlockSums / 2; ++i) {
    Sum* const own = &sums[i * 2 / kBlockSums][i * 2 % kBlockSums / 4 * 4 + i % 2];
    const Sum even = own[0], odd = own[2];
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const u32 line = h * 8 + lane_index() / 4;
      const u32 from = partner_of(kPairsLines ? line / 2 * 4 + lane_index() % 4 : lane_index());
      if (!kPairsLines) {
        own[h * 2] = __shfl_sync(~0U, own[h * 2], from);
        continue;
      }
      const Sum of_even = __shfl_sync(~0U, even, from), of_odd = __shfl_sync(~0U, odd, from);
      own[h * 2] = line % 2 == 0 ? of_even : of_odd;
    }
  }
}

template <class Issued>
CK_DEVICE void multiply(Sums& sums, Ring& ring, FactorReader& /*reader*/, const Task& task,
                        Issued issued) {
  clear(sums);
#pragma unroll 1
  for (u32 step = 0; step < task.steps; ++step, ring.advance()) {
    await(ring.full(), ring.lap);
    // Past some 512 instructions the loop falls out of the innermost instruction cache.
    constexpr u32 kFitting = 512 / (C::kBlocks * kBlockSums * kQuad);
    constexpr u32 kTurn = kQuad * (kFitting >= 8 ? 8 : kFitting >= 4 ? 4 : kFitting >= 2 ? 2 : 1);
    // The rest of the last step is zeros.
    const auto left = static_cast<i32>(task.p.k - (task.first_step + step) * C::kTileK);
    const i32 depth = smaller(left, C::kTileK);
#pragma unroll 1
    for (i32 first = 0; first < depth; first += kTurn) {
#pragma unroll
      for (u32 k = 0; k < kTurn; k += kQuad)
        multiply_quad(sums, ring.operands(), task.warp, first + k);
    }
    __syncwarp();
    ring.release();
  }
  issued(true);
  hand_back(sums);
}

}  // namespace ck_jit::device::hopper

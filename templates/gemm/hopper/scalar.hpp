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

// Where X's lines are contiguous, a thread reads two neighbours at once, not lines 8 apart.
constexpr bool kPairsLines = !X::kAlongK;

CK_DEVICE void multiply_quad(Sums& sums, u32 stage, u32 warp, u32 k) {
  constexpr int kRows = C::kBlocks * 2, kColumns = Y::kLines / 4;
  constexpr int kTogether = kPairsLines ? 2 : 1;
  float x[kRows / kTogether][kTogether][kQuad], y[kColumns / 2][2][kQuad];
#pragma unroll
  for (int i = 0; i < kRows; i += kTogether) {
    read_quads<X>(x[i / kTogether], stage, warp_line(warp, 0) + lane_index() / 4 * kTogether,
                  warp_line(0, i / 2) + i % 2 * 8, k);
  }
#pragma unroll
  for (int j = 0; j < kColumns / 2; ++j) read_quads<Y>(y[j], stage, lane_index() % 4 * 2, j * 8, k);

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

CK_DEVICE void unpair_lines(Sums& sums) {
#pragma unroll
  for (int i = 0; i < C::kBlocks * kBlockSums / 2; ++i) {
    Sum* const own = &sums[i * 2 / kBlockSums][i * 2 % kBlockSums / 4 * 4 + i % 2];
    const Sum even = own[0], odd = own[2];
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const u32 line = h * 8 + lane_index() / 4, from = line / 2 * 4 + lane_index() % 4;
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
    constexpr int kUnrolled = larger(512 / (C::kBlocks * kBlockSums * kQuad), 1);
#pragma unroll kUnrolled
    for (u32 k = 0; k < C::kTileK; k += kQuad) multiply_quad(sums, ring.operands(), task.warp, k);
    __syncwarp();
    ring.release();
  }
  issued(true);
  if (kPairsLines) unpair_lines(sums);
}

}  // namespace ck_jit::device::hopper

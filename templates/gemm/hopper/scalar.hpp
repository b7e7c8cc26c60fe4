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

/// Reads quads of kLines neighbouring lines, from `first` along k to the end of a turn of the loop.
/// All that the compiler knows of an address goes into the instruction's own offset.
template <class Side, int kLines>
class QuadReader {
 public:
  CK_DEVICE QuadReader(u32 stage, u32 line, u32 first) {
    const u32 panel = C::kTileK > Side::kPanelK ? first / Side::kPanelK : 0;
    const u32 within = first % Side::kPanelK;
#pragma unroll
    for (int i = 0; i < kLines; ++i) {
      starts_[i] = stage + panel * Side::kLines * 128 +
                   (Side::kAlongK ? swizzled<128>(line + i, within * 4)
                                  : across_boxes<Side>(line) + within * Side::kBoxLines * 4);
    }
  }

  /// Those that lie `lines` further on, a multiple of 8, and `k` into the turn.
  CK_DEVICE void read(float (&quads)[kLines][kQuad], u32 lines, u32 k) const {
#pragma unroll
    for (int i = 0; i < (Side::kAlongK ? kLines : kQuad); ++i) {
      if constexpr (Side::kAlongK) {
        const auto quad = at<kQuad>(starts_[i] ^ k * 4, lines * 128);
#pragma unroll
        for (int j = 0; j < kQuad; ++j) quads[i][j] = quad[j];
      } else {
        const auto row =
            at<kLines>(starts_[0], across_boxes<Side>(lines) + (k + i) * Side::kBoxLines * 4);
#pragma unroll
        for (int j = 0; j < kLines; ++j) quads[j][i] = row[j];
      }
    }
  }

 private:
  template <int kCount>
  static CK_DEVICE Vector<float, kCount> at(u32 start, u32 offset) {
    return *reinterpret_cast<Vector<float, kCount>*>(&shared_at<u8>(start) + Side::kOffset +
                                                     offset);
  }

  u32 starts_[kLines];
};

/// The lane whose sums this one works out, and the reverse. A wide read of shared memory takes half
/// the time if each lane shares its address with the next or the next but one. So this swaps two
/// bits, and X's lines ignore the lowest and Y's the second.
CK_DEVICE u32 partner_of(u32 lane) { return lane ^ (lane / 2 ^ lane / 4) % 2 * 6; }

// Where X's lines are contiguous, a thread reads two neighbours at once, not lines 8 apart.
constexpr bool kPairsLines = !X::kAlongK;
constexpr int kTogether = kPairsLines ? 2 : 1;

CK_DEVICE void multiply_quad(Sums& sums, const QuadReader<X, kTogether>& xs,
                             const QuadReader<Y, 2>& ys, u32 k) {
  constexpr int kRows = C::kBlocks * 2, kColumns = Y::kLines / 4;
  float x[kRows / kTogether][kTogether][kQuad], y[kColumns / 2][2][kQuad];
#pragma unroll
  for (int i = 0; i < kRows; i += kTogether)
    xs.read(x[i / kTogether], warp_line(0, i / 2) + i % 2 * 8, k);
#pragma unroll
  for (int j = 0; j < kColumns / 2; ++j) ys.read(y[j], j * 8, k);

  // Down and up, so that each product shares a factor with the one before. The other orders leave
  // the assembler more conflicts between register banks.
#pragma unroll
  for (int term = 0; term < kQuad * kRows * kColumns; ++term) {
    const int at = term / (kRows * kColumns), j = term / kRows % kColumns;
    const int i = j % 2 == 0 ? term % kRows : kRows - 1 - term % kRows;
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
  const u32 lane = partner_of(lane_index());
  const u32 x_line = warp_line(task.warp, 0) + lane / 4 * kTogether, y_line = lane % 4 * 2;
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
      const QuadReader<X, kTogether> xs(ring.operands(), x_line, first);
      const QuadReader<Y, 2> ys(ring.operands(), y_line, first);
#pragma unroll
      for (u32 k = 0; k < kTurn; k += kQuad) multiply_quad(sums, xs, ys, k);
    }
    __syncwarp();
    ring.release();
  }
  issued(true);
  hand_back(sums);
}

}  // namespace ck_jit::device::hopper

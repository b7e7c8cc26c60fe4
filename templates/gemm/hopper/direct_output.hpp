// Stores D at any alignment, edge and layout. Pieces of 16 lines of X pass through
// shared memory, so that neighbouring lanes get neighbouring elements of D.
#pragma once

#include "templates/gemm/hopper/multiply.hpp"

namespace ck_jit::device::hopper {

struct DirectOutput {
  const GemmParams& p;
  u32 buffers;  // the warp's own shared memory
  u32 warp, lane;

  CK_DEVICE void store(const Work& work, const Sums& sums) const {
    const u32 rows = min(work.row_end - min(work.row, work.row_end), C::kTileM);
    const u32 columns = min(p.n - min(work.column, p.n), kOutputColumns);
    const u32 x_lines = C::kSwapped ? columns : rows, y_lines = C::kSwapped ? rows : columns;
#pragma unroll 1
    for (int piece = 0; piece < kOutputBlocks * kBlockPieces; ++piece) {
      const u32 x = warp_line(warp, piece / kBlockPieces), y = piece % kBlockPieces * kPieceYLines;
      if (x >= x_lines || y >= y_lines) continue;
      __syncwarp();
      // A register's index must be a constant, so each piece is spilt in a branch of its own.
#pragma unroll
      for (int known = 0; known < kOutputBlocks * kBlockPieces; ++known) {
        if (known == piece)
          spill_piece(sums, known / kBlockPieces, known % kBlockPieces * kPieceYLines / 2);
      }
      __syncwarp();
      // Where this is only a last resort, one form serves every beta.
      if (!C::kGated && !C::kIsImplicit && (C::kChunkBuffers > 0 || p.beta != 0)) {
        store_piece<true>(work, x, y, x_lines - x, y_lines - y);
      } else {
        store_piece<false>(work, x, y, x_lines - x, y_lines - y);
      }
    }
  }

  static constexpr bool kLanesAlongY = C::kD.row_major != C::kSwapped;
  static constexpr int kOutputYLines = kOutputSums * 2;
  static constexpr int kPieceYLines = kOutputYLines <= 8                 ? 8
                                      : kOutputYLines <= 16 || C::kGated ? 16
                                                                         : 32;
  static constexpr int kBlockPieces = ceil_div(kOutputYLines, kPieceYLines);

  CK_DEVICE Sum& scratch(u32 half, u32 x, u32 y) const {
    // The exclusive ors spread the threads' own sums over the banks.
    const u32 index = kLanesAlongY ? x * kPieceYLines + (y ^ x % 4 * 8 % kPieceYLines)
                                   : (y * 16 + x) ^ y / 2 % 4 * 8;
    return shared_at<Sum>(buffers + (half * 16 * kPieceYLines + index) * 4);
  }

  CK_DEVICE void spill_piece(const Sums& sums, int block, int first) const {
#pragma unroll
    for (int i = 0; i < kPieceYLines / 2; ++i) {
      if (first + i >= kOutputSums) continue;
#pragma unroll
      for (int half = 0; half < int{C::kHalves}; ++half) {
        scratch(half, i / 2 % 2 * 8 + lane / 4, i / 4 * 8 + lane % 4 * 2 + i % 2) =
            sum_of(sums, half, block, first + i);
      }
    }
  }

  template <bool kReadsC>
  CK_DEVICE void store_piece(const Work& work, u32 first_x, u32 first_y, u32 x_lines,
                             u32 y_lines) const {
    constexpr u32 kRun = C::kDirectRun;  // neighbours along X that a lane takes at once
    constexpr u32 kAcross = kLanesAlongY ? kPieceYLines : 16 / kRun;
    constexpr u32 kEach = kPieceYLines / 2 / kRun;
    // Behind a plain product's staged output this is so seldom run that its compile time counts
    // more.
    constexpr bool kIsRare =
        C::kChunkBytes > 0 && !kFetches<C> && C::kN != kDynamic && C::kN % 8 == 0;
    constexpr u32 kInFlight = kIsRare ? 1
                                      : smaller(kEach, C::kSumRegisters <= 160 ? 8U
                                                       : C::kChunkBytes > 0    ? 2U
                                                                               : 4U);
    const GemmOperands<C> gemm = work.operands(p);
    const u32 across = lane % kAcross * kRun;
    if (across >= (kLanesAlongY ? y_lines : x_lines)) return;
    const u32 depth = min(kLanesAlongY ? x_lines : y_lines, kEach * 32 / kAcross);

    const auto place = [&](u32 down) {
      const u32 x = first_x + (kLanesAlongY ? down : across),
                y = first_y + (kLanesAlongY ? across : down);
      Place<C, kRun> at(gemm, work.row + (C::kSwapped ? y : x),
                        work.column + (C::kSwapped ? x : y));
      at.whole = kRun == 1;
      return at;
    };
    constexpr u32 kStep = 32 / kAcross;
    const u32 own_first = kStep == 1 ? 0 : lane / kAcross;
    __builtin_assume(own_first < kStep);
    constexpr int kUnrolled = kFetches<C> || kReadsC || C::kGated ? 1 : kEach / kInFlight;
#pragma unroll kUnrolled
    for (u32 batch = 0; batch < kEach; batch += kInFlight) {
      const u32 first = own_first + batch * kStep;
      if (first >= depth) return;
      // Lines past the edge repeat the batch's first, as a branch for each would cost far more.
      const auto down = [&](u32 i) {
        return first + i * kStep < depth ? first + i * kStep : first;
      };
      Epilogue<C, kRun, kReadsC> epilogues[kInFlight];
      Sum own[kInFlight][C::kHalves][kRun];
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) {
        if (!C::kSplitsK) epilogues[i].fetch(gemm, place(down(i)));
#pragma unroll
        for (u32 half = 0; half < C::kHalves; ++half) {
          const u32 line = first + i * kStep;
          const auto run = reinterpret_cast<const Vector<Sum, kRun>&>(
              kLanesAlongY ? scratch(half, line, across) : scratch(half, across, line));
#pragma unroll
          for (int j = 0; j < int{kRun}; ++j)
            own[i][half][j] = i == 0 || line < depth ? run[j] : own[0][half][j];
        }
      }
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) {
        if (C::kSplitsK) store_partial_sums(gemm, work.split, place(down(i)), own[i]);
        if (!C::kSplitsK) epilogues[i].finish(gemm, place(down(i)), own[i]);
      }
    }
  }
};

}  // namespace ck_jit::device::hopper

// The way to D that takes any alignment, edge and layout. Pieces of 16 lines of X pass through
// shared memory, so that neighbouring lanes get neighbouring elements of D.
#pragma once

#include "templates/hopper/multiply.hpp"

namespace ck_jit::device::hopper {

class DirectOutput {
 public:
  CK_DEVICE DirectOutput(const GemmParams& params, u32 buffers, u32 warp)
      : p_(params), buffers_(buffers), warp_(warp) {}

  /// Ahead of the main loop, starts loading the operands of a tile that is a single batch.
  CK_DEVICE void prepare(const Work& work, u32 lane) {
    if constexpr (kHoldsOperands) {
      const Piece piece(p_, work, warp_line(warp_, 0), 0, lane);
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) held_[i] = {};
      if (piece.is_empty() || piece.first >= piece.depth) return;
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) held_[i].fetch(piece.product, piece.place(0, i));
    }
  }

  CK_DEVICE void store(const Work& work, u32 lane, const Sums& sums) const {
#pragma unroll 1
    for (u32 index = 0; index < kPieces; ++index) {
      const Piece piece(p_, work, warp_line(warp_, index / kBlockPieces),
                        index % kBlockPieces * kPieceYLines, lane);
      if (piece.x_lines == 0 || piece.y_lines == 0) continue;
      __syncwarp();
      // Registers are named by constants, so every piece has its own branch for this much.
#pragma unroll
      for (int known = 0; known < kPieces; ++known) {
        if (known == index)
          spill_piece(sums, lane, known / kBlockPieces, known % kBlockPieces * kPieceYLines / 2);
      }
      __syncwarp();
      if (piece.is_empty()) continue;
      if (!kGated && p_.beta != 0) {
        store_piece<true>(piece, work.split);
      } else {
        store_piece<false>(piece, work.split);
      }
    }
  }

 private:
  static constexpr bool kLanesAlongY = kD.row_major != kSwapped;
  static constexpr int kOutputYLines = kOutputSums * 2;
  static constexpr int kPieceYLines = kOutputYLines <= 8              ? 8
                                      : kOutputYLines <= 16 || kGated ? 16
                                                                      : 32;
  static constexpr int kBlockPieces = ceil_div(kOutputYLines, kPieceYLines);
  static constexpr int kPieces = kOutputBlocks * kBlockPieces;

  // Lanes lie across a piece, and each has kEach elements down it, kStep lines apart.
  static constexpr u32 kAcross = kLanesAlongY ? kPieceYLines : 16, kStep = 32 / kAcross;
  static constexpr u32 kEach = kPieceYLines / 2;
  static constexpr u32 kInFlight = smaller(kEach, kSumRegisters > 160 ? 4U : 8U);
  static constexpr bool kHoldsOperands =
      kFetches && !kSplitsK && kChunkBytes == 0 && kPieces == 1 && kEach == kInFlight;

  /// A lane's share of the piece at (x, y) of the tile.
  struct Piece {
    Product product;
    u32 row, column;       // of D
    u32 x_lines, y_lines;  // from there to the end of the tile or of D
    u32 across, first, depth;

    CK_DEVICE Piece(const GemmParams& p, const Work& work, u32 x, u32 y, u32 lane)
        : product(work.product(p)),
          row(work.row + (kSwapped ? y : x)),
          column(work.column + (kSwapped ? x : y)),
          across(lane % kAcross),
          first(kStep == 1 ? 0 : lane / kAcross) {
      __builtin_assume(first < kStep);
      const u32 row_end = min(work.row_end, work.row + kTileM);
      const u32 column_end = min(p.n, work.column + kOutputColumns);
      const u32 rows = row_end - min(row, row_end), columns = column_end - min(column, column_end);
      x_lines = kSwapped ? columns : rows, y_lines = kSwapped ? rows : columns;
      depth = min(kLanesAlongY ? x_lines : y_lines, kEach * kStep);
    }

    CK_DEVICE bool is_empty() const { return across >= (kLanesAlongY ? y_lines : x_lines); }
    CK_DEVICE u32 line(u32 element) const { return first + element * kStep; }

    /// Lines past the edge repeat the batch's first, as a branch for each would cost far more.
    CK_DEVICE Place<1> place(u32 batch, u32 i) const {
      const u32 down = line(batch + i) < depth ? line(batch + i) : line(batch);
      Place<1> at(product, row + (kD.row_major ? down : across),
                  column + (kD.row_major ? across : down));
      at.whole = true;
      return at;
    }
  };

  CK_DEVICE Sum& scratch(u32 half, u32 x, u32 y) const {
    // The exclusive ors spread the threads' own sums over the banks.
    const u32 index = kLanesAlongY ? x * kPieceYLines + (y ^ x % 4 * 8 % kPieceYLines)
                                   : (y * 16 + x) ^ y / 2 % 4 * 8;
    return shared_at<Sum>(buffers_ + (half * 16 * kPieceYLines + index) * 4);
  }

  CK_DEVICE void spill_piece(const Sums& sums, u32 lane, int block, int first) const {
#pragma unroll
    for (int i = 0; i < kPieceYLines / 2; ++i) {
      if (first + i >= kOutputSums) continue;
#pragma unroll
      for (int half = 0; half < kHalves; ++half) {
        scratch(half, i / 2 % 2 * 8 + lane / 4, i / 4 * 8 + lane % 4 * 2 + i % 2) =
            sum_of(sums, half, block, first + i);
      }
    }
  }

  template <bool kReadsC>
  CK_DEVICE void store_piece(const Piece& piece, u32 split) const {
#pragma unroll(kFetches || kReadsC || kGated ? 1 : kEach / kInFlight)
    for (u32 batch = 0; batch < kEach; batch += kInFlight) {
      if (piece.line(batch) >= piece.depth) return;
      Epilogue<1, kReadsC> epilogues[kInFlight];
      Sum own[kInFlight][kHalves][1];
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) {
        if constexpr (kHoldsOperands && !kReadsC) {
          epilogues[i] = held_[i];
        } else if (!kSplitsK) {
          epilogues[i].fetch(piece.product, piece.place(batch, i));
        }
#pragma unroll
        for (u32 half = 0; half < kHalves; ++half) {
          const u32 line = piece.line(batch + i);
          const Sum sum =
              kLanesAlongY ? scratch(half, line, piece.across) : scratch(half, piece.across, line);
          own[i][half][0] = i == 0 || line < piece.depth ? sum : own[0][half][0];
        }
      }
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) {
        if (kSplitsK) store_partial_sums(piece.product, split, piece.place(batch, i), own[i]);
        if (!kSplitsK) epilogues[i].finish(piece.product, piece.place(batch, i), own[i]);
      }
    }
  }

  const GemmParams& p_;
  u32 buffers_;  // the warp's own shared memory
  u32 warp_;     // within its team
  Epilogue<1, false> held_[kInFlight];
};

}  // namespace ck_jit::device::hopper

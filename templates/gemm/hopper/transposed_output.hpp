// Stores a swapped tile to a row-major D of 16 bits. A warp has only 32 bytes of each row, so a
// warpgroup puts together chunks of 32 rows of a cache line. Each warp hands 8 of those rows to the
// copy engine. The last chunks may wait in registers for the next tile's first steps.
#pragma once

#include "templates/gemm/hopper/copy_rows.hpp"
#include "templates/gemm/hopper/multiply.hpp"

namespace ck_jit::device::hopper {

class TransposedOutput {
 public:
  /// `buffers` are the warp's own, and those of its warpgroup lie side by side.
  CK_DEVICE TransposedOutput(const Arguments& arguments, u32 buffers, u32 consumer)
      : arguments_(arguments),
        buffers_(buffers - consumer % 4 * C::kWarpBytes),
        consumer_(consumer) {}

  /// It takes all tiles of a launch, or none.
  CK_DEVICE bool takes() const {
    return arguments_.gemm.beta == 0 && (kCopies || arguments_.d_is_mapped != 0);
  }

  /// Ahead of the main loop, loads what the epilogue reads. All of that holds for whole columns.
  CK_DEVICE void prepare(const Work& work, u32 lane) {
    const GemmOperands<C> gemm = work.operands(arguments_.gemm);
#pragma unroll
    for (int i = 0; i < kOutputBlocks * 2; ++i) {
      const u32 column = work.column + lines_of(consumer_ % kTeamWarps, lane, i / 2, i % 2 * 2).x;
      Place<C, 1> place(gemm, 0, min(column, gemm.n() - 1));
      place.whole = true;
      columns_[i / 2][i % 2].fetch(gemm, place);
    }
  }

  CK_DEVICE void store(const Work& work, u32 lane, const Sums& sums) {
    work_ = work;
    work_.row_end = min(work.row_end, work.row + C::kTileM);
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      if (!is_inside(chunk)) break;
      if (chunk >= kAtOnce) {
        evaluate(sums, chunk, deferred_[larger(chunk - kAtOnce, 0)]);
        continue;
      }
      Chunk pairs;
      evaluate(sums, chunk, pairs);
      stage(lane, pairs);
      send(lane, chunk);
    }
    next_deferred_ = kAtOnce;
  }

  CK_DEVICE void send_next(u32 lane) {
    if (!has_deferred()) return;
#pragma unroll
    for (int i = 0; i < C::kDeferredChunks; ++i) {
      if (kAtOnce + i == next_deferred_) stage(lane, deferred_[i]);
    }
    send(lane, next_deferred_++);
  }

  CK_DEVICE void send_all(u32 lane) {
#pragma unroll 1
    while (has_deferred()) send_next(lane);
    // This shows the compiler that the registers are free.
#pragma unroll
    for (int i = 0; i < C::kDeferredChunks * 8; ++i) deferred_[i / 8][i / 4 % 2][i % 4] = 0;
  }

 private:
  // They go across the blocks first, so those past the tile's last row come last.
  static constexpr int kChunkRows = 32, kChunks = kOutputBlocks * ceil_div(C::kTileM, kChunkRows);
  static constexpr int kAtOnce = kChunks - C::kDeferredChunks;
  static constexpr u32 kFirstBarrier = 4;
  // Where the copy engine can usually store D, the warps' own copy is not worth compiling.
  static constexpr bool kCopies = C::kN == kDynamic || C::kN % 8 != 0;

  using Chunk = u32[kChunkRows / 16][4];

  static CK_DEVICE int first_line(int chunk) { return chunk / kOutputBlocks * kChunkRows; }
  CK_DEVICE bool is_inside(int chunk) const {
    return work_.row + first_line(chunk) < work_.row_end;
  }
  CK_DEVICE bool has_deferred() const {
    return C::kDeferredChunks > 0 && next_deferred_ < kChunks && is_inside(next_deferred_);
  }

  // Two neighbouring sums lie in one column.
  CK_DEVICE void evaluate(const Sums& sums, int chunk, Chunk& pairs) const {
    const GemmOperands<C> gemm = work_.operands(arguments_.gemm);
    const int block = chunk % kOutputBlocks;
#pragma unroll
    for (int pair = 0; pair < kChunkRows / 4; ++pair) {
      const int first = first_line(chunk) / 2 + pair * 2;
      C::Real results[2][1] = {};
#pragma unroll
      for (int i = 0; i < (first < kBlockSums ? 2 : 0); ++i) {
        const Sum own[C::kHalves][1] = {{sums[block][first + i]}};
        columns_[block][pair % 2].evaluate(gemm, Place<C, 1>(gemm, 0, 0), own, results[i]);
      }
      const C::Real both[2] = {results[0][0], results[1][0]};
      pairs[pair / 4][pair % 4] = Packed<C::kD.type, 2>::of(both).words[0];
    }
  }

  CK_DEVICE u32 buffer() const { return buffers_ + next_buffer_ * kChunkRows * 128; }

  CK_DEVICE void stage(u32 lane, const Chunk& pairs) const {
    const u32 byte = consumer_ % 4 * 32 + lane / 8 % 2 * 16;
    const u32 line = buffer() + swizzled<128>(lane / 16 * 8 + lane % 8, byte);
#pragma unroll
    for (int i = 0; i < kChunkRows / 16; ++i)
      store_blocks_transposed(line + i * 16 * 128, pairs[i]);
  }

  // One barrier shows both that this buffer is full and that the next is free.
  CK_DEVICE void send(u32 lane, int chunk) {
    publish_to_copy_engine();
    if (lane == 0) await_stores<larger(C::kChunkBuffers - 2, 0)>();
    __syncwarp();
    named_sync(kFirstBarrier + consumer_ / 4, 128);
    const u32 row = work_.row + first_line(chunk) + consumer_ % 4 * 8;
    const u32 column =
        work_.column + warp_line(consumer_ % kTeamWarps / 4 * 4, chunk % kOutputBlocks);
    const u32 from = buffer() + consumer_ % 4 * 8 * 128;
    if (kCopies && arguments_.d_is_mapped == 0) {
      copy_rows<128, 8>(arguments_.gemm, work_, lane, row, column, from);
    } else if (lane == 0) {
      if (row < work_.row_end)
        store_box(arguments_.d, {column, row, work_.member, work_.outer_member}, from);
      commit_stores();  // even none, as the wait above counts on one group for each buffer
    }
    __syncwarp();
    next_buffer_ = next_buffer_ + 1 == C::kChunkBuffers ? 0 : next_buffer_ + 1;
  }

  const Arguments& arguments_;
  u32 buffers_;   // the warpgroup's
  u32 consumer_;  // the warp, among those of all teams
  u32 next_buffer_ = 0;
  Epilogue<C, 1, false> columns_[kOutputBlocks][2];
  Work work_ = {};  // whose chunks are stored
  Chunk deferred_[larger(C::kDeferredChunks, 1)] = {};
  int next_deferred_ = kChunks;
};

}  // namespace ck_jit::device::hopper

// From a warp's sums to D.
#pragma once

#include "templates/gemm/hopper/direct_output.hpp"
#include "templates/gemm/hopper/small_output.hpp"
#include "templates/gemm/hopper/staged_output.hpp"
#include "templates/gemm/hopper/transposed_output.hpp"

namespace ck_jit::device::hopper {

class Output {
 public:
  CK_DEVICE Output(const Arguments& arguments, u32 buffers, u32 consumer)
      : arguments_(arguments),
        staged_(arguments, buffers, consumer % kTeamWarps),
        transposed_(arguments, buffers, consumer),
        small_(arguments.gemm, consumer % kTeamWarps),
        buffers_(buffers),
        warp_(consumer % kTeamWarps) {}

  /// Called ahead of the tile's main loop.
  CK_DEVICE void prepare(const Work& work) {
    if (C::kSplitsK) return;
    pin(lane_);
    if constexpr (C::kIsSmall) return small_.prepare(work, lane_);
    if constexpr (C::kChunkBytes > 0) {
      if (staged_.prepare(work, lane_)) return;
    }
    if constexpr (C::kTransposes) return transposed_.prepare(work, lane_);
    if (!C::kScatters) prefetch(work);
  }

  CK_DEVICE void store(const Work& work, Sums& sums, bool is_last) {
    // Pinned, or the compiler works out every address ahead of the main loop and spills them.
    pin(lane_);
    if constexpr (C::kIsSmall) return small_.store(work, lane_, sums);
    if constexpr (C::kSplitsK && !C::kSwapped) return store_partial(work, sums);
    if constexpr (C::kChunkBytes > 0) {
      if (staged_.takes(work)) return staged_.store(work, lane_, sums, is_last);
      await_buffers();
    }
    if constexpr (C::kTransposes) {
      if (transposed_.takes()) return transposed_.store(work, lane_, sums);
    }
    DirectOutput{arguments_.gemm, buffers_, warp_, lane_}.store(work, sums);
  }

  /// Goes on with the previous tile's stores, between two steps of the main loop.
  CK_DEVICE void send_next() {
    if constexpr (C::kTransposes) return transposed_.send_next(lane_);
    staged_.send_next(lane_);
  }

  /// Sends the rest of them. It comes before the next store().
  CK_DEVICE void flush() {
    if constexpr (C::kTransposes) return transposed_.send_all(lane_);
    staged_.send_all(lane_);
  }

  /// Shared memory must outlive the stores that read it.
  CK_DEVICE void finish() {
    if (C::kTransposes) flush();
    await_buffers();
  }

 private:
  /// Waits until the copy engine has read all of this warp's buffers.
  CK_DEVICE void await_buffers() const {
    if (C::kChunkBuffers > 0 && lane_ == 0) await_stores<0>();
    __syncwarp();
  }

  /// A slice's sums go to the workspace as they lie: four lanes fill a sector, and rows are padded.
  CK_DEVICE void store_partial(const Work& work, const Sums& sums) const {
    const GemmOperands<C> gemm = work.operands(arguments_.gemm);
#pragma unroll
    for (int i = 0; i < C::kBlocks * kOutputSums; i += 2) {
      const int block = i / kOutputSums, sum = i % kOutputSums;
      const Lines lines = lines_of(warp_, lane_, block, sum);
      const u32 row = work.row + lines.x, column = work.column + lines.y;
      if (lines.x >= C::kTileM || row >= work.row_end || column >= gemm.n()) continue;
      Sum own[C::kHalves][2];
#pragma unroll
      for (int j = 0; j < int{C::kHalves} * 2; ++j)
        own[j / 2][j % 2] = sum_of(sums, j / 2, block, sum + j % 2);
      store_partial_sums(gemm, work.split, Place<C, 2>(gemm, row, column), own);
    }
  }

  CK_DEVICE u32 thread() const { return warp_ * 32 + lane_; }

  /// Prefetches what the epilogue will read, while the tile is multiplied.
  CK_DEVICE void prefetch(const Work& work) const {
    const GemmParams& p = arguments_.gemm;
    const GemmOperands<C> gemm = work.operands(p);
    if (!C::kGated && C::kC.row_major && p.beta != 0) {
      prefetch_rows<C::kC.type, C::kTileM>(work, gemm.strided<C::kC.type>(p.c), p.c.ld);
    }
    if (kLateAScale<C>) {
      prefetch_line<true>(gemm.a_scale(channel_inside<A>(p, work, thread() % C::kTileM), 0));
    }
    if (kLateBScale<C>) {
      prefetch_line<true>(gemm.b_scale(channel_inside<B>(p, work, thread() * 2 % C::kTileN), 0));
    }
    for_each_index<0, C::kOperandCount>([&](auto index) {
      using Operand = EpilogueOperands<C, 1, decltype(index)::value>;
      constexpr bool kMatrix = Operand::kIndexing == Indexing::matrix;
      if (Operand::kIndexing == Indexing::by_column ||
          (kMatrix && Operand::kRowMajor && !Operand::kOutput)) {
        prefetch_rows<Operand::kType, kMatrix ? C::kTileM : 1>(
            work, Operand::base(gemm), kMatrix ? p.operands[index.value].matrix.ld : 0);
      }
    });
  }

  template <Type T, u32 kRows>
  CK_DEVICE void prefetch_rows(const Work& work, Global matrix, i64 ld) const {
    constexpr u32 kLineElements = (kRows == 1 ? 32 : 128) * 8 / kBits<T>;  // L1 fills by sectors
    constexpr u32 kLines = ceil_div(kOutputColumns, kLineElements);
#pragma unroll 1
    for (u32 i = thread(); i < kRows * kLines; i += kTeamWarps * 32) {
      const u32 row = work.row + i / kLines, column = work.column + i % kLines * kLineElements;
      if (row >= work.row_end || column >= arguments_.gemm.n) continue;
      prefetch_line<kRows == 1>(advance<T>(matrix, row * ld + column));
    }
  }

  const Arguments& arguments_;
  StagedOutput staged_;
  TransposedOutput transposed_;
  SmallOutput small_;
  u32 buffers_;  // this warp's own
  u32 warp_;     // within its team
  u32 lane_ = lane_index();
};

}  // namespace ck_jit::device::hopper

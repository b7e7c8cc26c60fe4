// Stores a row-major D fast. A warp evaluates its sums where they lie, and hands chunks of 16 rows
// to the copy engine, which stores them while the warp multiplies its next tile. What that cannot
// store, the warp copies itself.
#pragma once

#include "templates/gemm/hopper/broadcasts.hpp"
#include "templates/gemm/hopper/copy_rows.hpp"

namespace ck_jit::device::hopper {

constexpr int kChunkPitch = larger(C::kChunkBytes, 32);
constexpr int kChunkColumns = kChunkPitch * 8 / kBits<C::kD.type>;
constexpr int kBlockChunks = larger<int>(kOutputColumns / kChunkColumns, 1);
constexpr int kChunks = C::kBlocks * kBlockChunks;

// Read as the sums lie, a matrix would come 16 bytes of a row at a time. So the epilogue's first
// 16-bit matrix, or else C, is read in whole rows and goes through the chunk's buffer.
CK_DEVICE constexpr bool has_rows_like_d(MatrixKind kind) {
  return kBits<C::kD.type> == 16 && kind.row_major &&
         (kind.type == Type::f16 || kind.type == Type::bf16);
}

template <int I = 0>
CK_DEVICE constexpr int first_row_operand() {
  if constexpr (I == C::kOperandCount) {
    return -1;
  } else {
    constexpr OperandKind kKind = C::kOperands[I];
    const bool reads_rows = kKind.indexing == Indexing::matrix && !kKind.output;
    return reads_rows && has_rows_like_d(kKind.matrix) ? I : first_row_operand<I + 1>();
  }
}

template <int I = 0>
CK_DEVICE constexpr int matrix_operands() {
  if constexpr (I == C::kOperandCount) {
    return 0;
  } else {
    return (C::kOperands[I].indexing == Indexing::matrix ? 1 : 0) + matrix_operands<I + 1>();
  }
}

constexpr int kRowOperand = first_row_operand();
constexpr bool kHasOtherMatrices = matrix_operands() > (kRowOperand >= 0 ? 1 : 0);
// Where the copy engine can usually store all of D, the warps' own copy is left out, as it is slow
// to compile. But without its branches the widest tiles spill.
constexpr bool kCopiesChunks = C::kGroups > 0 || C::kN == kDynamic ||
                               C::kN* kBits<C::kD.type> % 128 != 0 || C::kSumRegisters > 160;
constexpr bool kRowsOfC = !kFetches<C> && !C::kIsImplicit && has_rows_like_d(C::kC);

template <int I>
CK_DEVICE u32& word_of(EpilogueOperands<C, 2, I>& operands) {
  if constexpr (I == kRowOperand) {
    return operands.run.words[0];
  } else {
    return word_of(operands.rest);
  }
}

class StagedOutput {
 public:
  CK_DEVICE StagedOutput(const Arguments& arguments, u32 buffers, u32 warp)
      : arguments_(arguments), buffers_(buffers), warp_(warp) {}

  /// Nothing clips a matrix that is read as the sums lie, and other operands only by whole vectors.
  CK_DEVICE bool takes(const Work& work) const {
    const GemmParams& p = arguments_.gemm;
    const bool rows_inside = work.row + warp_line(warp_, C::kBlocks - 1) + 16 <= work.row_end;
    const bool columns_inside = work.column + kOutputColumns <= p.n;
    const bool clips = !kHasOtherMatrices && (p.beta == 0 || kRowsOfC);
    const bool reads_nothing = !kFetches<C> && p.beta == 0;
    const bool is_aligned =
        (kCopiesChunks ? arguments_.takes_vectors : arguments_.d_is_mapped) != 0;
    return C::kChunkBytes > 0 && is_aligned && (!kFetches<C> || p.beta == 0) &&
           (rows_inside || clips) &&
           (columns_inside || reads_nothing || (clips && ends_on_vector()));
  }

  /// Ahead of the main loop, starts loading the broadcasts and as many rows as there are
  /// registers to spare. True if that leaves nothing to load.
  CK_DEVICE bool prepare(const Work& work, u32 lane) {
#pragma unroll
    for (int i = 0; i < kHeld * kChunkVectors; ++i)
      rows_[i / kChunkVectors][i % kChunkVectors] = {};
    broadcasts_ = {};
    if (!(kFetches<C> || (kRowsOfC && arguments_.gemm.beta != 0)) || !takes(work)) return false;
    if (kFetches<C>) broadcasts_.load(work.operands(arguments_.gemm), work, warp_, lane);
#pragma unroll
    for (int chunk = 0; chunk < kHeld; ++chunk) load_rows(work, lane, chunk, chunk);
    return !kHasOtherMatrices && (kHeld == kChunks || (kFetches<C> && kRowOperand < 0));
  }

  /// A block's last tile has no later one to hide its stores behind.
  CK_DEVICE void store(const Work& work, u32 lane, Sums& sums, bool is_last) {
    if constexpr (!kFetches<C> && !C::kGated && !C::kIsImplicit) {
      if (arguments_.gemm.beta != 0) return store_chunks_with_c(work, lane, sums);
    }
    if constexpr (!C::kDefersStores) return store_chunks(work, lane, sums);
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      evaluate_chunk<false, false>(work, lane, sums, chunk, chunk, 0);
      if (!is_last) continue;
      const u32 buffer = take_buffer(lane);
      stage_deferred(lane, chunk, buffer);
      send(work, lane, chunk, buffer);
    }
    deferred_work_ = work;
    next_deferred_ = is_last ? kChunks : 0;
  }

  CK_DEVICE void send_next(u32 lane) {
    if (!C::kDefersStores || next_deferred_ == kChunks) return;
    const u32 buffer = take_buffer(lane);
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      if (chunk == next_deferred_) stage_deferred(lane, chunk, buffer);
    }
    send(deferred_work_, lane, next_deferred_++, buffer);
  }

  CK_DEVICE void send_all(u32 lane) {
#pragma unroll 1
    while (C::kDefersStores && next_deferred_ < kChunks) send_next(lane);
    // This shows the compiler that the registers are free.
#pragma unroll
    for (int i = 0; i < kChunks * kChunkVectors * 4; ++i)
      deferred_[i / 4 / kChunkVectors][i / 4 % kChunkVectors][i % 4] = 0;
  }

 private:
  static constexpr int kChunkVectors = kChunkPitch / 32;  // of each lane
  static constexpr int kRegisters =
      C::kWarpgroups == 3 && kCopiesChunks ? 96 : 192;  // for sums and rows
  // Most products have no C, and should not give up many registers for it.
  static constexpr int kSpareRegisters = smaller(kRowOperand >= 0                              ? 64
                                                 : kRowsOfC && !C::kGated && !C::kDefersStores ? 32
                                                                                               : 0,
                                                 larger(kRegisters - C::kSumRegisters, 0));
  static constexpr int kHeld = smaller(kSpareRegisters / (4 * kChunkVectors), kChunks);
  static constexpr int kSlots = larger(kHeld, 1);

  CK_DEVICE u32 first_row(const Work& work, int chunk) const {
    return work.row + warp_line(warp_, chunk / kBlockChunks);
  }
  static CK_DEVICE u32 first_column(const Work& work, int chunk) {
    return work.column + chunk % kBlockChunks * kChunkColumns;
  }
  static CK_DEVICE u32 row_of_vector(u32 lane, int i) {
    return (i * 32 + lane) / (kChunkPitch / 16);
  }
  static CK_DEVICE u32 byte_of_vector(u32 lane) { return lane % (kChunkPitch / 16) * 16; }

  /// The lane's address for load_blocks() or store_blocks() of the chunk's `i`th 16 columns.
  static CK_DEVICE u32 blocks_line(u32 buffer, u32 lane, int i) {
    return buffer + swizzled<kChunkPitch>(lane % 16, (i * 2 + lane / 16) * 16);
  }

  CK_DEVICE u32 take_buffer(u32 lane) {
    const u32 buffer = buffers_ + next_buffer_ * 16 * kChunkPitch;
    next_buffer_ = next_buffer_ + 1 == C::kChunkBuffers ? 0 : next_buffer_ + 1;
    if (lane == 0) await_stores<larger(C::kChunkBuffers - 1, 0)>();
    __syncwarp();
    return buffer;
  }

  CK_DEVICE void stage_deferred(u32 lane, int chunk, u32 buffer) const {
#pragma unroll
    for (int i = 0; i < kChunkVectors; ++i)
      store_blocks(blocks_line(buffer, lane, i), deferred_[chunk][i]);
  }

  CK_DEVICE bool ends_on_vector() const {
    return !kCopiesChunks || arguments_.gemm.n % (128 / kBits<C::kD.type>) == 0;
  }

  // The copy engine clips to D's edges in units of 16 bytes, and knows nothing of a group's.
  CK_DEVICE void send(const Work& work, u32 lane, int chunk, u32 buffer) const {
    const u32 row = first_row(work, chunk), column = first_column(work, chunk);
    const bool by_engine =
        !kCopiesChunks ||
        (arguments_.d_is_mapped != 0 && (C::kGroups == 0 || row + 16 <= work.row_end) &&
         (column + kChunkColumns <= arguments_.gemm.n || ends_on_vector()));
    publish_to_copy_engine();
    __syncwarp();
    if (!by_engine) copy_rows<kChunkPitch, 16>(arguments_.gemm, work, lane, row, column, buffer);
    if (lane == 0) {
      if (by_engine) store_box(arguments_.d, {column, row, work.member, work.outer_member}, buffer);
      commit_stores();  // even none, as take_buffer() counts on one group for each buffer
    }
    if (C::kDefersStores) __syncwarp();
  }

  CK_DEVICE void load_rows(const Work& work, u32 lane, int chunk, int slot) {
    const GemmParams& p = arguments_.gemm;
    const MatrixRef& ref = kRowOperand >= 0 ? p.operands[larger(kRowOperand, 0)].matrix : p.c;
    const Global matrix = work.operands(p).strided<Type::f16>(ref);
    const u32 column = min(first_column(work, chunk) + byte_of_vector(lane) / 2, p.n - 8);
#pragma unroll
    for (int i = 0; i < kChunkVectors; ++i) {
      const u32 row = min(first_row(work, chunk) + row_of_vector(lane, i), p.m - 1);
      rows_[slot][i] = load_once(advance<Type::f16>(matrix, row * ref.ld + column));
    }
  }

  CK_DEVICE void stage_rows(u32 lane, int slot, u32 buffer) const {
#pragma unroll
    for (int i = 0; i < kChunkVectors; ++i) {
      shared_at<uint4>(buffer + swizzled<kChunkPitch>(row_of_vector(lane, i),
                                                      byte_of_vector(lane))) = rows_[slot][i];
    }
  }

  CK_DEVICE void store_chunks(const Work& work, u32 lane, const Sums& sums) {
    constexpr bool kTakesRows = kRowOperand >= 0;
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      if (warp_line(warp_, chunk / kBlockChunks) >= C::kTileM) continue;
      if (kTakesRows && kHeld == 0) load_rows(work, lane, chunk, 0);
      const u32 buffer = take_buffer(lane);
      if (kTakesRows) {
        stage_rows(lane, chunk % kSlots, buffer);
        if (kHeld > 0 && chunk + kHeld < kChunks)
          load_rows(work, lane, chunk + kHeld, chunk % kSlots);
        __syncwarp();
      }
      evaluate_chunk<false, kTakesRows>(work, lane, sums, chunk, chunk, buffer);
      send(work, lane, chunk, buffer);
    }
  }

  // Few launches have a C, so this loop is not unrolled, which would take a third of the time to
  // compile. Each turn takes the first sums and rows, and moves the others up.
  CK_DEVICE void store_chunks_with_c(const Work& work, u32 lane, Sums& sums) {
    if (warp_line(warp_, 0) >= C::kTileM) return;
    if (kRowsOfC && kHeld == 0) load_rows(work, lane, 0, 0);
#pragma unroll 1
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      const u32 buffer = take_buffer(lane);
      if (kRowsOfC) {
        stage_rows(lane, 0, buffer);
#pragma unroll
        for (int i = kChunkVectors; i < kSlots * kChunkVectors; ++i)
          rows_[i / kChunkVectors - 1][i % kChunkVectors] =
              rows_[i / kChunkVectors][i % kChunkVectors];
        if (chunk + kSlots < kChunks) load_rows(work, lane, chunk + kSlots, kSlots - 1);
        __syncwarp();
      }
      evaluate_chunk<true, kRowsOfC>(work, lane, sums, 0, chunk, buffer);
      send(work, lane, chunk, buffer);
#pragma unroll
      for (int to = 0; to < (kChunks - 1) * kChunkColumns / 2; ++to) {
        const int from = to + kChunkColumns / 2;
        sums[to / kBlockSums][to % kBlockSums] = sums[from / kBlockSums][from % kBlockSums];
      }
    }
  }

  // A thread has runs of two elements. Run 2 j + h lies in its row half h, at column 8 j. The sums
  // are those in the place of chunk `held`, which is a constant.
  template <bool kReadsC, bool kTakesRows>
  CK_DEVICE void evaluate_chunk(const Work& work, u32 lane, const Sums& sums, int held, int chunk,
                                u32 buffer) {
    constexpr int kRuns = kChunkColumns / 4;
    // Left out where they would do nothing, the loads and broadcasts spare the compiler much time.
    constexpr bool kLoads = kFetches<C> || (kReadsC && !kTakesRows);
    constexpr int kInFlight = kLoads ? smaller(kRuns, C::kSumRegisters > 160 ? 8 : 16) : 1;
    constexpr int kRunBytes = kBits<C::kD.type> / 4;
    const GemmOperands<C> gemm = work.operands(arguments_.gemm);
    const auto place = [&](int run) {
      Place<C, 2> at(gemm, first_row(work, chunk) + run % 2 * 8 + lane / 4,
                     first_column(work, chunk) + run / 2 * 8 + lane % 4 * 2);
      at.whole = true;
      return at;
    };
    Epilogue<C, 2, kReadsC> epilogues[kInFlight];
    u32 blocks[4];
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      if (kLoads && run % kInFlight == 0) {
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) epilogues[i].fetch(gemm, place(run + i));
      }
      Epilogue<C, 2, kReadsC>& epilogue = epilogues[run % kInFlight];
      if constexpr (kFetches<C>) {
        broadcasts_.fill(epilogue, held / kBlockChunks, run % 2,
                         held % kBlockChunks * kChunkColumns + run / 2 * 8, lane);
      }
      if constexpr (kTakesRows) {
        // What fetch() would have loaded in its place is now unused, and the compiler drops it.
        if (run % 4 == 0) load_blocks(blocks_line(buffer, lane, run / 4), blocks);
        if constexpr (kReadsC) epilogue.c.words[0] = blocks[run % 4];
        if constexpr (!kReadsC) word_of(epilogue.operands) = blocks[run % 4];
      }

      Sum own[C::kHalves][2];
#pragma unroll
      for (int i = 0; i < int{C::kHalves} * 2; ++i) {
        own[i / 2][i % 2] = sum_of(sums, i / 2, held / kBlockChunks,
                                   (held % kBlockChunks * kRuns + run) * 2 + i % 2);
      }
      const Packed<C::kD.type, 2> values = epilogue.evaluate(gemm, place(run), own);

      if constexpr (C::kDefersStores && !kReadsC) {
        deferred_[held][run / 4][run % 4] = values.words[0];
      } else if constexpr (kRunBytes == 4) {
        blocks[run % 4] = values.words[0];
        if (run % 4 == 3) store_blocks(blocks_line(buffer, lane, run / 4), blocks);
      } else {
        const u32 to = buffer + swizzled<kChunkPitch>(run % 2 * 8 + lane / 4,
                                                      (run / 2 * 4 + lane % 4) * kRunBytes);
        if constexpr (kRunBytes == 2) shared_at<u16>(to) = values.words[0];
        if constexpr (kRunBytes > 2)
          shared_at<Words<Packed<C::kD.type, 2>::kWords>>(to) = values.words;
      }
    }
  }

  const Arguments& arguments_;
  u32 buffers_;  // this warp's own
  u32 warp_;     // within its team
  u32 next_buffer_ = 0;
  Broadcasts broadcasts_;
  uint4 rows_[kSlots][kChunkVectors];
  u32 deferred_[kChunks][kChunkVectors][4] = {};
  Work deferred_work_ = {};
  int next_deferred_ = kChunks;
};

}  // namespace ck_jit::device::hopper

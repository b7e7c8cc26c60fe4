// Stores a tile so small that latency sets its time. Each thread works out its
// addresses and loads its operands ahead of the main loop, and stores its sums from where they lie.
#pragma once

#include "templates/gemm/hopper/multiply.hpp"

namespace ck_jit::device::hopper {

class SmallOutput {
 public:
  CK_DEVICE SmallOutput(const GemmParams& params, u32 warp) : p_(params), warp_(warp) {}

  /// Awaits the previous grid, once the addresses in D are known.
  CK_DEVICE void prepare(const Work& work, u32 lane) {
    const GemmOperands<C> gemm = work.operands(p_);
#pragma unroll
    for (int i = 0; i < kElements; ++i) {
      const Place<C, 1> at = place(gemm, work, lane, i);
      const bool inside = at.row < min(work.row_end, work.row + C::kTileM) &&
                          at.column < min(p_.n, work.column + kOutputColumns);
      const i64 index =
          C::kD.row_major ? at.row * p_.d.ld + at.column : at.column * p_.d.ld + at.row;
      addresses_[i] = inside ? advance<C::kD.type>(gemm.strided<C::kD.type>(p_.d), index) : nullptr;
      pin(addresses_[i]);
      epilogues_[i] = {};
    }
    await_previous_grid();
    if (!kFetches<C> && p_.beta == 0) return;
#pragma unroll
    for (int i = 0; i < kElements; ++i) {
      // Clamped: behind a branch, each element would work out the operands' addresses again.
      Place<C, 1> at = place(gemm, work, lane, i);
      at.row = min(at.row, work.row_end - 1), at.column = min(at.column, p_.n - 1);
      epilogues_[i].fetch(gemm, at);
    }
  }

  CK_DEVICE void store(const Work& work, u32 lane, const Sums& sums) const {
    const GemmOperands<C> gemm = work.operands(p_);
    Packed<C::kD.type, 1> values[kElements];
#pragma unroll
    for (int i = 0; i < kElements; ++i) {
      Sum own[C::kHalves][1];
#pragma unroll
      for (int half = 0; half < int{C::kHalves}; ++half)
        own[half][0] = sum_of(sums, half, i / kOutputSums, i % kOutputSums);
      values[i] = epilogues_[i].evaluate(gemm, place(gemm, work, lane, i), own);
      pin(values[i].words.elements);  // or else each is evaluated behind its own branch
    }
#pragma unroll
    for (int i = 0; i < kElements; ++i) {
      if (addresses_[i] != nullptr) values[i].store_whole(addresses_[i]);
    }
  }

 private:
  static constexpr int kElements = C::kIsSmall ? kOutputBlocks * kOutputSums : 1;

  CK_DEVICE Place<C, 1> place(const GemmOperands<C>& gemm, const Work& work, u32 lane,
                              int i) const {
    const Lines lines = lines_of(warp_, lane, i / kOutputSums, i % kOutputSums);
    Place<C, 1> at(gemm, work.row + (C::kSwapped ? lines.y : lines.x),
                   work.column + (C::kSwapped ? lines.x : lines.y));
    at.whole = true;
    return at;
  }

  const GemmParams& p_;
  u32 warp_;                     // within its team
  Global addresses_[kElements];  // null: outside D
  Epilogue<C, 1> epilogues_[kElements];
};

}  // namespace ck_jit::device::hopper

// Blocks that the last wave would leave idle take the end of k off the others' tiles.
//
// All owners still walk k together, and the helpers stay within its last stretch, so L2 serves both
// as it serves whole tiles. A helper comes before its owner in the grid, and waits for nothing.
#pragma once

#include "templates/gemm/hopper/multiply.hpp"

namespace ck_jit::device::hopper {

/// One warp's sums of a tile's tail, in the workspace.
class Tail {
  static constexpr u32 kVectors = C::kBlocks * kBlockSums / 4;
  // The workspace may hold anything but this, which the owner wipes.
  static constexpr u64 kWritten = 0xfff9d3a1c47e5b26;

 public:
  CK_DEVICE Tail(const Arguments& arguments, const Work& work, u32 warp)
      : flag_(reinterpret_cast<Global>(arguments.tails.address) +
              (((work.tail - 1) * kPatchBlocks + cluster_rank()) * kTeamWarps + warp) *
                  (kTailFlagBytes + sizeof(Sums) * 32)) {
    // Or the compiler works out the addresses ahead of the main loop, and spills them.
    pin(lane_);
  }

  CK_DEVICE void hand_over(const Sums& sums) const {
#pragma unroll
    for (u32 n = 0; n < kVectors; ++n) {
      const Sum* const own = &sums[n * 4 / kBlockSums][n * 4 % kBlockSums];
      store(vector(n), Vector<Sum, 4>{own[0], own[1], own[2], own[3]});
    }
    fence_device();
    __syncwarp();
    if (lane_index() == 0) atomic_store(flag_, kWritten);
  }

  CK_DEVICE void add_to(Sums& sums) const {
    while (load_acquiring(flag_) != kWritten) {
    }
    __syncwarp();
    if (lane_index() == 0) atomic_store(flag_, u64{0});
#pragma unroll
    for (u32 n = 0; n < kVectors; ++n) {
      if (n % 8 == 0) limit_lookahead();
      const auto theirs = bit_cast<Vector<Sum, 4>>(load_once(vector(n)));
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[n * 4 / kBlockSums][n * 4 % kBlockSums + i] += theirs[i];
    }
  }

 private:
  CK_DEVICE Global vector(u32 n) const { return flag_ + kTailFlagBytes + lane_ * 16 + n * 32 * 16; }

  Global flag_;
  u32 lane_ = lane_index();
};

}  // namespace ck_jit::device::hopper

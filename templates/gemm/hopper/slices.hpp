// Split-K within a cluster, whose blocks can write each other's shared memory.
#pragma once

#include "templates/gemm/hopper/multiply.hpp"

namespace ck_jit::device::hopper {

/// Adds the sums of the cluster's slices of k in a fixed order. Each warp's lines are finished in
/// one of the blocks; in the others it sends its sums there, and this returns false.
CK_DEVICE bool gather_slices(Sums& sums, const Ring& ring, u32 warp) {
  constexpr u32 kVectors = C::kBlocks * kBlockSums / 4;
  const u32 owner = warp % C::kClusterK;
  const auto slot = [&](u32 sender, u32 vector) {
    const u32 set = warp / C::kClusterK * (C::kClusterK - 1) + sender;
    return ring.shared + C::kSumsOffset + ((set * kVectors + vector) * 32 + lane_index()) * 16;
  };
  const auto sum = [&](u32 vector, u32 i) -> Sum& {
    return sums[vector * 4 / kBlockSums][vector * 4 % kBlockSums + i];
  };
  if (owner != rank_k()) {
    const u32 rank = owner * kPatchBlocks + cluster_rank() % kPatchBlocks;
    const u32 to = in_block(rank, slot(rank_k() - (rank_k() > owner ? 1 : 0), 0));
#pragma unroll
    for (u32 vector = 0; vector < kVectors; ++vector) {
      const auto word = [&](u32 i) { return bit_cast<u32>(sum(vector, i)); };
      send_words(to + vector * 512, {word(0), word(1), word(2), word(3)},
                 in_block(rank, ring.sums_arrived()));
    }
    return false;
  }
  await(ring.sums_arrived(), 0);
#pragma unroll
  for (u32 sender = 0; sender + 1 < C::kClusterK; ++sender) {
#pragma unroll
    for (u32 vector = 0; vector < kVectors; ++vector) {
      const auto sent = shared_at<Vector<Sum, 4>>(slot(sender, vector));
#pragma unroll
      for (int i = 0; i < 4; ++i) sum(vector, i) += sent[i];
    }
  }
  return true;
}

/// The bytes that gather_slices() sends to this block.
CK_DEVICE u32 gathered_bytes() {
  const u32 owned_warps = (kTeamWarps + C::kClusterK - 1 - rank_k()) / C::kClusterK;
  return owned_warps * (C::kClusterK - 1) * sizeof(Sums) * 32;
}

}  // namespace ck_jit::device::hopper

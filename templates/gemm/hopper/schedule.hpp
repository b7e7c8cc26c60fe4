// Which tiles a block computes, and the ring of stages that they pass through.
#pragma once

#include "templates/gemm/hopper/primitives.hpp"

namespace ck_jit::device::hopper {

constexpr u32 kPatchBlocks = C::kClusterM * C::kClusterN;
constexpr u32 kClusterBlocks = kPatchBlocks * C::kClusterK;
constexpr u32 kPatchRows = C::kTileM * C::kClusterM;
constexpr u32 kOutputColumns = C::kTileN / C::kHalves;

CK_DEVICE u32 cluster_rank() { return blockIdx.x % kClusterBlocks; }
CK_DEVICE u32 rank_m() { return cluster_rank() % C::kClusterM; }
CK_DEVICE u32 rank_n() { return cluster_rank() / C::kClusterM % C::kClusterN; }
CK_DEVICE u32 rank_k() { return cluster_rank() / kPatchBlocks; }

/// Whether this block takes the tails of the last wave's patches, and so not their heads.
CK_DEVICE bool helps(const Arguments& arguments) {
  return blockIdx.x / kClusterBlocks < arguments.tails.helpers;
}

CK_DEVICE bool b_stays(const Arguments& arguments) {
  return C::kMayKeepB && arguments.b_stays != 0;
}

CK_DEVICE u32 tile_rows(const Arguments& arguments) {
  return C::kTrims ? arguments.rows : C::kTileM;
}

struct Work {
  u32 member, outer_member, group, split;
  u32 row, column;  // of D, where the tile starts
  u32 row_end;      // m, or the end of the group or of a trimmed tile
  u32 tail;         // counts the patches that have one, from 1

  // These are worked out where they are needed: the largest tiles have no register to hold them.
  CK_DEVICE bool is_shared() const { return C::kHasTails && tail != 0; }
  CK_DEVICE u32 first_step(const Arguments& a) const {
    if (is_shared() && helps(a)) return a.steps - a.tails.steps;
    return (split * C::kClusterK + rank_k()) * (C::kDepthVaries ? steps(a) : a.steps);
  }
  CK_DEVICE u32 steps(const Arguments& a) const {
    if (C::kDepthVaries) return ceil_div(operands(a.gemm).k(), C::kTileK * C::kClusterK);
    return !is_shared() ? a.steps : helps(a) ? a.tails.steps : a.steps - a.tails.steps;
  }

  CK_DEVICE GemmOperands<C> operands(const GemmParams& p) const {
    GemmOperands<C> gemm(p, 0);
    gemm.member = outer_member * p.batch + member;
    gemm.inner = member, gemm.outer = outer_member, gemm.group = group;
    // Other calls go to the generic kernel.
    gemm.by_pointers = false, gemm.multiplies = true;
    return gemm;
  }
};

/// Deals the patches to the clusters in turn. Whole warps call it.
class Schedule {
 public:
  /// Of this cluster's patches, takes the one at `first` and then every `every`th.
  CK_DEVICE Schedule(const Arguments& arguments, u32 first, u32 every)
      : arguments_(arguments),
        patch_(blockIdx.x / kClusterBlocks + first * (gridDim.x / kClusterBlocks)),
        stride_(every * (gridDim.x / kClusterBlocks)) {}

  CK_DEVICE bool next(Work& work) {
    work = {};
    u32 patch = patch_;
    if (C::kHasTails && patch >= arguments_.tails.first_patch) patch = take_from_last_wave(work);
    const bool found = C::kGroups > 0 ? find_in_groups(work) : find_in_batch(work, patch);
    patch_ += work.is_shared() && helps(arguments_) ? arguments_.tails.helpers : stride_;
    return found;
  }

 private:
  CK_DEVICE u32 take_from_last_wave(Work& work) const {
    const u32 first = arguments_.tails.first_patch, count = arguments_.patches - first;
    // For a cluster that neither helps nor owns, this wraps around.
    const u32 index = min(patch_ - first - (helps(arguments_) ? 0 : stride_ - count), count);
    work.tail = index + 1;
    return first + index;
  }

  CK_DEVICE bool find_in_batch(Work& work, u32 patch) const {
    if (patch >= arguments_.patches) return false;
    const u32 each = arguments_.patches_m * arguments_.patches_n;
    if (patch >= each) {
      u32 rest = patch / each;
      patch %= each;
      if (C::kSplitsK) {
        work.split = rest % arguments_.gemm.splits;
        rest /= arguments_.gemm.splits;
      }
      work.member = rest % arguments_.gemm.batch;
      work.outer_member = rest / arguments_.gemm.batch;
    }
    place(work, patch, arguments_.patches_m);
    work.row_end = arguments_.gemm.m;
    if (C::kTrims) work.row_end = min(work.row_end, work.row + arguments_.rows);
    return true;
  }

  // Each lane looks at one of 32 groups, and a prefix sum finds the one that holds the patch.
  CK_DEVICE bool find_in_groups(Work& work) {
    const auto offset = [&](u32 group) {
      return group_boundary(arguments_.gemm, min(group, C::kGroups));
    };
    const u32 splits = C::kSplitsK ? arguments_.gemm.splits : 1;
    await_previous_grid();
    for (; group_ + 1 <= C::kGroups; group_ += 32) {
      const u32 begin = offset(group_ + lane_index());
      const u32 end = max(offset(group_ + lane_index() + 1), begin);
      const u32 patches_m = (end - begin + kPatchRows - 1) / kPatchRows;
      u32 through = patches_m * arguments_.patches_n * splits;
#pragma unroll
      for (u32 distance = 1; distance < 32; distance *= 2) {
        const u32 earlier = __shfl_up_sync(~0U, through, distance);
        if (lane_index() >= distance) through += earlier;
      }
      const u32 lane = __popc(__ballot_sync(~0U, through <= patch_));
      if (lane < 32) {
        const u32 height = __shfl_sync(~0U, patches_m, lane);
        const u32 before = __shfl_sync(~0U, through, lane) - height * arguments_.patches_n * splits;
        place(work, (patch_ - before) / splits, height);
        work.split = (patch_ - before) % splits;
        work.group = group_ + lane;
        work.row += __shfl_sync(~0U, begin, lane);
        work.row_end = __shfl_sync(~0U, end, lane);
        return true;
      }
      patch_ -= __shfl_sync(~0U, through, 31);
    }
    return false;
  }

  // Every other band runs backwards, and so starts on the columns of B that are still in L2.
  CK_DEVICE void place(Work& work, u32 patch, u32 patches_m) const {
    const u32 band_patches = arguments_.band * arguments_.patches_n;
    const u32 band = patch < band_patches ? 0 : patch / band_patches;
    const u32 within = patch - band * band_patches;
    const u32 height = min(arguments_.band, patches_m - band * arguments_.band);
    const u32 across = within / height;
    const u32 patch_m = band * arguments_.band + within - across * height;
    const u32 patch_n = band % 2 == 0 ? across : arguments_.patches_n - 1 - across;
    work.row = arguments_.first_row + (patch_m * C::kClusterM + rank_m()) * tile_rows(arguments_);
    work.column = arguments_.first_column + (patch_n * C::kClusterN + rank_n()) * kOutputColumns;
  }

  const Arguments& arguments_;
  u32 patch_;  // counted from the start of group_
  u32 stride_;
  u32 group_ = 0;
};

/// A place in the ring. The producer fills a stage once it is empty; consumers empty it once full.
struct Ring {
  u32 shared;  // the start of the block's shared memory
  u32 stage = 0;
  u32 lap = 0;  // its parity

  CK_DEVICE u32 operands() const { return shared + stage * C::kStageBytes; }
  CK_DEVICE u32 scales() const { return shared + C::kScalesOffset + stage * C::kStageScaleBytes; }
  CK_DEVICE u32 full() const { return shared + C::kBarriersOffset + stage * 8; }
  CK_DEVICE u32 empty() const { return full() + C::kStages * 8; }
  /// Counts the bytes of the sums that the cluster's other slices of k send here.
  CK_DEVICE u32 sums_arrived() const { return shared + C::kBarriersOffset + C::kStages * 16; }

  CK_DEVICE void advance() {
    if (++stage == C::kStages) stage = 0, lap ^= 1;
  }
  CK_DEVICE void skip(u32 steps) {
    lap ^= (stage + steps) / C::kStages % 2;
    stage = (stage + steps) % C::kStages;
  }

  /// The matrix instruction reads as the copy engine writes, so it needs a fence after threads'
  /// copies.
  CK_DEVICE void await_for_products() const {
    await(full(), lap);
    if (C::kGathersRows) publish_to_copy_engine();
  }

  /// Tells every block that multicasts into this stage that the calling warp is done with it.
  CK_DEVICE void release() const {
    if (lane_index() >= kPatchBlocks) return;
    if (kPatchBlocks == 1) return arrive(empty());
    arrive_remotely(in_block(rank_k() * kPatchBlocks + lane_index(), empty()));
  }
};

// Every warp calls each once, before it uses a barrier of the ring.

CK_DEVICE void announce_barriers() {
  if (kClusterBlocks > 1) cluster_arrive();
}
CK_DEVICE void await_barriers() {
  if (kClusterBlocks > 1) return cluster_wait();
  named_sync(0, C::kThreads);
}

// Every eighth column of a misaligned B has the same alignment, and so is of one class.
constexpr u32 kClasses = 8;

/// The elements from the start of B's map to that of a class's first column.
CK_DEVICE u32 start_of_class(const GemmParams& p, u32 which) {
  return static_cast<u32>(p.b.address % 16 / 2 + which * p.b.ld);
}

/// The blocks of a cluster that need the same tile of an operand. Each loads a share for all.
template <class Side>
struct Sharers {
  static constexpr u32 kCount = Side::kIsB ? C::kClusterM : C::kClusterN;

  static CK_DEVICE u32 own() { return Side::kIsB ? rank_m() : rank_n(); }
  static CK_DEVICE u16 ranks() {
    constexpr u32 kApart = Side::kIsB ? 1 : C::kClusterM;
    constexpr u32 kPattern = ((1U << kApart * kCount) - 1) / ((1U << kApart) - 1);
    return kPattern << (cluster_rank() - own() * kApart);
  }
};

/// The row of A or column of B that lies in line `line` of the operand's tile.
template <class Side>
CK_DEVICE u32 channel_of(const GemmParams& p, const Work& work, u32 line) {
  if (!Side::kIsB) return work.row + line;
  if (C::kInterleaves) return 2 * (work.column + line % kOutputColumns) + line / kOutputColumns;
  return work.column + (C::kGated ? line / kOutputColumns * p.n + line % kOutputColumns : line);
}

/// The same, where a line past the edge must still name something that exists.
template <class Side>
CK_DEVICE u32 channel_inside(const GemmParams& p, const Work& work, u32 line) {
  return min(channel_of<Side>(p, work, line), (Side::kIsB ? p.n * C::kHalves : p.m) - 1);
}

}  // namespace ck_jit::device::hopper

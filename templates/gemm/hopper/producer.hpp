// The producer: one warp that keeps the ring full. The copy engine pads the edges with zeros.
#pragma once

#include "templates/gemm/hopper/schedule.hpp"

namespace ck_jit::device::hopper {

/// Loads one operand's tiles. A stage holds panels along k, each of one or more boxes of lines.
/// Blocks that need the same tile each load some of its boxes, for all of them.
template <class Side>
class TileLoader {
 public:
  CK_DEVICE TileLoader(const Arguments& arguments, const Work& work)
      : map_(Side::kIsB ? arguments.b : arguments.a) {
    const Loading& loading = arguments.loading[Side::kIsB ? 1 : 0];
    member_ = Side::kIsB && C::kGroups > 0 ? work.group : work.member & loading.member_mask;
    outer_member_ = work.outer_member & loading.outer_member_mask;
#pragma unroll
    for (u32 i = 0; i < kOwnBoxes; ++i)
      channels_[i] = channel_of<Side>(arguments.gemm, work, first_line(i));
    // What is read only once should not push the other operand out of L2.
    policy_ = loading.is_streamed != 0 ? kEvictFirst : kEvictNormally;
  }

  CK_DEVICE void load(const Ring& ring, u32 step) const {
#pragma unroll
    for (u32 panel = 0; panel < C::kTileK / Side::kPanelK; ++panel) {
      const u32 k = (step * C::kTileK + panel * Side::kPanelK) / (Side::kElementBits == 4 ? 2 : 1);
#pragma unroll
      for (u32 i = 0; i < kOwnBoxes; ++i) {
        if (kBoxes % kSharers != 0 && first_line(i) >= Side::kLines) continue;
        const u32 to = ring.operands() + Side::kOffset +
                       (panel * Side::kLines + first_line(i)) * Side::kLineBytes;
        const Coordinates at = {Side::kAlongK ? k : channels_[i], Side::kAlongK ? channels_[i] : k,
                                member_, outer_member_};
        if (kSharers == 1) load_box(to, map_, at, ring.full(), policy_);
        if (kSharers > 1) multicast_box(to, map_, at, ring.full(), policy_, sharers());
      }
    }
  }

 private:
  static constexpr u32 kSharers = Side::kIsB ? C::kClusterM : C::kClusterN;
  static constexpr u32 kBoxes = Side::kLines / Side::kBoxLines;
  static constexpr u32 kOwnBoxes = (kBoxes + kSharers - 1) / kSharers;

  static CK_DEVICE u32 share() { return Side::kIsB ? rank_m() : rank_n(); }
  static CK_DEVICE u32 first_line(u32 box) { return (box * kSharers + share()) * Side::kBoxLines; }
  static CK_DEVICE u16 sharers() {
    constexpr u32 kApart = Side::kIsB ? 1 : C::kClusterM;
    constexpr u32 kPattern = ((1U << kApart * kSharers) - 1) / ((1U << kApart) - 1);
    return kPattern << (cluster_rank() - share() * kApart);
  }

  const TensorMap& map_;
  u32 channels_[kOwnBoxes];
  u32 member_, outer_member_;
  u64 policy_;
};

/// Loads the f32 factors that vary along k: for each panel, one a line or one for the whole tile.
template <class Side>
CK_DEVICE void load_scales(const GemmParams& p, const Work& work, const Ring& ring, u32 step) {
#pragma unroll
  for (int panel = 0; panel < C::kTileK / Side::kPanelK; ++panel) {
    const u32 k = min(step * C::kTileK + panel * Side::kPanelK, p.k - 1);
#pragma unroll
    for (u32 first = 0; first < u32{Side::kScales}; first += 32) {
      const u32 line = first + lane_index();
      if (line >= u32{Side::kScales}) continue;
      load_word(ring.scales() + Side::kScaleOffset + (panel * Side::kScales + line) * 4,
                work.operands(p).scale_at<Side::kIsB>((Side::kIsB ? p.b_scale : p.a_scale).address,
                                                      channel_inside<Side>(p, work, line), k));
    }
  }
}

/// False if the block had no tile.
CK_DEVICE bool produce(const Arguments& arguments, Ring ring) {
  Schedule schedule(arguments, 0, 1);
  Work work;
  const bool has_work = schedule.next(work);
  await_barriers();

  for (bool working = has_work; working; working = schedule.next(work)) {
    const TileLoader<A> a(arguments, work);
    const TileLoader<B> b(arguments, work);
    const u32 end = work.first_step + arguments.steps;
    // The wait comes last, so that the work above overlaps the previous grid.
    await_previous_grid();
    admit_next_grid();
#pragma unroll 1
    for (u32 step = work.first_step; step < end; ++step, ring.advance()) {
      await(ring.empty(), ring.lap ^ 1);
      if (elect_one()) {
        arrive_expecting(ring.full(), C::kStageBytes);
        b.load(ring, step);
        a.load(ring, step);
      }
      if (C::kStageScaleBytes > 0) {
        load_scales<A>(arguments.gemm, work, ring, step);
        load_scales<B>(arguments.gemm, work, ring, step);
        arrive_after_words(ring.full());
      }
    }
  }

  // The block must outlive the last arrivals from the other blocks' consumers.
  if (kPatchBlocks > 1) {
    for (int i = 0; i < C::kStages; ++i, ring.advance()) await(ring.empty(), ring.lap ^ 1);
  }
  return has_work;
}

}  // namespace ck_jit::device::hopper

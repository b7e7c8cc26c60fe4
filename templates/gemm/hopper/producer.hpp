// The producer, which keeps the ring full: one warp, or up to four if they gather rows. The copy
// engine pads k with zeros.
#pragma once

#include "templates/gemm/hopper/row_gatherer.hpp"
#include "templates/gemm/hopper/scale_loader.hpp"

namespace ck_jit::device::hopper {

/// Loads one operand's tiles. A stage holds panels along k, each of one or more boxes of lines.
/// Blocks that need the same tile each load some of its boxes, for all of them.
///
/// The copy engine is slower to pad a line than to load it. So lines past the edge are left as they
/// are: they reach only sums that are never stored.
template <class Side>
class TileLoader {
 public:
  CK_DEVICE TileLoader(const Arguments& arguments, const Work& work)
      : box_lines_(!Side::kIsB && Side::kAlongK ? tile_rows(arguments) / kBoxes : Side::kBoxLines) {
    const Loading& loading = arguments.loading[Side::kIsB ? 1 : 0];
    member_ = Side::kIsB && C::kGroups > 0 ? work.group : work.member & loading.member_mask;
    outer_member_ = work.outer_member & loading.outer_member_mask;
    // What is read only once should not push the other operand out of L2.
    policy_ = loading.is_streamed != 0 ? kEvictFirst : kEvictNormally;
#pragma unroll
    for (u32 box = 0; box < kBoxes; ++box)
      bytes += lines_of(arguments.gemm, work, box) * kLineBytes;
#pragma unroll
    for (u32 i = 0; i < kOwnBoxes; ++i) boxes_[i] = find_box(arguments, work, own_box(i));
  }

  CK_DEVICE void load(const Ring& ring, u32 step) const {
    for_each_box(step, [&](const TensorMap& map, Coordinates at, u32 offset) {
      const u32 to = ring.operands() + offset;
      if (kSharers == 1) load_box(to, map, at, ring.full(), policy_);
      if (kSharers > 1) multicast_box(to, map, at, ring.full(), policy_, Sharers<Side>::ranks());
    });
  }

  CK_DEVICE void prefetch(u32 step) const {
    for_each_box(step, [](const TensorMap& map, Coordinates at, u32) { prefetch_box(map, at); });
  }

  u32 bytes = 0;  // that arrive for each stage, from all the sharers

 private:
  static constexpr u32 kSharers = Sharers<Side>::kCount;
  static constexpr u32 kBoxes = Side::kLines / Side::kBoxLines;
  static constexpr u32 kOwnBoxes = (kBoxes + kSharers - 1) / kSharers;
  static constexpr u32 kPanels = C::kTileK / Side::kPanelK, kLineBytes = kPanels * Side::kLineBytes;
  static constexpr bool kHalvesAreMembers = Side::kIsB && C::kInterleaves;  // of B's map

  struct Box {
    const TensorMap* map;  // null: nothing to load
    u32 channel, first_k;
  };

  /// Visits this block's share of a step, with each box's offset in a stage.
  template <class Visit>
  CK_DEVICE void for_each_box(u32 step, Visit visit) const {
#pragma unroll
    for (u32 panel = 0; panel < kPanels; ++panel) {
      const u32 k = (step * C::kTileK + panel * Side::kPanelK) / (Side::kElementBits == 4 ? 2 : 1);
#pragma unroll
      for (u32 i = 0; i < kOwnBoxes; ++i) {
        const auto [map, channel, first_k] = boxes_[i];
        if (map == nullptr) continue;
        const u32 half = own_box(i) * Side::kBoxLines / kOutputColumns;
        const Coordinates at = {Side::kAlongK ? first_k + k : channel, Side::kAlongK ? channel : k,
                                member_, kHalvesAreMembers ? half : outer_member_};
        visit(*map, at,
              Side::kOffset + (panel * Side::kLines + own_box(i) * box_lines_) * Side::kLineBytes);
      }
    }
  }

  CK_DEVICE u32 lines_of(const GemmParams& p, const Work& work, u32 box) const {
    const u32 line = Side::kShifts ? 0 : box * box_lines_;
    const u32 first = Side::kIsB ? work.column + line % kOutputColumns : work.row + line;
    const u32 left =
        (max(Side::kIsB ? p.n : work.row_end, first) - first) / (Side::kShifts ? kClasses : 1);
    return Side::kHasEdgeBox || left == 0 ? min(left, box_lines_) : box_lines_;
  }

  CK_DEVICE Box find_box(const Arguments& arguments, const Work& work, u32 box) const {
    const GemmParams& p = arguments.gemm;
    const u32 lines = kBoxes % kSharers == 0 || box < kBoxes ? lines_of(p, work, box) : 0;
    const TensorMap* map = lines == 0           ? nullptr
                           : lines < box_lines_ ? &arguments.edges[Side::kIsB ? 1 : 0]
                           : Side::kIsB         ? &arguments.b
                                                : &arguments.a;
    const u32 origin = Side::kIsB ? arguments.first_column : arguments.first_row;
    if (Side::kShifts)
      return {map, (work.column - origin) / kClasses, start_of_class(p, box) / 8 * 8};
    const u32 channel = channel_of<Side>(p, work, box * box_lines_);
    return {map, channel / (kHalvesAreMembers ? 2 : 1) - origin, 0};
  }

  static CK_DEVICE u32 own_box(u32 i) { return i * kSharers + Sharers<Side>::own(); }

  u32 box_lines_;
  Box boxes_[kOwnBoxes];
  u32 member_, outer_member_;
  u64 policy_;
};

constexpr bool kThreadsCopy = C::kStageScaleBytes > 0 || C::kGathersRows;
/// That fill a stage.
constexpr u32 kArrivals = 1 + (kThreadsCopy ? 32 * C::kProducerWarps : 0);

CK_DEVICE void prefetch_operand_maps(const Arguments& arguments) {
  if (!C::kGathersRows) prefetch_map(arguments.a);
  prefetch_map(arguments.b);
  if (arguments.loading[0].has_edge != 0) prefetch_map(arguments.edges[0]);
  if (arguments.loading[1].has_edge != 0) prefetch_map(arguments.edges[1]);
}

/// Fills the empty ring with B alone, and gives the first step that this leaves.
CK_DEVICE u32 load_while_a_is_repacked(const Arguments& arguments, const TileLoader<B>& b,
                                       Ring ring, u32 step, u32 end) {
  if (!B::kShifts || arguments.b_is_ready == 0) return step;
#pragma unroll 1
  for (; step < end && ring.lap == 0; ++step, ring.advance()) {
    if (!elect_one()) continue;
    expect_bytes(ring.full(), b.bytes);
    b.load(ring, step);
  }
  return step;
}

/// The prefetched steps lie apart, so that memory still has work while L2 serves them.
CK_DEVICE void prefetch_ahead_of_wait(DependentLaunch dependent, const TileLoader<B>& b, u32 step) {
#pragma unroll 1
  for (u32 i = 0; i < dependent.prefetches; ++i, step += dependent.apart) {
    if (elect_one()) b.prefetch(step);
  }
}

/// False if the block had no tile.
CK_DEVICE bool produce(const Arguments& arguments, Ring ring, u32 warp) {
  Schedule schedule(arguments, 0, 1);
  Work work;
  // One block sets the time. Held up by the slowest, the next grid would find multiprocessors
  // empty, and pile up on them.
  u32 until_admitting = blockIdx.x == gridDim.x / 2 ? arguments.dependent.admits_after : 0;
  bool has_work = false;
  for (;; has_work = true) {
    const bool found = schedule.next(work);
    if (!has_work) await_barriers();
    if (!found) break;
    const TileLoader<A> a(arguments, work);
    const TileLoader<B> b(arguments, work);
    const RowGatherer rows(arguments, work, warp);
    const ScaleLoader<A> a_scales(arguments.gemm, work);
    const ScaleLoader<B> b_scales(arguments.gemm, work);
    const u32 first = work.first_step(arguments), end = first + work.steps(arguments);
    const bool keeps_b = has_work && b_stays(arguments);
    const u32 early = has_work ? first : load_while_a_is_repacked(arguments, b, ring, first, end);
    if (!has_work) prefetch_ahead_of_wait(arguments.dependent, b, first);
    // The wait comes last, so that the work above overlaps the previous grid.
    await_previous_grid();
#pragma unroll 1
    for (u32 step = first; step < end; ++step, ring.advance()) {
      const bool loads_b = !keeps_b && (!B::kShifts || step >= early);
      if (until_admitting-- == 0) admit_next_grid();
      await(ring.empty(), ring.lap ^ 1);
      if ((C::kProducerWarps == 1 || warp == 0) && elect_one()) {
        arrive_expecting(ring.full(), (C::kGathersRows ? 0 : a.bytes) + (loads_b ? b.bytes : 0));
        if (loads_b) b.load(ring, step);
        if (!C::kGathersRows) a.load(ring, step);
      }
      if (C::kGathersRows) rows.load(ring, step);
      a_scales.load(ring, step);
      b_scales.load(ring, step);
      if (kThreadsCopy) arrive_after_words(ring.full());
    }
  }
  admit_next_grid();  // if it had fewer steps than others

  // The block must outlive the last arrivals from the other blocks' consumers.
  if (kPatchBlocks > 1) {
    for (int i = 0; i < C::kStages; ++i, ring.advance()) await(ring.empty(), ring.lap ^ 1);
  }
  return has_work;
}

}  // namespace ck_jit::device::hopper

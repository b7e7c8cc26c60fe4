// Loads an operand's tiles by the copy engine: patches in its im2col mode, and others as boxes of
// channels, lines, taps or images, and groups.
#pragma once

#include "templates/conv/operands.hpp"
#include "templates/gemm/hopper/schedule.hpp"

namespace ck_jit::device::hopper {

using L = C::Layer;

// Where the registers allow it, two crews of the producers take steps in turn. Each then has two
// steps' time for its loads.
constexpr u32 kCrews = L::kShiftsRows && (L::kBoxesA || L::kTransposesA) ? 2 : 1;
constexpr u32 kCrewWarps = C::kProducerWarps / kCrews;

/// Where an operand's tile starts. Images that are members of their own count through all pixels.
template <class Side>
CK_DEVICE u32 first_line(const conv::Params& p, const Work& work) {
  if (!Side::kIsB) return work.row;
  return work.column + (L::kByImage ? work.outer_member * p.image_pitch.value : 0);
}

template <class Side>
class BoxLoader {
  static constexpr u32 kSharers = Sharers<Side>::kCount, kBoxes = Side::kLines / Side::kBoxLines;
  static constexpr u32 kOwnBoxes = (kBoxes + kSharers - 1) / kSharers;
  static constexpr bool kSumsPixels = L::kPass == conv::Pass::weight_grad;
  // Of a channel that the copy engine fills with zeros.
  static constexpr u32 kNoChannel = 1 << 30;

 public:
  static constexpr u32 kBytes = Side::kLines * 128;

  CK_DEVICE BoxLoader(const Arguments& arguments, const Work& work, u32 /*warp*/)
      : map_(Side::kIsB ? arguments.b : arguments.a),
        p_(arguments.gemm),
        member_(work.member, work.outer_member),
        first_(first_line<Side>(p_, work)) {
#pragma unroll
    for (u32 i = 0; i < (conv::kIsSource<L, Side::kIsB> ? kOwnBoxes : 0); ++i) {
      const u32 line = first_ + own_box(i) * Side::kBoxLines;
      kSumsPixels ? windows_[i].aim_at_column(member_, line) : windows_[i].aim_at_pixel(p_, line);
    }
  }

  /// One thread calls this.
  CK_DEVICE void start_copies(const Ring& ring, u32 step) const {
#pragma unroll
    for (u32 i = 0; i < kOwnBoxes; ++i) {
      if (kBoxes % kSharers != 0 && own_box(i) >= kBoxes) continue;
      const u32 to = ring.operands() + Side::kOffset + own_box(i) * Side::kBoxLines * 128;
      const u16 ranks = kSharers > 1 ? Sharers<Side>::ranks() : 0;
      if constexpr (conv::kIsSource<L, Side::kIsB>) {
        Window window = windows_[i];
        kSumsPixels ? window.aim_at_pixel(p_, step * C::kTileK)
                    : window.aim_at_column(member_, step * C::kTileK);
        if (kSharers > 1) __builtin_assume(ranks != 0);
        load_pixels<conv::kAxes - L::kOutermost>(to, map_, window.channel, window.at, window.image,
                                                 window.shifts, ring.full(), ranks);
      } else {
        const Coordinates at = box_at(first_ + own_box(i) * Side::kBoxLines, step * C::kTileK);
        if (kSharers == 1) load_box(to, map_, at, ring.full(), kEvictNormally);
        if (kSharers > 1) multicast_box(to, map_, at, ring.full(), kEvictNormally, ranks);
      }
    }
  }

  CK_DEVICE void start(u32 /*step*/) {}
  CK_DEVICE void fill(const Ring& /*ring*/, u32 /*step*/, bool /*has_next*/) {}

 private:
  // The arguments of load_pixels().
  struct Window {
    i32 at[conv::kAxes] = {};
    u16 shifts[conv::kAxes] = {};
    u32 image = 0, channel = 0;

    CK_DEVICE void aim_at_pixel(const conv::Params& p, u32 index) {
      const conv::Pixel<L> pixel(p, index);
      image = pixel.image;
      conv::for_each_axis<L>([&](int a, conv::Axis axis) {
        at[conv::kInnermost - a] =
            static_cast<i32>(pixel.at[a]) * axis.pixel_step() + axis.lowest();
      });
    }

    CK_DEVICE void aim_at_column(const conv::Member<L>& member, u32 index) {
      const auto column = conv::Column<L>::at(member, index);
      const bool exists = L::kFillsTiles || column.exists;
      channel = exists ? member.group * L::kInputs + column.channel : kNoChannel;
      conv::for_each_axis<L>([&](int a, conv::Axis axis) {
        const u32 place = member.taps[a].start + column.tap[a] * axis.tap_step();
        shifts[conv::kInnermost - a] = exists ? place - axis.lowest() : 0;
      });
    }
  };

  static CK_DEVICE u32 own_box(u32 i) { return i * kSharers + Sharers<Side>::own(); }

  CK_DEVICE Coordinates box_at(u32 line, u32 k) const {
    u32 depth = k, third = 0;
    if constexpr (kSumsPixels && !L::kChannelsLast) {
      const conv::Pixel<L> pixel(p_, k);
      depth = pixel.within, third = pixel.image;
    } else if constexpr (!kSumsPixels && L::kChannelsLast && !L::kFiltersAreMatrix) {
      const auto column = conv::Column<L>::at(member_, k);
      depth = column.exists ? column.channel : kNoChannel, third = column.filter_tap(member_);
    }
    return {Side::kAlongK ? depth : line, Side::kAlongK ? line : depth, third, member_.group};
  }

  const TensorMap& map_;
  const conv::Params& p_;
  conv::Member<L> member_;
  u32 first_;
  Window windows_[kOwnBoxes];
};

}  // namespace ck_jit::device::hopper

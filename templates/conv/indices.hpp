// What the indices of the implicit product stand for: pixels, and columns of a pixel's patch.
#pragma once

#include "templates/conv/params.hpp"
#include "templates/gemm/operands.hpp"

namespace ck_jit::device::conv {

CK_DEVICE const Params& params_of(const GemmParams& p) { return static_cast<const Params&>(p); }

// Calls body(a, axis) for each axis that the convolution has, innermost first.
template <class L, class Body>
CK_DEVICE void for_each_axis(Body body) {
  for_each_index<0, kAxes - L::kOutermost>([&](auto i) CK_INLINE {
    constexpr int kA = kInnermost - decltype(i)::value;
    constexpr Axis kAxis = L::axis(kA);
    body(kA, kAxis);
  });
}

// One product of a launch: a phase of a group.
template <class L>
struct Member {
  u32 group;
  u32 phase[kAxes] = {};
  Taps taps[kAxes] = {};
  u32 tap_count = 1;

  CK_DEVICE Member(u32 of_group, u32 outer) : group(of_group) {
    for_each_axis<L>([&](int a, Axis axis) CK_INLINE {
      phase[a] = outer % axis.phases(), outer /= axis.phases();
      taps[a] = axis.taps_of(static_cast<i32>(phase[a]));
      tap_count *= taps[a].count;
    });
  }
};

template <class L>
struct Pixel {
  u32 image, at[kAxes] = {};
  u32 within;  // its number in the image
  bool exists;

  CK_DEVICE Pixel(const Params& p, u32 index)
      : image(p.image_pitch.quotient(index)), within(index - image * p.image_pitch.value) {
    u32 rest = within;
    for_each_axis<L>([&](int a, Axis /*axis*/) CK_INLINE {
      const u32 outer = a == L::kOutermost ? 0 : p.pitches[a].quotient(rest);
      at[a] = rest - outer * p.pitches[a].value, rest = outer;
    });
    exists = image < p.images && at[L::kOutermost] < p.counts[L::kOutermost] &&
             at[kInnermost] < p.counts[kInnermost];
  }

  // Rows are padded to runs of L::kRowRun, so that the pixels of one share their divisions.
  static CK_DEVICE Pixel in_tile(const Params& p, u32 first, u32 within) {
    Pixel pixel(p, first + within / L::kRowRun * L::kRowRun);
    pixel.at[kInnermost] += within % L::kRowRun;
    pixel.exists &= pixel.at[kInnermost] < p.counts[kInnermost];
    return pixel;
  }
};

// A channel of the source under a tap. Columns are numbered as the source lies: with channels last,
// tap by tap, each with room for L::kTapPitch; and else channel by channel.
template <class L>
struct Column {
  u32 channel = 0, tap[kAxes] = {};
  bool exists = true;

  static CK_DEVICE Column at(const Member<L>& member, u32 index) {
    Column column;
    u32 rest = L::kChannelsLast ? index / L::kTapPitch : index;
    for_each_axis<L>([&](int a, Axis axis) CK_INLINE {
      // Either divisor is a constant.
      const u32 count = member.taps[a].count, most = axis.most_taps();
      u32 outer = count == most ? rest / most : rest / larger(most - 1, 1U);
      if (L::kChannelsLast && a == L::kOutermost) outer = 0;
      column.tap[a] = rest - outer * count, rest = outer;
    });
    column.channel = L::kChannelsLast ? index % L::kTapPitch : rest;
    column.exists = index < member.tap_count * L::kTapPitch &&
                    (L::kTapPitch == L::kInputs || column.channel < L::kInputs);
    return column;
  }

  // Counts through all the filter's taps.
  CK_DEVICE u32 filter_tap(const Member<L>& member) const {
    u32 index = 0, inner = 1;
    for_each_axis<L>([&](int a, Axis axis) CK_INLINE {
      index += (member.taps[a].first + tap[a] * axis.period()) * inner, inner *= axis.taps;
    });
    return index;
  }
};

// Column `first + within`, of a tile that starts at `first`, as what the tile's columns share and
// what this one adds. The more they share, the less each lane works out at each step.
template <class C>
struct SplitColumn {
  using L = typename C::Layer;

  Column<L> shared, own;
  bool exists;

  CK_DEVICE SplitColumn(const Member<L>& member, u32 first, u32 within) {
    if constexpr (L::kTileChannels > 0) {
      shared.channel = first / C::kTileK * L::kTileChannels;
      own = Column<L>::at(member, within);
      exists = own.channel < L::kTileChannels && shared.channel + own.channel < L::kInputs;
    } else if constexpr (L::kPass != Pass::weight_grad && L::kChannelsLast &&
                         L::kTapPitch % C::kTileK == 0) {
      shared = Column<L>::at(member, first);
      own.channel = within;
      exists =
          shared.exists && (L::kTapPitch == L::kInputs || shared.channel + within < L::kInputs);
    } else {
      if (!L::kChannelsLast) shared.channel = Column<L>::at(member, first).channel;
      own = Column<L>::at(member, first + within);
      own.channel -= shared.channel;
      exists = own.exists;
    }
    exists |= L::kFillsTiles;
  }

  CK_DEVICE u32 tap(int a) const { return shared.tap[a] + own.tap[a]; }
};

}  // namespace ck_jit::device::conv

namespace ck_jit::device {

// A phase that no tap reaches still takes a step, of zeros.
template <class C>
CK_DEVICE u32 implicit_depth(const GemmParams& p, u32 outer) {
  using L = typename C::Layer;
  if (L::kPhases == 1) return C::kK == kDynamic ? p.k : C::kK;
  return larger(conv::Member<L>(0, outer).tap_count * L::kTapPitch, 1U);
}

}  // namespace ck_jit::device

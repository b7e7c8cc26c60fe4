// A direct kernel's thread: a few channels of a few rows and columns of pixels, and the window of
// the source that they see. The caches serve what the windows share.
#pragma once

#include "templates/conv/direct/span.hpp"
#include "templates/conv/operands.hpp"
#include "templates/tile/grid.hpp"

namespace ck_jit::device::conv {

// A thread has kThreadGroups groups, with kThreadOutputs outputs of each. At a time it reads
// kThreadInputs inputs of each. With several groups, those are all that a group has. A workgroup
// has kLanes neighbours along the channels, and its other threads lie along the pixels.
template <class C>
struct DirectShape {
  using L = typename C::Layer;
  static constexpr u32 kOutputs = C::kThreadGroups * C::kThreadOutputs;
  static constexpr u32 kInputs = C::kThreadGroups * C::kThreadInputs;
  static constexpr u32 kAllLanes = L::kGroups * L::kOutputs / kOutputs;
  static constexpr u32 kChannelBlocks = ceil_div(kAllLanes, C::kLanes);
  static constexpr u32 kBlockTiles = C::kThreads / C::kLanes;
  static constexpr int kRows = C::span(1).outputs, kColumns = C::span(2).outputs;
  static constexpr int kRowTaps = C::span(1).taps(), kColumnTaps = C::span(2).taps();
  // Of the loop over the inputs and the taps that are not unrolled.
  static constexpr u32 kTapTurns = C::span(0).turns() * C::span(1).turns() * C::span(2).turns();
  static constexpr u32 kTurns = L::kInputs / C::kThreadInputs * kTapTurns;

  // A workgroup takes a slice of the pixels. Calls use(its first thread's tile, this one's).
  template <class Use>
  static CK_DEVICE void for_each_tile(const Params& p, u32 slice, Use use) {
    const u32 end = smaller((slice + 1) * p.k_per_split, p.k);
#pragma unroll 1
    for (u32 tile = slice * p.k_per_split; tile < end; tile += kBlockTiles) {
      const Pixel<L> own(p, tile + thread_index() / C::kLanes);
      if (own.exists) use(Pixel<L>(p, tile), own);
    }
  }

  // Lanes past the last repeat it.
  static CK_DEVICE u32 first_output(u32 channel_block, u32 lane) {
    return smaller(channel_block * C::kLanes + lane, kAllLanes - 1) * kOutputs;
  }
  static CK_DEVICE u32 first_input(u32 output) { return output / L::kOutputs * L::kInputs; }
};

// The longest run of a power of two into which `count` neighbours divide.
template <class L, Type T>
constexpr u32 run_within(u32 count) {
  return L::kChannelsLast && !L::kGeneric ? smaller<u32>(count & -count, 128 / kBits<T>) : 1;
}

// So many neighbouring channels of the pixel that lies `columns` past the one at `offset`.
template <class C, Type T, u32 Count>
CK_DEVICE void load_channels(const TensorRef& ref, typename C::Layer::Offset offset, i32 columns,
                             bool exists, typename C::Sum (&values)[Count]) {
  using Offset = typename C::Layer::Offset;
  constexpr u32 kRun = run_within<typename C::Layer, T>(Count);
#pragma unroll
  for (u32 first = 0; first < Count; first += kRun) {
    const Offset shift = columns * static_cast<Offset>(ref.axes[kInnermost]) +
                         static_cast<Offset>(first) * static_cast<Offset>(ref.channel);
    const auto run =
        Packed<T, kRun>::load_if(exists, reinterpret_cast<Global>(ref.address), offset, shift);
#pragma unroll
    for (u32 i = 0; i < kRun; ++i) values[first + i] = run.template get<typename C::Sum>(i);
  }
}

template <class C>
class Window {
  using L = typename C::Layer;
  using S = DirectShape<C>;
  using Offset = typename L::Offset;
  static constexpr int kRowSlots = C::span(1).slot_count(), kColumnSlots = C::span(2).slot_count();
  // Or the compiler starts more loads than it has registers for.
  static constexpr int kRowsAtOnce = larger<int>(48 / (kColumnSlots * S::kInputs), 1);

 public:
  using Row = typename C::Sum[kColumnSlots][S::kInputs];

  // `first` and `block_output` are those of the workgroup's first thread.
  CK_DEVICE Window(const Params& p, const Pixel<L>& first, const Pixel<L>& own, u32 block_output,
                   u32 output)
      : p_(p), own_(own), ref_(with_known_stride<L, kType>(p.source)) {
    ref_.address += first.image * ref_.image + S::first_input(block_output) * ref_.channel;
    offset_ =
        static_cast<Offset>((own.image - first.image) * ref_.image +
                            (S::first_input(output) - S::first_input(block_output)) * ref_.channel);
    for_each_index<L::kOutermost, kAxes>([&](auto index) CK_INLINE {
      constexpr int kA = decltype(index)::value;
      constexpr Span kSpan = C::span(kA);
      const i32 start = static_cast<i32>(first.at[kA]) * kSpan.outputs;
      starts_[kA] = kSpan.axis.backward ? start / kSpan.axis.stride : start * kSpan.axis.stride;
      ref_.address += starts_[kA] * ref_.axes[kA];
    });
  }

  // Calls use(row of outputs, tap of that axis, the source's row) for each pair that meets in this
  // turn. A turn counts the taps of the loop, and then the inputs. Calls settle() after each
  // batch of rows that are loaded together.
  template <class Use, class Settle>
  CK_DEVICE void slide(u32 turn, Use use, Settle settle) const {
    TensorRef ref = ref_;
    ref.address += turn / S::kTapTurns * C::kThreadInputs * ref.channel;
    i32 origins[kAxes] = {};
    Offset offset = offset_;
    if (!find_origins(turn % S::kTapTurns, origins, offset)) return;

    for_each_index<0, kRowSlots>([&](auto slot) CK_INLINE {
      constexpr int kSlot = decltype(slot)::value, kDown = C::span(1).place_of(kSlot);
      const bool has_row = L::kOutermost > 1 || is_inside(1, origins[1] + kDown);
      const u32 width = hide_range(has_row ? p_.source_size[2] : 0);
      const Offset row_offset = offset + kDown * static_cast<Offset>(ref.axes[1]);
      Row row;
      for_each_index<0, kColumnSlots>([&](auto i) CK_INLINE {
        constexpr int kAcross = C::span(2).place_of(decltype(i)::value);
        load_channels<C, kType>(ref, row_offset, kAcross,
                                static_cast<u32>(origins[2] + kAcross) < width, row[i.value]);
      });
      for_each_index<0, S::kRows>([&](auto output) CK_INLINE {
        constexpr int kTap = C::span(1).tap_at(decltype(output)::value, kSlot);
        if constexpr (kTap >= 0) use(output.value, kTap, row);
      });
      if (kSlot % kRowsAtOnce == kRowsAtOnce - 1) settle(), keep_order();
    });
    if (kRowSlots % kRowsAtOnce != 0) settle();
  }

 private:
  static constexpr Type kType = kIsSource<L, true> ? C::kB.type : C::kA.type;

  CK_DEVICE bool is_inside(int a, i32 place) const {
    return static_cast<u32>(place) < p_.source_size[a];
  }

  // False if these taps reach nothing.
  CK_DEVICE bool find_origins(u32 taps, i32 (&origins)[kAxes], Offset& offset) const {
    bool reaches = true;
    for_each_index<0, kAxes - L::kOutermost>([&](auto index) CK_INLINE {
      constexpr int kA = kInnermost - decltype(index)::value;
      constexpr Span kSpan = C::span(kA);
      constexpr Axis kAxis = kSpan.axis;
      const i32 output = static_cast<i32>(own_.at[kA]) * kSpan.outputs;
      const i32 tap = static_cast<i32>(taps % kSpan.turns());
      const i32 shift = kSpan.unrolled ? 0 : tap * kAxis.dilation - kAxis.before;
      taps /= kSpan.turns();
      origins[kA] =
          kAxis.backward ? (output - shift) / kAxis.stride : output * kAxis.stride + shift;
      if (kAxis.backward && !kSpan.unrolled) reaches &= (output - shift) % kAxis.stride == 0;
      if (kSpan.outputs == 1 && !kSpan.unrolled) reaches &= is_inside(kA, origins[kA]);
      offset += (origins[kA] - starts_[kA]) * static_cast<Offset>(ref_.axes[kA]);
    });
    return reaches;
  }

  const Params& p_;
  const Pixel<L>& own_;
  TensorRef ref_;  // from the workgroup's first pixel and channel on
  i32 starts_[kAxes] = {};
  Offset offset_;
};

// The taps of each axis, from a turn's and the unrolled ones.
template <class C>
CK_DEVICE Column<typename C::Layer> column_of(u32 turn, u32 input, u32 row_tap, u32 column_tap) {
  constexpr u32 kRowTurns = C::span(1).turns(), kColumnTurns = C::span(2).turns();
  const u32 taps = turn % DirectShape<C>::kTapTurns;
  return {turn / DirectShape<C>::kTapTurns * C::kThreadInputs + input,
          {taps / kColumnTurns / kRowTurns, taps / kColumnTurns % kRowTurns + row_tap,
           taps % kColumnTurns + column_tap}};
}

}  // namespace ck_jit::device::conv

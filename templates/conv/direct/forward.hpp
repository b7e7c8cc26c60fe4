// The direct kernel of the forward pass and the input's gradient, for groups too narrow for a
// matrix instruction.
#pragma once

#include "templates/conv/direct/window.hpp"
#include "templates/conv/place.hpp"

namespace ck_jit::device::conv {

template <class C>
class Direct {
  using L = typename C::Layer;
  using S = DirectShape<C>;
  using Sum = typename C::Sum;
  using Sums = Sum[S::kRows][S::kColumns][S::kOutputs];

  // LDS has the workgroup's weights in the order of their use: by turn, row tap, column tap, input,
  // lane and output.
  static constexpr u32 kOutputs = C::kLanes * S::kOutputs;
  static constexpr u32 kOfTurn = S::kRowTaps * S::kColumnTaps * C::kThreadInputs;

 public:
  static constexpr u32 kLdsBytes = S::kTurns * kOfTurn * kOutputs * sizeof(Sum);

  static CK_DEVICE void run(const Params& p, Sum* weights) {
    const u32 channel_block = block_index() % S::kChannelBlocks, lane = thread_index() % C::kLanes;
    stage_weights(p, channel_block, weights);
    sync_block();
    if (channel_block * C::kLanes + lane >= S::kAllLanes) return;

    const u32 output = S::first_output(channel_block, lane);
    const u32 slice = block_index() / S::kChannelBlocks;
    S::for_each_tile(p, slice, [&](const Pixel<L>& first, const Pixel<L>& own) CK_INLINE {
      const Window<C> window(p, first, own, S::first_output(channel_block, 0), output);
      Sums sums = {};
#pragma unroll 1
      for (u32 turn = 0; turn < S::kTurns; ++turn) {
        const Sum* of_turn = weights + turn * kOfTurn * kOutputs + lane * S::kOutputs;
        const auto use = [&](int row, int row_tap, const auto& source) CK_INLINE {
          multiply(of_turn + row_tap * (kOfTurn / S::kRowTaps) * kOutputs, source, sums[row]);
        };
        window.slide(turn, use, [&]() CK_INLINE { settle(sums); });
      }
      write(p, own, output, sums);
    });
  }

 private:
  static CK_DEVICE void stage_weights(const Params& p, u32 channel_block, Sum* weights) {
    constexpr Type kType = kIsSource<L, true> ? C::kA.type : C::kB.type;
    const TensorRef ref = filters_of<L>(p);
    constexpr u32 kAll = kLdsBytes / sizeof(Sum);
#pragma unroll 8
    for (u32 first = 0; first < kAll; first += C::kThreads) {
      const u32 n = smaller(first + thread_index(), kAll - 1);
      const u32 own = n % kOutputs, use = n / kOutputs, tap = use % kOfTurn / C::kThreadInputs;
      const u32 output = S::first_output(channel_block, own / S::kOutputs) + own % S::kOutputs;
      const Column<L> column = column_of<C>(use / kOfTurn, use % C::kThreadInputs,
                                            tap / S::kColumnTaps, tap % S::kColumnTaps);
      u64 address = ref.address + output / L::kOutputs * group_stride<L>(ref) +
                    output % L::kOutputs * ref.image + column.channel * ref.channel;
      for_each_axis<L>([&](int a, Axis /*axis*/)
                           CK_INLINE { address += column.tap[a] * ref.axes[a]; });
      weights[n] =
          Packed<kType, 1>::load_whole(reinterpret_cast<Global>(address)).template get<Sum>(0);
    }
  }

  // One row of the source, under one row of taps.
  static CK_DEVICE void multiply(const Sum* weights, const typename Window<C>::Row& source,
                                 Sum (&sums)[S::kColumns][S::kOutputs]) {
    constexpr Slots kAcross = C::span(2).slots();
    constexpr u32 kBytes = S::kOutputs * sizeof(Sum);
    struct alignas(smaller(kBytes & -kBytes, kChunk)) Own {
      Sum of[S::kOutputs];
    };
#pragma unroll
    for (int n = 0; n < S::kColumnTaps * int{C::kThreadInputs}; ++n) {
      const int tap = n / C::kThreadInputs, input = n % C::kThreadInputs;
      const Own own = *reinterpret_cast<const Own*>(weights + n * kOutputs);
#pragma unroll
      for (int column = 0; column < S::kColumns; ++column) {
        if (!kAcross.meet(column, tap)) continue;
#pragma unroll
        for (u32 i = 0; i < S::kOutputs; ++i) {
          const Sum x =
              source[kAcross.of(column, tap)][i / C::kThreadOutputs * C::kThreadInputs + input];
          sums[column][i] = multiply_add(x, own.of[i], sums[column][i]);
        }
      }
    }
  }

  // Or LLVM moves the arithmetic into the stores' branches, and keeps every row until then.
  static CK_DEVICE void settle([[maybe_unused]] Sums& sums) {
#pragma unroll
    for (int n = 0; n < S::kRows * S::kColumns; ++n) {
#pragma unroll
      for (u32 i = 0; i < S::kOutputs; ++i)
        CK_USED_FROM_HERE(sums[n / S::kColumns][n % S::kColumns][i]);
    }
  }

  static CK_DEVICE void write(const Params& p, const Pixel<L>& own, u32 output, const Sums& sums) {
    constexpr u32 kAlong = L::kChannelsLast ? S::kOutputs : S::kColumns;
    constexpr int kRun = smaller<u32>(kAlong & -kAlong, smaller(128 / kBits<C::kD.type>, 8));
    constexpr int kChannelStep = L::kChannelsLast ? kRun : 1, kColumnStep = kRun / kChannelStep;
    using Run = ImageRun<L, kRun, 1>;
    const GemmOperands<C> gemm(p, 0);
    const u32 top = own.at[1] * S::kRows, left = own.at[2] * S::kColumns;
    const u32 corner = (own.at[0] * p.size[1] + top) * p.size[2] + left;
#pragma unroll
    for (u32 channel = 0; channel < S::kOutputs; channel += kChannelStep) {
      Epilogue<C, kRun> of_channels;
      of_channels.template fetch<kOfColumn | kOfRow>(gemm,
                                                     Run{own.image, output + channel, 0, kRun});
#pragma unroll
      for (int n = 0; n < S::kRows * S::kColumns; n += kColumnStep) {
        const int row = n / S::kColumns, column = n % S::kColumns;
        if (top + row >= p.size[1] || left + column >= p.size[2]) continue;
        const Run place = {own.image, output + channel, corner + row * p.size[2] + column,
                           L::kChannelsLast ? kRun : smaller<u32>(p.size[2] - left - column, kRun)};
        Sum run[1][kRun];
#pragma unroll
        for (int i = 0; i < kRun; ++i)
          run[0][i] = sums[row][column + i % kColumnStep][channel + i % kChannelStep];
        Epilogue<C, kRun> epilogue = of_channels;
        epilogue.template fetch<kOfElement>(gemm, place);
        epilogue.finish(gemm, place, run);
      }
    }
  }
};

template <class C>
CK_DEVICE void direct(const Params& p) {
  CK_LDS(lds, Direct<C>::kLdsBytes);
  Direct<C>::run(p, static_cast<typename C::Sum*>(__builtin_assume_aligned(lds, kChunk)));
}

}  // namespace ck_jit::device::conv

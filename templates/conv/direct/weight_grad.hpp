// The direct kernel of the filters' gradient. A workgroup takes one turn's taps over a slice of the
// pixels. Its threads add their sums in a fixed order, and so does GEMM's kernel for the slices.
#pragma once

#include "templates/conv/direct/window.hpp"
#include "templates/conv/place.hpp"
#include "templates/gemm/split_k.hpp"
#include "templates/tile/reduce.hpp"

namespace ck_jit::device::conv {

template <class C>
class DirectWeightGrad {
  using L = typename C::Layer;
  using S = DirectShape<C>;
  using Sum = typename C::Sum;
  using Offset = typename L::Offset;
  using Gradients = Sum[S::kRows][S::kColumns][S::kOutputs];

  // A thread's, by row tap, column tap, input and output.
  static constexpr u32 kSums = S::kRowTaps * S::kColumnTaps * C::kThreadInputs * S::kOutputs;
  static constexpr u32 kWaves = C::kThreads / kWaveSize;

 public:
  static constexpr u32 kLdsBytes = kWaves * kSums * C::kLanes * sizeof(Sum);

  static CK_DEVICE void run(const Params& p, Sum* lds) {
    const u32 channel_block = block_index() % S::kChannelBlocks, lane = thread_index() % C::kLanes;
    const u32 turn = block_index() / S::kChannelBlocks % S::kTurns;
    const u32 slice = block_index() / S::kChannelBlocks / S::kTurns;
    if (slice >= p.splits) return;
    const u32 block_output = S::first_output(channel_block, 0);
    const u32 output = S::first_output(channel_block, lane);

    Sum sums[kSums] = {};
    S::for_each_tile(p, slice, [&](const Pixel<L>& first, const Pixel<L>& own) CK_INLINE {
      Gradients dy;
      load_gradients(p, first, own, block_output, output, dy);
      const auto use = [&](int row, int row_tap, const auto& source) CK_INLINE {
        multiply(dy[row], source, sums + row_tap * (kSums / S::kRowTaps));
      };
      Window<C>(p, first, own, block_output, output).slide(turn, use, [] {});
    });

#pragma unroll
    for (u32 i = 0; i < kSums; ++i) {
      const Sum total = wave_reduce<Add, kWaveSize / C::kLanes, C::kLanes>(sums[i]);
      if (lane_index() < C::kLanes) lds[(wave_index() * kSums + i) * C::kLanes + lane] = total;
    }
    sync_block();
    write(p, channel_block, turn, slice, lds);
  }

 private:
  static CK_DEVICE void load_gradients(const Params& p, const Pixel<L>& first, const Pixel<L>& own,
                                       u32 block_output, u32 output, Gradients& dy) {
    TensorRef ref = with_known_stride<L, C::kA.type>(p.other);
    const auto offset_of = [&](const Pixel<L>& pixel, u32 channel) CK_INLINE {
      return pixel.image * ref.image + channel * ref.channel + pixel.at[0] * ref.axes[0] +
             pixel.at[1] * S::kRows * ref.axes[1] + pixel.at[2] * S::kColumns * ref.axes[2];
    };
    const auto offset =
        static_cast<Offset>(offset_of(own, output) - offset_of(first, block_output));
    ref.address += offset_of(first, block_output);
#pragma unroll
    for (int n = 0; n < S::kRows * S::kColumns; ++n) {
      const int row = n / S::kColumns, column = n % S::kColumns;
      load_channels<C, C::kA.type>(
          ref, offset + row * static_cast<Offset>(ref.axes[1]), column,
          own.at[1] * S::kRows + row < p.size[1] && own.at[2] * S::kColumns + column < p.size[2],
          dy[row][column]);
    }
  }

  static CK_DEVICE void multiply(const Sum (&dy)[S::kColumns][S::kOutputs],
                                 const typename Window<C>::Row& source, Sum* sums) {
    constexpr Slots kAcross = C::span(2).slots();
#pragma unroll
    for (int column = 0; column < S::kColumns; ++column) {
#pragma unroll
      for (u32 n = 0; n < kSums / S::kRowTaps; ++n) {
        const u32 i = n % S::kOutputs, input = n / S::kOutputs % C::kThreadInputs;
        const int slot = kAcross.of(column, static_cast<i32>(n / S::kOutputs / C::kThreadInputs));
        sums[n] = multiply_add(source[slot][i / C::kThreadOutputs * C::kThreadInputs + input],
                               dy[column][i], sums[n]);
      }
    }
  }

  static CK_DEVICE void write(const Params& p, u32 channel_block, u32 turn, u32 slice,
                              const Sum* lds) {
    const GemmOperands<C> gemm(p, 0);
    for (u32 n = thread_index(); n < kSums * C::kLanes; n += C::kThreads) {
      const u32 lane = n % C::kLanes, sum = n / C::kLanes, use = sum / S::kOutputs;
      if (channel_block * C::kLanes + lane >= S::kAllLanes) continue;
      Sum total[1][1] = {};
#pragma unroll
      for (u32 wave = 0; wave < kWaves; ++wave) total[0][0] += lds[wave * kSums * C::kLanes + n];

      const u32 tap = use / C::kThreadInputs;
      const Column<L> column =
          column_of<C>(turn, use % C::kThreadInputs, tap / S::kColumnTaps, tap % S::kColumnTaps);
      const u32 filter_tap = column.filter_tap({0, 0});
      const Place<C, 1> place(gemm, S::first_output(channel_block, lane) + sum % S::kOutputs,
                              L::kChannelsLast ? filter_tap * L::kInputs + column.channel
                                               : column.channel * L::kTaps + filter_tap);
      if (p.splits > 1) {
        store_partial_sums(gemm, slice, place, total);
      } else {
        Epilogue<C, 1>().finish(gemm, place, total);
      }
    }
  }
};

template <class C>
CK_DEVICE void direct(const Params& p) {
  CK_LDS(lds, DirectWeightGrad<C>::kLdsBytes);
  DirectWeightGrad<C>::run(p, reinterpret_cast<typename C::Sum*>(lds));
}

}  // namespace ck_jit::device::conv

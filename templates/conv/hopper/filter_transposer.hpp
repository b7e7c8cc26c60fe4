// Loads filters with their channels first for the input's gradient. Its lines are the filters'
// inner channels, and all the taps of one lie between it and the next. So a thread loads a few
// lines with all their taps as vectors, and writes a piece of the stage for each tap.
#pragma once

#include "templates/conv/hopper/boxes.hpp"
#include "templates/conv/hopper/halo.hpp"

namespace ck_jit::device::hopper {

template <class Side>
class FilterTransposer {
  static constexpr u32 kTaps = L::kTaps, kRun = L::kRunA, kWords = larger(kRun / 2, 1U);
  // The stage has a row for each tap of each of the source's channels.
  static constexpr u32 kRuns = Side::kLines / kRun, kAtOnce = kCrewWarps * 32 / kRuns;
  static constexpr u32 kChannels = conv::Halo{kTaps, 0, 1}.count_over(C::kTileK);
  static constexpr u32 kTurns = ceil_div(kChannels, kAtOnce);
  static constexpr u32 kChannelBytes = L::kOutputs * kTaps * 2;

 public:
  static constexpr u32 kBytes = 0;  // that the copy engine brings

  CK_DEVICE FilterTransposer(const Arguments& arguments, const Work& work, u32 warp)
      : run_((warp * 32 + lane_index()) % kRuns), channel_((warp * 32 + lane_index()) / kRuns) {
    const u32 line = smaller(work.row + run_ * kRun, L::kOutputs - kRun);
    lines_ = reinterpret_cast<Global>(arguments.gemm.other.address) +
             u64{work.member} * L::kInputs * kChannelBytes + line * kTaps * 2;
  }

  CK_DEVICE void start_copies(const Ring& /*ring*/, u32 /*step*/) const {}

  CK_DEVICE void start(u32 step) {
    lead_ = step * C::kTileK % kTaps;
#pragma unroll
    for (u32 turn = 0; turn < kTurns; ++turn) {
      const u32 channel = step * C::kTileK / kTaps + channel_ + turn * kAtOnce;
      const bool exists =
          static_cast<i32>(first_row(turn)) < static_cast<i32>(C::kTileK) && channel < L::kInputs;
#pragma unroll
      for (u32 i = 0; i < kTaps; ++i) {
        loaded_[turn][i] = load_or_zero<Words<kWords>>(lines_ + u64{channel} * kChannelBytes,
                                                       static_cast<i32>(i * kRun * 2), 0, exists);
      }
    }
  }

  CK_DEVICE void fill(const Ring& ring, u32 step, bool has_next) {
    const u32 byte = run_ * kRun * 2;
    const u32 panel = ring.operands() + Side::kOffset + byte / 128 * C::kTileK * 128;
#pragma unroll
    for (u32 i = 0; i < kTurns * kTaps; ++i) {
      const u32 turn = i / kTaps, tap = i % kTaps, row = first_row(turn) + tap;
      if (row >= C::kTileK) continue;
      Words<kWords> piece;
#pragma unroll
      for (int j = 0; j < int{kWords}; ++j) {
        const u32 low = 2 * j * kTaps + tap, high = low + kTaps;
        piece[j] = __byte_perm(word_of(turn, low), word_of(turn, high),
                               (low % 2 == 0 ? 0x10 : 0x32) | (high % 2 == 0 ? 0x5400 : 0x7600));
      }
      shared_at<Words<kWords>>(panel + swizzled<128>(row, byte % 128)) = piece;
    }
    if (has_next) start(step + kCrews);
  }

 private:
  // It wraps around for a channel that starts ahead of the tile.
  CK_DEVICE u32 first_row(u32 turn) const { return (channel_ + turn * kAtOnce) * kTaps - lead_; }
  CK_DEVICE u32 word_of(u32 turn, u32 element) const {
    return loaded_[turn][element / kRun][element % kRun / 2];
  }

  u32 run_, channel_;  // the thread's first
  u32 lead_;           // the first channel's taps that belong to the tile before
  Global lines_;
  Words<kWords> loaded_[kTurns][kTaps];
};

}  // namespace ck_jit::device::hopper

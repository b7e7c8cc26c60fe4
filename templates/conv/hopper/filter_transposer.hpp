// Loads filters with their channels first for the input's gradient. Its lines are the filters'
// inner channels, and all the taps of one lie between it and the next. So a thread takes a run of
// lines with all their taps, and writes a piece of the stage for each tap.
//
// Were each thread to load its own run, every load would touch all the warp's cache lines. So the
// lanes load neighbouring pieces, and exchange them through shared memory.
#pragma once

#include "templates/conv/hopper/boxes.hpp"

namespace ck_jit::device::hopper {

template <class Side>
class FilterTransposer {
  static constexpr u32 kTaps = L::kTaps, kRun = Side::kIsB ? L::kRunB : L::kRunA;
  using Piece = Words<larger(kRun / 2, 1U)>;
  // The stage has a row for each tap of each of the source's channels.
  static constexpr u32 kRuns = Side::kLines / kRun, kAtOnce = kCrewWarps * 32 / kRuns;
  static constexpr u32 kChannels =
      ceil_div(C::kTileK + (C::kTileK % kTaps == 0 ? 0 : kTaps - 1), kTaps);
  static constexpr u32 kTurns = ceil_div(kChannels, kAtOnce);
  static constexpr u32 kChannelBytes = L::kOutputs * kTaps * 2;
  // Of a warp, that have the same channel.
  static constexpr u32 kLanes = smaller(kRuns, 32U);
  // Of a lane's pieces. Odd, so that the lanes read from different banks.
  static constexpr u32 kPitch = kTaps | 1;

 public:
  static constexpr u32 kBytes = 0;  // that the copy engine brings

  CK_DEVICE FilterTransposer(const Arguments& arguments, const Work& work, u32 warp)
      : run_((warp * 32 + lane_index()) % kRuns), channel_((warp * 32 + lane_index()) / kRuns) {
    const u32 line = work.row + (run_ - run_ % kLanes) * kRun;
    const u32 byte = line * kTaps * 2 + run_ % kLanes * sizeof(Piece);
    bytes_left_ = static_cast<i32>(kChannelBytes - byte);
    first_ = reinterpret_cast<Global>(arguments.gemm.other.address) +
             u64{work.member} * L::kInputs * kChannelBytes + byte;
  }

  CK_DEVICE void start_copies(const Ring& /*ring*/, u32 /*step*/) const {}

  CK_DEVICE void start(u32 step) {
    lead_ = step * C::kTileK % kTaps;
#pragma unroll
    for (u32 turn = 0; turn < kTurns; ++turn) {
      const u32 channel = step * C::kTileK / kTaps + channel_ + turn * kAtOnce;
      const bool exists =
          static_cast<i32>(first_row(turn)) < static_cast<i32>(C::kTileK) && channel < L::kInputs;
      const i32 left = exists ? bytes_left_ : 0;
#pragma unroll
      for (u32 i = 0; i < kTaps; ++i) {
        const i32 byte = i * kLanes * sizeof(Piece);
        loaded_[turn][i] =
            load_or_zero<Piece>(first_ + u64{channel} * kChannelBytes, byte, 0, byte < left);
      }
    }
  }

  CK_DEVICE void fill(const Ring& ring, u32 step, bool has_next) {
#pragma unroll
    for (u32 turn = 0; turn < kTurns; ++turn) exchange(ring, loaded_[turn]), store(ring, turn);
    if (has_next) start(step + kCrews);
  }

 private:
  // It wraps around for a channel that starts ahead of the tile.
  CK_DEVICE u32 first_row(u32 turn) const { return (channel_ + turn * kAtOnce) * kTaps - lead_; }

  static CK_DEVICE void exchange(const Ring& ring, Piece (&pieces)[kTaps]) {
    const u32 thread = thread_index() % (C::kProducerWarps * 32), own = thread % kLanes;
    const auto place = [&](u32 lane, u32 piece) -> Piece& {
      return shared_at<Piece>(ring.shared + C::kExchangeOffset +
                              ((thread - own + lane) * kPitch + piece) * sizeof(Piece));
    };
    __syncwarp();
#pragma unroll
    for (u32 i = 0; i < kTaps; ++i) {
      const u32 index = i * kLanes + own;
      (kPitch == kTaps ? place(0, index) : place(index / kTaps, index % kTaps)) = pieces[i];
    }
    __syncwarp();
#pragma unroll
    for (u32 i = 0; i < kTaps; ++i) pieces[i] = place(own, i);
  }

  CK_DEVICE void store(const Ring& ring, u32 turn) const {
    const u32 byte = run_ * sizeof(Piece);
    const u32 panel = ring.operands() + Side::kOffset + byte / 128 * C::kTileK * 128;
    const auto word_of = [&](u32 element) {
      return loaded_[turn][element / kRun][element % kRun / 2];
    };
#pragma unroll
    for (u32 tap = 0; tap < kTaps; ++tap) {
      const u32 row = first_row(turn) + tap;
      if (row >= C::kTileK) continue;
      Piece piece;
#pragma unroll
      for (u32 j = 0; j < kRun / 2; ++j) {
        const u32 low = 2 * j * kTaps + tap, high = low + kTaps;
        piece[j] = __byte_perm(word_of(low), word_of(high),
                               (low % 2 == 0 ? 0x10 : 0x32) | (high % 2 == 0 ? 0x5400 : 0x7600));
      }
      shared_at<Piece>(panel + swizzled<128>(row, byte % 128)) = piece;
    }
  }

  u32 run_, channel_;  // the thread's first
  u32 lead_;           // the first channel's taps that belong to the tile before
  Global first_;       // piece that it loads, of the first channel
  i32 bytes_left_;     // from there to that channel's end
  Piece loaded_[kTurns][kTaps];
};

}  // namespace ck_jit::device::hopper

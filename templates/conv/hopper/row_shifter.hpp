// Loads the source with channels first, where its rows are whole vectors. The taps along a row see
// the same pixels, shifted. So a thread loads 8 pixels with their neighbours once, and writes a
// chunk of the stage for each of those taps. Those columns of the patches are called a window.
#pragma once

#include "templates/conv/hopper/boxes.hpp"
#include "templates/conv/hopper/halo.hpp"

namespace ck_jit::device::hopper {

template <class Side>
class RowShifter {
  using Patches = conv::Patches<C, C::kB.type>;
  using Term = typename Patches::Own;
  static constexpr conv::Halo halo() { return conv::Halo::of(L::axis(conv::kInnermost)); }
  static constexpr u32 kTaps = halo().taps;
  // The stage has a row for each column of the patches, and a chunk for each 8 pixels.
  static constexpr u32 kRows = Side::kAlongK ? Side::kLines : C::kTileK;
  static constexpr u32 kChunks = (Side::kAlongK ? C::kTileK : Side::kLines) / 8;
  static constexpr u32 kAtOnce = kCrewWarps * 32 / kChunks;
  static constexpr u32 kTurns = ceil_div(halo().count_over(kRows), kAtOnce);

 public:
  static constexpr u32 kBytes = 0;  // that the copy engine brings

  CK_DEVICE RowShifter(const Arguments& arguments, const Work& work, u32 warp)
      : p_(arguments.gemm),
        patches_(p_, {work.member, work.outer_member}),
        chunk_((warp * 32 + lane_index()) % kChunks),
        window_((warp * 32 + lane_index()) / kChunks) {
    const u32 first = first_line<Side>(p_, work);
    Side::kAlongK ? aim_at_columns(first) : aim_at_pixels(first);
  }

  CK_DEVICE void start_copies(const Ring& /*ring*/, u32 /*step*/) const {}

  CK_DEVICE void start(u32 step) {
    Side::kAlongK ? aim_at_pixels(step * C::kTileK) : aim_at_columns(step * C::kTileK);
    const auto base = reinterpret_cast<Global>(patches_.base() + pixels_base_ + columns_base_ +
                                               static_cast<i32>(pixel_.offset)) -
                      2 * halo().start;
#pragma unroll
    for (u32 turn = 0; turn < kTurns; ++turn) {
      const bool exists = has_rows(turn) && patches_.exists(pixel_, columns_[turn]);
      for_each_index<0, halo().vectors()>([&](auto index) {
        constexpr conv::Halo::Piece kPiece = halo().piece(decltype(index)::value);
        const auto piece = load_or_zero<Words<kPiece.words>>(
            base + static_cast<i32>(columns_[turn].offset), 4 * kPiece.first, 0,
            exists && place_ + 2 * kPiece.first < p_.source_size[conv::kInnermost]);
#pragma unroll
        for (int i = 0; i < kPiece.words; ++i)
          words_[turn][kPiece.first + i - halo().first_word()] = piece[i];
      });
    }
  }

  CK_DEVICE void fill(const Ring& ring, u32 step, bool has_next) {
    const u32 panel = ring.operands() + Side::kOffset + chunk_ / 8 * kRows * 128;
#pragma unroll
    for (u32 i = 0; i < kTurns * kTaps; ++i) {
      const u32 turn = i / kTaps, tap = i % kTaps, row = first_row(turn) + tap;
      if (is_idle() || row >= kRows) continue;
      const i32 element = halo().shift(static_cast<i32>(tap)) - 2 * halo().first_word();
      Words<4> chunk;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const u32* word = &words_[turn][element / 2 + j];
        chunk[j] = element % 2 == 0 ? word[0] : __byte_perm(word[0], word[1], 0x5432);
      }
      shared_at<Words<4>>(panel + swizzled<128>(row, chunk_ % 8 * 16)) = chunk;
    }
    if (has_next) start(step + kCrews);
  }

 private:
  CK_DEVICE bool is_idle() const { return kCrewWarps * 32 % kChunks != 0 && window_ >= kAtOnce; }
  // It wraps around for a window that starts ahead of the tile.
  CK_DEVICE u32 first_row(u32 turn) const { return (window_ + turn * kAtOnce) * kTaps - lead_; }
  CK_DEVICE bool has_rows(u32 turn) const {
    return !is_idle() && static_cast<i32>(first_row(turn)) < static_cast<i32>(kRows);
  }

  CK_DEVICE void aim_at_pixels(u32 first) {
    const auto [shared, own] =
        Side::kAlongK ? patches_.depth(first, chunk_ * 8) : patches_.line(first, chunk_ * 8);
    pixels_base_ = shared, pixel_ = own;
    place_ = conv::Pixel<L>(p_, first + chunk_ * 8).at[conv::kInnermost];
  }

  CK_DEVICE void aim_at_columns(u32 first) {
    lead_ = kRows % kTaps == 0 ? 0 : first % kTaps;
#pragma unroll
    for (u32 turn = 0; turn < kTurns; ++turn) {
      const u32 within = (window_ + turn * kAtOnce) * kTaps;
      const auto [shared, own] = Side::kAlongK ? patches_.line(first - lead_, within)
                                               : patches_.depth(first - lead_, within);
      columns_base_ = shared, columns_[turn] = Patches::for_whole_row(own);
    }
  }

  const conv::Params& p_;
  Patches patches_;
  u32 chunk_, window_;  // the thread's first
  u32 lead_;            // the first window's taps that belong to the tile before
  u32 place_;           // of the chunk in its row
  i64 pixels_base_, columns_base_;
  Term pixel_, columns_[kTurns];
  u32 words_[kTurns][halo().words()];
};

}  // namespace ck_jit::device::hopper

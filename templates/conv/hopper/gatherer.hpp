// Loads an operand's tiles through the producers' registers, where the copy engine cannot.
//
// A stage holds rows of 16-byte chunks: a line's if the operand runs along k, and else those of one
// place along k. The producers cover 32 rows of 8 chunks at a time.
#pragma once

#include "templates/conv/hopper/boxes.hpp"

namespace ck_jit::device::hopper {

template <class Side>
class Gatherer {
  using G = conv::Gathered<C, Side::kIsB>;
  using Term = typename G::Own;
  // Short runs are coalesced only between neighbouring rows. A warp then has the same chunks in all
  // its lanes, and each lane works out the terms of a few of their runs.
  static constexpr bool kByRows = G::kRuns > 1;
  static constexpr u32 kRows = Side::kAlongK ? Side::kLines : C::kTileK;
  static constexpr u32 kDown = ceil_div(kRows, 32), kAcross = Side::kAlongK ? 1 : Side::kLines / 64;
  static constexpr u32 kPieces = kDown * kAcross, kTerms = kByRows ? 1 : kAcross;
  // The registers hold a whole tile a step ahead, unless both operands are gathered.
  static constexpr bool kLoadsAhead = L::kBoxesA || L::kBoxesB || L::kShiftsRows || L::kTransposesA;
  static constexpr u32 kFitting = (C::kProducerRegisters - 32) / larger(G::kRuns, 4U);
  static constexpr u32 kBatch =
      kLoadsAhead ? kPieces : ceil_div(kPieces, ceil_div(kPieces, kFitting));

 public:
  static constexpr u32 kBytes = 0;  // that the copy engine brings

  CK_DEVICE Gatherer(const Arguments& arguments, const Work& work, u32 warp)
      : operand_(arguments.gemm, {work.member, work.outer_member}),
        row_(kByRows ? lane_index() : warp * 4 + lane_index() / 8),
        chunk_(kByRows ? warp : lane_index() % 8) {
    const u32 first = first_line<Side>(arguments.gemm, work);
    const auto term = [&](u32 line) { return operand_.line(first, line).own; };
    Side::kAlongK ? set_rows(term) : set_chunks(term);
    lines_base_ = operand_.base() + operand_.line(first, 0).shared;
  }

  CK_DEVICE void start_copies(const Ring& /*ring*/, u32 /*step*/) const {}

  CK_DEVICE void start(u32 step) {
    if (!kLoadsAhead) return;
    aim(step);
#pragma unroll
    for (u32 piece = 0; piece < kPieces; ++piece) load(piece);
  }

  CK_DEVICE void fill(const Ring& ring, u32 step, bool has_next) {
    if (kLoadsAhead && has_next) {
      aim(step + 1);
#pragma unroll
      for (u32 piece = 0; piece < kPieces; ++piece) store(ring, piece), load(piece);
      return;
    }
    if (!kLoadsAhead) aim(step);
#pragma unroll
    for (u32 first = 0; first < kPieces; first += kBatch) {
      const u32 end = smaller(first + kBatch, kPieces);
#pragma unroll
      for (u32 piece = first; piece < (kLoadsAhead ? 0 : end); ++piece) load(piece);
#pragma unroll
      for (u32 piece = first; piece < end; ++piece) store(ring, piece);
    }
  }

 private:
  template <class Of>
  CK_DEVICE void set_rows(Of term) {
#pragma unroll
    for (u32 i = 0; i < kDown; ++i) rows_[i] = term(min(row_ + i * 32, kRows - 1));
  }

  template <class Of>
  CK_DEVICE void set_chunks(Of term) {
#pragma unroll
    for (u32 i = 0; i < kTerms; ++i) {
      const u32 run = kByRows ? lane_index() % (kAcross * G::kRuns) : i;
      chunks_[i] = term((chunk_ + run / G::kRuns * 8) * 8 + run % G::kRuns * G::kRun);
    }
  }

  CK_DEVICE void aim(u32 step) {
    const auto term = [&](u32 k) { return operand_.depth(step * C::kTileK, k).own; };
    Side::kAlongK ? set_chunks(term) : set_rows(term);
    base_ = lines_base_ + operand_.depth(step * C::kTileK, 0).shared;
  }

  // Not by broadcast(), whose equal calls the compiler may not merge.
  CK_DEVICE Term term_of(u32 across, u32 run) const {
    if constexpr (!kByRows) return chunks_[across];
    return exchange_words(chunks_[0],
                          [&](u32 word) { return word_of_lane(across * G::kRuns + run, word); });
  }

  CK_DEVICE void load(u32 piece) {
#pragma unroll
    for (u32 run = 0; run < G::kRuns; ++run)
      loaded_[piece % kBatch][run] =
          G::load(operand_, base_, rows_[piece % kDown], term_of(piece / kDown, run));
  }

  CK_DEVICE void store(const Ring& ring, u32 piece) const {
    const u32 down = piece % kDown * 32, across = piece / kDown;
    if (kRows % 32 != 0 && row_ + down >= kRows) return;
    const auto chunk = join_runs<G::kType, G::kRun>(
        [&](u32 element) { return loaded_[piece % kBatch][element / G::kRun]; });
    shared_at<Words<4>>(ring.operands() + Side::kOffset + swizzled<128>(row_, chunk_ * 16) +
                        (across * kRows + down) * 128) = chunk.words;
  }

  typename G::Operand operand_;
  u32 row_, chunk_;  // the thread's first
  u64 lines_base_, base_;
  Term rows_[kDown], chunks_[kTerms];
  typename G::Run loaded_[kBatch][G::kRuns];
};

}  // namespace ck_jit::device::hopper

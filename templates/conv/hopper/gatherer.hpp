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
  static constexpr u32 kRows = Side::kAlongK ? Side::kLines : C::kTileK;
  static constexpr u32 kDown = ceil_div(kRows, 32);
  static constexpr u32 kAcross = Side::kAlongK ? 1 : Side::kLines / 64;
  // Short runs are coalesced only between neighbouring rows. A warp then has the same chunks in all
  // its lanes, and shares their terms through a table.
  static constexpr bool kHasTable = G::kRuns > 1;

 public:
  static constexpr u32 kBytes = 0;  // that the copy engine brings

  CK_DEVICE Gatherer(const Arguments& arguments, const Work& work, u32 table, u32 warp)
      : operand_(arguments.gemm, {work.member, work.outer_member}),
        table_(table),
        row_(kHasTable ? lane_index() : warp * 4 + lane_index() / 8),
        chunk_(kHasTable ? warp : lane_index() % 8) {
    const u32 first = first_line<Side>(arguments.gemm, work);
    const auto term = [&](u32 line) { return operand_.line(first, line).own; };
    Side::kAlongK ? set_rows(term) : set_chunks(term);
    lines_base_ = operand_.base() + operand_.line(first, 0).shared;
  }

  CK_DEVICE void start_copies(const Ring& /*ring*/, u32 /*step*/) const {}

  CK_DEVICE void load(u32 step) {
    aim(step);
#pragma unroll
    for (u32 piece = 0; piece < kDown * kAcross; ++piece) load_piece(piece);
  }

  /// Stores the tile of this step, and loads each piece of the next as its registers come free.
  CK_DEVICE void refill(const Ring& ring, u32 step, bool has_next) {
    if (has_next) {
      aim(step + 1);
#pragma unroll
      for (u32 piece = 0; piece < kDown * kAcross; ++piece) {
        store_piece(ring, piece);
        load_piece(piece);
      }
    } else {
#pragma unroll
      for (u32 piece = 0; piece < kDown * kAcross; ++piece) store_piece(ring, piece);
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
    if constexpr (kHasTable) {
      const u32 entry = lane_index() % (kAcross * G::kRuns + (kAcross == 3 ? G::kRuns : 0));
      const Term own = term(entry / G::kRuns * 64 + chunk_ * 8 + entry % G::kRuns * G::kRun);
      __syncwarp();
      shared_at<Term>(table_ + entry * sizeof(Term)) = own;
      __syncwarp();
    } else {
#pragma unroll
      for (u32 i = 0; i < kAcross; ++i) chunks_[i][0] = term(i * 64 + chunk_ * 8);
    }
  }

  CK_DEVICE void aim(u32 step) {
    const auto term = [&](u32 k) { return operand_.depth(step * C::kTileK, k).own; };
    Side::kAlongK ? set_chunks(term) : set_rows(term);
    base_ = lines_base_ + operand_.depth(step * C::kTileK, 0).shared;
  }

  CK_DEVICE void load_piece(u32 piece) {
    const u32 down = piece % kDown, across = piece / kDown;
    Term(&runs)[G::kRuns] = chunks_[kHasTable ? 0 : across];
    if (kHasTable && down == 0) {
      struct alignas(16) Entries {
        Term terms[G::kRuns];
      };
      const auto entries = shared_at<Entries>(table_ + across * sizeof runs);
#pragma unroll
      for (u32 run = 0; run < G::kRuns; ++run) runs[run] = entries.terms[run];
    }
#pragma unroll
    for (u32 run = 0; run < G::kRuns; ++run)
      loaded_[piece][run] = G::load(operand_, base_, rows_[down], runs[run]);
  }

  CK_DEVICE void store_piece(const Ring& ring, u32 piece) const {
    const u32 down = piece % kDown, across = piece / kDown;
    if (kRows % 32 != 0 && row_ + down * 32 >= kRows) return;
    const auto chunk = join_runs<G::kType, G::kRun>(
        [&](u32 element) { return loaded_[piece][element / G::kRun]; });
    shared_at<Words<4>>(ring.operands() + Side::kOffset + swizzled<128>(row_, chunk_ * 16) +
                        (across * kRows + down * 32) * 128) = chunk.words;
  }

  typename G::Operand operand_;
  u32 table_;
  u32 row_, chunk_;  // the thread's first
  u64 lines_base_, base_;
  Term rows_[kDown], chunks_[kHasTable ? 1 : kAcross][G::kRuns];
  typename G::Run loaded_[kDown * kAcross][G::kRuns];
};

}  // namespace ck_jit::device::hopper

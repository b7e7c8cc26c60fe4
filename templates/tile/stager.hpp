// Moves tiles from a view through registers into LDS, and transposes and converts them on the way.
#pragma once

#include "templates/tile/convert.hpp"
#include "templates/tile/lds_tile.hpp"
#include "templates/tile/view.hpp"

namespace ck_jit::device {

// Threads that have no piece of their own load another's again. With `Branchless` they store it
// again too, which costs less than a branch in a pipelined loop.
template <class View, class Lds, u32 Threads, bool Branchless = false>
class Stager {
  using Load = typename View::Load;
  static constexpr Type kType = View::kType;
  static constexpr bool kAlongK = View::kAlongK;
  static constexpr int kLdsBits = kBits<Lds::kType>;

  // A transposed piece is as deep as a chunk, or shallower where that keeps more threads at work.
  static constexpr u32 transposed_depth() {
    u32 depth = 128 / kLdsBits;
    while (depth * kLdsBits > 32 && depth > 1 &&
           Lds::kLines / View::kVector * (Lds::kDepth / depth) * 4 < Threads * 3) {
      depth /= 2;
    }
    return depth;
  }

  // A thread moves pieces of kLines x kDepth elements.
  static constexpr u32 kLines = kAlongK ? 1 : View::kVector;
  static constexpr u32 kDepth = kAlongK ? View::kVector : transposed_depth();
  static constexpr u32 kLoads = kAlongK ? 1 : kDepth;
  static constexpr u32 kTilePieces = Lds::kLines / kLines * (Lds::kDepth / kDepth);
  static constexpr u32 kPieces = ceil_div(kTilePieces, Threads);
  // Neighbouring threads take neighbouring addresses, so many pieces in a row. Transposed pieces
  // go in strips of 8 where they would else meet in LDS's banks.
  static constexpr u32 kWhole = kAlongK ? Lds::kDepth / kDepth : Lds::kLines / kLines;
  static constexpr bool kInStrips =
      !kAlongK && (kWhole % 8 == 0 ? kDepth * kLdsBits < 128 : kLines >= 8);
  static constexpr u32 kAcross = kInStrips ? 8 : kWhole;
  static constexpr u32 kDown = kTilePieces / kWhole;
  static_assert(!kAlongK || Threads % kAcross == 0, "the threads must cover whole lines");

  // Where lanes lie across the lines, so many neighbours have the same depth. So do two whose
  // pieces widen to two chunks, as eight of those in one line would meet in the banks.
  static constexpr u32 lanes_of_a_depth() {
    const bool is_crowded = kAlongK && kDepth * kLdsBits == 256 && kAcross > 4;
    u32 lanes = View::kLanesAcrossLines ? Threads / kAcross : is_crowded ? 2 : 1;
    while (Lds::kLines % lanes != 0 || Threads / kAcross % lanes != 0) --lanes;
    return lanes;
  }
  static constexpr u32 kAbreast = lanes_of_a_depth();

  struct Piece {
    static constexpr u32 kLines = Stager::kLines, kDepth = Stager::kDepth, kLoads = Stager::kLoads;
    u32 index;

    CK_DEVICE u32 line() const {
      if (kAlongK) return index / (kAcross * kAbreast) * kAbreast + index % kAbreast;
      if (kAcross == kWhole) return index % kAcross * kLines;
      return (index % strip() + index / strip() / kDown * strip()) * kLines;
    }
    CK_DEVICE u32 depth() const {
      if (kAlongK) return thread_index() / kAbreast % kAcross * kDepth;
      return (kAcross == kWhole ? index / kAcross : index / strip() % kDown) * kDepth;
    }

    // What strips of 8 leave goes in strips of 4, 2 and 1.
    CK_DEVICE u32 strip() const {
      const auto is_past = [&](u32 width) CK_INLINE {
        return kWhole % width != 0 && index >= kWhole / width * width * kDown;
      };
      return 8U >> (is_past(8) + is_past(4) + is_past(2));
    }
  };

 public:
  static constexpr int kMoves = kPieces * (kLines + kLoads);  // of refill()
  static constexpr bool is_load(u32 move) { return move % (kLines + kLoads) >= kLines; }

  CK_DEVICE Stager(const typename View::Tensor& tensor, typename View::Origin origin, Lds lds)
      : view_(tensor, origin), lds_(lds) {
#pragma unroll
    for (u32 piece = 0; piece < kPieces; ++piece) pieces_[piece].index = index_of(piece);
    view_.locate(origin, pieces_, cursors_);
  }

  CK_DEVICE View& view() { return view_; }

  // Later stores go to the tile at `base`.
  CK_DEVICE void aim(u8* base) { lds_.base = base; }

  // Starts loading the tile at k.
  CK_DEVICE void load_global(u32 k) {
#pragma unroll
    for (u32 i = 0; i < kPieces * kLoads; ++i) load_global(k, i / kLoads, i % kLoads);
  }

  // The same for a tile that may cross the end of k.
  CK_DEVICE void load_global_last(u32 k) {
    if constexpr (View::kLoadsLastApart) {
#pragma unroll
      for (u32 piece = 0; piece < kPieces; ++piece) {
        load_factors(piece, view_.load_last(cursors_[piece], pieces_[piece], k, loads_[piece]));
      }
    } else {
      load_global(k);
    }
  }

  CK_DEVICE void store_lds() {
#pragma unroll
    for (u32 i = 0; i < kPieces * kLines; ++i) store_lds(i / kLines, i % kLines);
  }

  // Calls `visit(line, k, load)` for each load that this thread would store.
  template <class Visit>
  CK_DEVICE void for_each_load(Visit&& visit) const {
#pragma unroll
    for (u32 i = 0; i < kPieces * kLoads; ++i) {
      const Piece piece = pieces_[i / kLoads];
      if (is_spare(i / kLoads)) return;
      visit(piece.line(), piece.depth() + i % kLoads, loads_[i / kLoads][i % kLoads]);
    }
  }

  // One of the moves that make up store_lds() and load_global(k), for a loop to spread among its
  // multiplications.
  template <u32 Move>
  CK_DEVICE void refill(u32 k) {
    constexpr u32 kPiece = Move / (kLines + kLoads), kStep = Move % (kLines + kLoads);
    if constexpr (kStep < kLines) {
      store_lds(kPiece, kStep);
    } else {
      load_global(k, kPiece, kStep - kLines);
    }
  }

 private:
  static constexpr bool has_spare_threads(u32 piece) { return (piece + 1) * Threads > kTilePieces; }

  static CK_DEVICE bool is_spare(u32 piece) {
    return has_spare_threads(piece) && thread_index() >= kTilePieces % Threads;
  }

  static CK_DEVICE u32 index_of(u32 piece) {
    const u32 index = thread_index() + piece * Threads;
    if (has_spare_threads(piece)) return hide_range(hide_range(index) % kTilePieces);
    return kAlongK ? index : hide_range(index);
  }

  CK_DEVICE void load_global(u32 k, u32 piece, u32 i) {
    loads_[piece][i] = view_.load(cursors_[piece][i], pieces_[piece], i, k);
    if (i == 0) load_factors(piece, k + pieces_[piece].depth());
  }

  CK_DEVICE void load_factors([[maybe_unused]] u32 piece, [[maybe_unused]] u32 k) {
    if constexpr (View::kHasFactors) view_.load_factors(pieces_[piece], k, factors_[piece]);
  }

  CK_DEVICE const auto& loads_of([[maybe_unused]] u32 piece) const {
    if constexpr (View::kFinishes) {
      return finished_;
    } else {
      return loads_[piece];
    }
  }

  // Line i of a piece, in LDS's type.
  CK_DEVICE Packed<Lds::kType, kDepth> line_of(u32 piece, u32 i) const {
    const Load(&loads)[kLoads] = loads_of(piece);
    static_assert(kType != Lds::kType || !View::kHasFactors);
    if constexpr (kAlongK && View::kHasFactors) {
      return factors_[piece][i].template apply<Lds::kType>(loads[0]);
    } else if constexpr (kAlongK) {
      return convert<Lds::kType>(loads[0]);
    } else if constexpr (kType != Lds::kType) {
      float values[kDepth];
#pragma unroll
      for (u32 k = 0; k < kDepth; ++k) {
        values[k] = widened(loads[k], i);
        if constexpr (View::kHasFactors) values[k] = factors_[piece][i].apply(values[k]);
      }
      constexpr bool kExact = View::Factors::kIsExact && kBits<kType> < kLdsBits;
      return Packed<Lds::kType, kDepth>::template of<kExact>(values);
    } else {
      Packed<kType, kDepth> run;
#pragma unroll
      for (int word = 0; word < run.kWords; ++word)
        run.words[word] = transposed_word(loads, i, word);
      return run;
    }
  }

  // Word `word` of the line that element i of every load makes up.
  static CK_DEVICE u32 transposed_word(const Load (&loads)[kLoads], u32 i, int word) {
    const auto halves = [](u32 high, u32 low, bool upper) CK_INLINE {
      return upper ? permute_bytes<0x07060302>(high, low) : permute_bytes<0x05040100>(high, low);
    };
    static_assert(kLdsBits >= 8);
    if constexpr (kLdsBits == 64) return loads[word / 2].words[2 * i + word % 2];
    if constexpr (kLdsBits == 32) return loads[word].words[i];
    if constexpr (kLdsBits == 16) {
      return halves(loads[2 * word + 1].words[i / 2], loads[2 * word].words[i / 2], i % 2 != 0);
    }
    if constexpr (kLdsBits == 8) {
      // Two neighbouring lines compute the same pairs, and the compiler merges them.
      const auto pairs = [&](int k) CK_INLINE {
        const u32 high = loads[k + 1].words[i / 4], low = loads[k].words[i / 4];
        return i % 4 < 2 ? permute_bytes<0x05010400>(high, low)
                         : permute_bytes<0x07030602>(high, low);
      };
      return halves(pairs(4 * word + 2), pairs(4 * word), i % 2 != 0);
    }
  }

  CK_DEVICE void store_lds(u32 piece, u32 i) {
    if constexpr (View::kFinishes) {
      if (i == 0) view_.finish(loads_[piece], cursors_[piece], finished_);
    }
    if (!Branchless && is_spare(piece)) return;
    const auto run = line_of(piece, i);
    constexpr int kWords = smaller(run.kWords, 4);
    // Such a piece lies a constant number of lines after the thread's first.
    const bool follows_first = kAlongK && !has_spare_threads(piece);
    const u32 first = pieces_[follows_first ? 0 : piece].line();
    const u32 step = follows_first ? piece * (Threads / kAcross) : i;
#pragma unroll
    for (int at_word = 0; at_word < run.kWords; at_word += kWords) {
      Words<kWords> words;
#pragma unroll
      for (int word = 0; word < kWords; ++word) words[word] = run.words[at_word + word];
      write_lds(
          lds_.base + Lds::offset(first, step, pieces_[piece].depth() * kLdsBits / 8 + at_word * 4),
          words);
    }
  }

  View view_;
  Lds lds_;
  Piece pieces_[kPieces];
  typename View::Cursor cursors_[kPieces][kLoads];
  typename View::Raw loads_[kPieces][kLoads];
  Load finished_[kLoads];  // of the piece that is being stored
  typename View::Factors factors_[kPieces][kLines];
};

}  // namespace ck_jit::device

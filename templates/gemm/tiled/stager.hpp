// Moves tiles of A or B from memory through registers into LDS, transposing and converting them.
#pragma once

#include "templates/gemm/tiled/lds_tile.hpp"

namespace ck_jit::device {

// The last tile along k is cut into granules, which move back whole, so that A and B agree.
constexpr u32 kGranule = 128 / smaller(smaller(kBits<kA.type>, kBits<kB.type>), kBits<kLdsTypeA>);
constexpr bool kMayEndInTile = kK == kDynamic || kK % kTileK != 0;

template <bool IsB>
class Stager {
  using S = Side<IsB>;
  static constexpr Type kType = S::kType;
  static constexpr int kTypeBits = kBits<kType>;
  static constexpr int kLdsBits = kBits<S::kLdsType>;
  static constexpr bool kHasZeros = IsB && kBScale.zero_points;
  using Load = Packed<kType, S::kVector>;
  using Zero = Packed<kBScale.type, 1>;

  // A transposed piece is as deep as a chunk, or shallower where that keeps more threads at work.
  static constexpr u32 transposed_depth() {
    u32 depth = 128 / kLdsBits;
    while (depth * kLdsBits > 32 && depth > 1 &&
           S::kLines / S::kVector * (kTileK / depth) * 4 < kThreads * 3) {
      depth /= 2;
    }
    return depth;
  }

  // A thread moves pieces of kPieceLines x kDepth elements.
  static constexpr u32 kPieceLines = S::kAlongK ? 1 : S::kVector;
  static constexpr u32 kDepth = S::kAlongK ? S::kVector : transposed_depth();
  static constexpr u32 kLoads = S::kAlongK ? 1 : kDepth;
  static constexpr u32 kTilePieces = S::kLines / kPieceLines * (kTileK / kDepth);
  static constexpr u32 kPieces = ceil_div(kTilePieces, kThreads);

 public:
  // What refill() does, in steps that the main loop spreads among its multiplications.
  static constexpr int kMoves = kPieces * (kPieceLines + kLoads);

  CK_DEVICE Stager(const Product& product, S side, u8* lds)
      : product_(product), side_(side), lds_(lds), ld_(IsB ? product.p.b.ld : product.p.a.ld) {
    base_ = IsB ? product.b() : product.a();
#pragma unroll
    for (u32 piece = 0; piece < kPieces; ++piece) indices_[piece] = piece_index(piece);
    if constexpr (kGeneric) return;
    if (S::kAlongK) base_ = advance<kType>(base_, side.first * ld_);
    const auto ld_bytes = static_cast<u32>(ld_ * kTypeBits / 8);
#pragma unroll
    for (u32 piece = 0; piece < kPieces; ++piece) {
      const u32 channel = side.channel(line(piece), kPieceLines);
#pragma unroll
      for (u32 i = 0; i < kLoads; ++i) {
        offsets_[piece][i] = S::kAlongK
                                 ? (channel - side.first) * ld_bytes + depth(piece) * kTypeBits / 8
                                 : (depth(piece) + i) * ld_bytes + channel * (kTypeBits / 8);
      }
    }
  }

  // Starts loading the whole tile at k.
  CK_DEVICE void fetch(u32 k) {
#pragma unroll
    for (u32 i = 0; i < kPieces * kLoads; ++i) fetch(k, i / kLoads, i % kLoads);
  }

  // The same for a tile that may cross the end of k.
  CK_DEVICE void fetch_last(u32 k) {
    if constexpr (kGeneric || !kMayEndInTile) {
      fetch(k);
    } else {
#pragma unroll
      for (u32 piece = 0; piece < kPieces; ++piece) {
        const u32 within = depth(piece) % kGranule;
        const u32 back = moved_back(k + depth(piece) - within, kGranule, product_.k());
        const Global tile = at(static_cast<i64>(k) - back);
#pragma unroll
        for (u32 i = 0; i < kLoads; ++i) {
          loads_[piece][i] = read(tile + offsets_[piece][i]);
          erase_repeats(loads_[piece][i], unbounded(static_cast<i32>(back - within - i)));
        }
        fetch_zeros(piece, k + depth(piece) - back);
      }
    }
  }

  CK_DEVICE void deposit() const {
#pragma unroll
    for (u32 i = 0; i < kPieces * kPieceLines; ++i) deposit(i / kPieceLines, i % kPieceLines);
  }

  // Step `Move` of depositing the fetched tile and fetching the one at k in its place.
  template <u32 Move>
  CK_DEVICE void refill(u32 k) {
    constexpr u32 kPiece = Move / (kPieceLines + kLoads);
    constexpr u32 kStep = Move % (kPieceLines + kLoads);
    if constexpr (kStep < kPieceLines) {
      deposit(kPiece, kStep);
    } else {
      fetch(k, kPiece, kStep - kPieceLines);
    }
  }

 private:
  // Neighbouring threads take neighbouring addresses. Spare threads load some piece again.
  static constexpr bool has_spares(u32 piece) { return (piece + 1) * kThreads > kTilePieces; }
  static CK_DEVICE u32 piece_index(u32 piece) {
    const u32 index = thread_index() + piece * kThreads;
    if (has_spares(piece)) return unbounded(unbounded(index) % kTilePieces);
    return S::kAlongK ? index : unbounded(index);
  }
  CK_DEVICE u32 line(u32 piece) const {
    constexpr u32 kAcross = S::kAlongK ? kTileK / kDepth : S::kLines / kPieceLines;
    return S::kAlongK ? indices_[piece] / kAcross : indices_[piece] % kAcross * kPieceLines;
  }
  CK_DEVICE u32 depth(u32 piece) const {
    if (S::kAlongK) return thread_index() % (kTileK / kDepth) * kDepth;
    return indices_[piece] / (S::kLines / kPieceLines) * kDepth;
  }

  CK_DEVICE Global at(i64 k) const { return advance<kType>(base_, S::kAlongK ? k : k * ld_); }

  static CK_DEVICE Load read(Global address) {
    CK_TRACE(operand_read, address, sizeof(Load));
    return Load::load_whole(address);
  }

  CK_DEVICE void fetch(u32 k, u32 piece, u32 i) {
    if constexpr (kGeneric) {
      loads_[piece][i] = read_checked(line(piece), k + depth(piece) + i);
    } else {
      // Hidden from the optimiser, the offset stays 32 bits wide beside a scalar base, and the
      // load needs no vector arithmetic.
      CK_IN_REGISTER(offsets_[piece][i]);
      loads_[piece][i] = read(at(k) + offsets_[piece][i]);
    }
    if (i == 0) fetch_zeros(piece, k + depth(piece));
  }

  // The generic kernel's load: 64-bit addresses, any alignment, zeros past either edge.
  CK_DEVICE Load read_checked(u32 at_line, u32 k) const {
    const u32 channel = side_.channel(at_line);
    const u32 start = side_.first + at_line % S::kHalfLines;
    if (k >= product_.k() || start >= side_.extent) return {};
    const u32 count = S::kAlongK ? product_.k() - k : side_.extent - start;
    const Global address =
        advance<kType>(base_, S::kAlongK ? channel * ld_ + k : k * ld_ + channel);
    if (count >= S::kVector && takes_vector<sizeof(Load)>(address)) return read(address);

    constexpr Type kUnit = kType == Type::u4 || kType == Type::f64 ? Type::i32 : kType;
    constexpr u32 kPerWord = 32 / kBits<kUnit>;
    const u32 units = smaller(count, S::kVector) * kTypeBits / kBits<kUnit>;
    Load run = {};
#pragma unroll 1
    for (u32 i = 0; i < units; ++i) {
      const u32 bits = Packed<kUnit, 1>::load_whole(advance<kUnit>(address, i)).words[0];
#pragma unroll
      for (u32 word = 0; word < Load::kWords; ++word) {
        run.words[word] |= word == i / kPerWord ? bits << (i % kPerWord * kBits<kUnit>) : 0;
      }
    }
    return run;
  }

  // Zeroes the first `count` places along k, which the tile before this one covers.
  static CK_DEVICE void erase_repeats(Load& run, i32 count) {
#pragma unroll
    for (int word = 0; word < Load::kWords; ++word) {
      const i32 bits = S::kAlongK ? count * kTypeBits - 32 * word : count * 32;
      run.words[word] &= bits >= 32 ? 0 : ~0U << larger(bits, 0);
    }
  }

  CK_DEVICE void fetch_zeros([[maybe_unused]] u32 piece, [[maybe_unused]] u32 k) {
    if constexpr (kHasZeros) {
      k = smaller(k, product_.k() - 1);
#pragma unroll
      for (u32 i = 0; i < kPieceLines; ++i) {
        const u32 channel = side_.channel(line(piece) + i);
        zeros_[piece][i] = Zero::load_whole(product_.scale_at<true>(product_.p.b_zero, channel, k));
      }
    }
  }

  // Line i of a piece, in LDS's type. Scales wait for the sums, as a scaled weight may not fit it.
  CK_DEVICE Packed<S::kLdsType, kDepth> line_of(u32 piece, u32 i) const {
    const Load(&loads)[kLoads] = loads_[piece];
    if constexpr (kType != S::kLdsType) {
      float zero = kType == Type::u4 ? 8 : 0;
      if (kHasZeros) zero = zeros_[piece][i].get(0);
      float values[kDepth];
#pragma unroll
      for (u32 k = 0; k < kDepth; ++k) {
        values[k] = (S::kAlongK ? loads[0].get(k) : loads[k].get(i)) - zero;
      }
      return Packed<S::kLdsType, kDepth>::template of<!kHasZeros>(values);
    } else if constexpr (S::kAlongK) {
      return loads[0];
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
    if constexpr (kTypeBits == 64) return loads[word / 2].words[2 * i + word % 2];
    if constexpr (kTypeBits == 32) return loads[word].words[i];
    if constexpr (kTypeBits == 16) {
      return halves(loads[2 * word + 1].words[i / 2], loads[2 * word].words[i / 2], i % 2 != 0);
    }
    if constexpr (kTypeBits == 8) {
      // Two neighbouring lines share this step.
      const auto pairs = [&](int k) CK_INLINE {
        const u32 high = loads[k + 1].words[i / 4], low = loads[k].words[i / 4];
        return i % 4 < 2 ? permute_bytes<0x05010400>(high, low)
                         : permute_bytes<0x07030602>(high, low);
      };
      return halves(pairs(4 * word + 2), pairs(4 * word), i % 2 != 0);
    }
  }

  CK_DEVICE void deposit(u32 piece, u32 i) const {
    // In the pipeline a branch would cost more than spare threads storing the same values again.
    if (!kPipelined && has_spares(piece) && thread_index() >= kTilePieces % kThreads) return;
    const auto run = line_of(piece, i);
    constexpr int kWords = smaller(run.kWords, 4);
    const bool follows_first = S::kAlongK && !has_spares(piece);
    const u32 first = line(follows_first ? 0 : piece);
    const u32 step = follows_first ? piece * (kThreads * kDepth / kTileK) : i;
#pragma unroll
    for (int at_word = 0; at_word < run.kWords; at_word += kWords) {
      Words<kWords> words;
#pragma unroll
      for (int word = 0; word < kWords; ++word) words[word] = run.words[at_word + word];
      write_lds(lds_ + S::offset(first, step, depth(piece) * kLdsBits / 8 + at_word * 4), words);
    }
  }

  const Product& product_;
  S side_;
  u8* lds_;
  i64 ld_;
  Global base_;
  u32 indices_[kPieces];
  u32 offsets_[kPieces][kLoads];
  Load loads_[kPieces][kLoads];
  Zero zeros_[kPieces][kPieceLines];
};

}  // namespace ck_jit::device

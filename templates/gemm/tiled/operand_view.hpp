// The views of A and B. An implicit GEMM specialises OperandView with its own.
#pragma once

#include "templates/gemm/tiled/side.hpp"
#include "templates/tile/factors.hpp"
#include "templates/tile/view.hpp"

namespace ck_jit::device {

template <class C, bool IsB>
struct OperandViewBase : ViewBase<Side<C, IsB>::kType, Side<C, IsB>::kAlongK> {
  using Tensor = GemmOperands<C>;
  using Origin = Side<C, IsB>;
  static constexpr ScaleKind kScale = IsB ? C::kBScale : C::kAScale;
  static constexpr bool kHasFactors =
      kScale.zero_points || (kScale.folded && !C::kInstructionScales);
  using Factors =
      Choose<kScale.zero_points, ZeroPoint<kScale.type>,
             Microscales<kScale.type, kScale.folded ? ceil_div(Origin::kVector, kScale.size) : 1>>;

  // Each part has the factor of its last element: one that was moved back may start a group early.
  template <class Piece>
  static CK_DEVICE void read_factors(const Tensor& gemm, const Origin& side, Piece piece, u32 k,
                                     Factors* factors) {
#pragma unroll
    for (u32 n = 0; n < Piece::kLines * Factors::kParts; ++n) {
      const u32 i = n / Factors::kParts, part = n % Factors::kParts;
      const u32 last = smaller(k + (part + 1) * Piece::kDepth / Factors::kParts, gemm.k()) - 1;
      const u32 channel = side.channel(piece.line() + i);
      factors[i].parts[part].load(kScale.zero_points ? gemm.b_zero(channel, last)
                                                     : gemm.template scale<IsB>(channel, last));
    }
  }
};

// A specialised kernel's: it keeps a 32-bit offset for each load, and moves loads back at the
// edges. A group along k may be shorter than a vector, so there loads past its end give zeros.
template <class C, bool IsB, bool Generic = C::kGeneric, bool Implicit = C::kIsImplicit>
class OperandView : public OperandViewBase<C, IsB> {
  using S = Side<C, IsB>;
  using Base = OperandViewBase<C, IsB>;
  static constexpr int kTypeBits = kBits<S::kType>;
  // The last tile along k is cut into granules, which move back whole, so that A and B agree.
  static constexpr u32 kGranule =
      128 / smaller(smaller(kBits<C::kA.type>, kBits<C::kB.type>), kBits<C::Mma::kTypeA>);
  // Where vectors must be aligned, f64 rows of an odd length are moved an element at a time.
  static constexpr u32 kRowLength = S::kAlongK ? C::kK : S::kStaticExtent;
  static constexpr bool kMayHalve = kNeedsAlignment && S::kType == Type::f64 && !C::kGroupsDepth &&
                                    (kRowLength == kDynamic || kRowLength % 2 != 0);

 public:
  using Load = typename Base::Load;
  using Cursor = u32;  // bytes from the tile's start
  static constexpr bool kLoadsLastApart =
      !C::kGroupsDepth && (C::kK == kDynamic || C::kK % C::kTileK != 0);

  CK_DEVICE OperandView(const GemmOperands<C>& gemm, const S& side)
      : gemm_(gemm),
        side_(side),
        ld_(IsB ? gemm.p.b.ld : gemm.p.a.ld),
        base_(IsB ? gemm.b() : gemm.a()),
        halves_(kMayHalve && (!takes_vector<16>(base_) || ld_ % 2 != 0 ||
                              (S::kMovesBack && (side.first | side.extent) % 2 != 0))) {}

  template <class Piece, u32 Pieces>
  CK_DEVICE void locate(const S& side, const Piece (&pieces)[Pieces],
                        Cursor (&offsets)[Pieces][Piece::kLoads]) {
    if (S::kAlongK) base_ = advance<S::kType>(base_, side.base_line() * ld_);
    const auto ld_bytes = static_cast<u32>(ld_ * kTypeBits / 8);
#pragma unroll
    for (u32 n = 0; n < Pieces; ++n) {
      const u32 channel = S::stored(gemm_, side.channel(pieces[n].line(), Piece::kLines));
#pragma unroll
      for (u32 i = 0; i < Piece::kLoads; ++i) {
        offsets[n][i] =
            S::kAlongK ? (channel - side.base_line()) * ld_bytes + pieces[n].depth() * kTypeBits / 8
                       : (pieces[n].depth() + i) * ld_bytes + channel * (kTypeBits / 8);
      }
    }
  }

  template <class Piece>
  CK_DEVICE Load load(Cursor& offset, [[maybe_unused]] Piece piece, [[maybe_unused]] u32 i,
                      u32 k) const {
    if constexpr (C::kGroupsDepth)
      return Load::template load_if<i32>(k + piece.depth() + i < gemm_.k(), tile_at(k), offset);
    // Hidden from the optimiser, the offset stays 32 bits wide beside a scalar base, and the load
    // needs no vector arithmetic.
    CK_IN_REGISTER(offset);
    return load_vector(tile_at(k) + offset, halves_);
  }

  template <class Piece>
  CK_DEVICE u32 load_last(const Cursor* offsets, Piece piece, u32 k, Load* loads) const {
    const u32 within = piece.depth() % kGranule;
    const u32 back = moved_back(k + piece.depth() - within, kGranule, gemm_.k());
    const Global tile = tile_at(static_cast<i64>(k) - back);
#pragma unroll
    for (u32 i = 0; i < Piece::kLoads; ++i) {
      loads[i] = load_vector(tile + offsets[i], kMayHalve);
      erase_repeats(loads[i], hide_range(static_cast<i32>(back - within - i)));
    }
    return k + piece.depth() - back;
  }

  template <class Piece>
  CK_DEVICE void load_factors(Piece piece, u32 k, typename Base::Factors* factors) const {
    Base::read_factors(gemm_, side_, piece, k, factors);
  }

  template <class Piece>
  CK_DEVICE void copy(u8* chunks, Cursor offset, [[maybe_unused]] Piece piece, u32 k,
                      bool wanted) const {
    if constexpr (C::kGroupsDepth) {
      copy_or_zero(chunks, tile_at(k), offset, wanted && k + piece.depth() < gemm_.k());
    } else {
#if __CUDA_ARCH__ >= 800
      // These copies bypass L1, so one slice of L2 would serve all repeats of the last line. What
      // LDS holds instead reaches only sums that are never stored.
      if (!side_.holds(piece.line())) offset = kNowhere;
      if (kMayHalve) return copy_to_lds(chunks, tile_at(k), offset, wanted, halves_);
#endif
      copy_to_lds(chunks, tile_at(k), offset, wanted);
    }
  }

 private:
  static CK_DEVICE Load load_vector(Global address, bool halves) {
    return halves ? Load::gather(address, 1, S::kVector) : Base::load_vector(address);
  }

  // What a Cursor counts from.
  CK_DEVICE Global tile_at(i64 k) const {
    return advance<S::kType>(base_, S::kAlongK ? k : k * ld_);
  }

  // Zeroes the first `count` places along k, which the tile before this one covers.
  static CK_DEVICE void erase_repeats(Load& run, i32 count) {
#pragma unroll
    for (int word = 0; word < Load::kWords; ++word) {
      const i32 bits = S::kAlongK ? count * kTypeBits - 32 * word : count * 32;
      run.words[word] &= bits >= 32 ? 0 : ~0U << larger(bits, 0);
    }
  }

  const GemmOperands<C>& gemm_;
  S side_;
  i64 ld_;
  Global base_;
  bool halves_;
};

// The generic kernel's: it takes any stride and alignment, and gives zeros past the edges.
template <class C, bool IsB>
class OperandView<C, IsB, true, false> : public OperandViewBase<C, IsB> {
  using S = Side<C, IsB>;
  using Base = OperandViewBase<C, IsB>;

 public:
  using Load = typename Base::Load;

  CK_DEVICE OperandView(const GemmOperands<C>& gemm, S side)
      : gemm_(gemm),
        side_(side),
        ld_(IsB ? gemm.p.b.ld : gemm.p.a.ld),
        base_(IsB ? gemm.b() : gemm.a()) {}

  template <class Piece>
  CK_DEVICE Load load(typename Base::Cursor /*cursor*/, Piece piece, u32 i, u32 k) const {
    return load_checked(piece.line(), k + piece.depth() + i);
  }

  template <class Piece>
  CK_DEVICE void load_factors(Piece piece, u32 k, typename Base::Factors* factors) const {
    Base::read_factors(gemm_, side_, piece, k, factors);
  }

 private:
  CK_DEVICE Load load_checked(u32 line, u32 k) const {
    const u32 channel = S::stored(gemm_, side_.channel(line));
    const u32 start = side_.first + line % S::kHalfLines;
    if (k >= gemm_.k() || start >= side_.extent) return {};
    const u32 count = S::kAlongK ? gemm_.k() - k : side_.extent - start;
    const Global address =
        advance<S::kType>(base_, S::kAlongK ? channel * ld_ + k : k * ld_ + channel);
    if (count >= S::kVector && takes_vector<sizeof(Load)>(address))
      return Base::load_vector(address);

    constexpr Type kUnit = S::kType == Type::u4 || S::kType == Type::f64 ? Type::i32
                           : S::kType == Type::f4e2m1                    ? Type::i8
                                                                         : S::kType;
    constexpr u32 kPerWord = 32 / kBits<kUnit>;
    const u32 units = smaller(count, S::kVector) * kBits<S::kType> / kBits<kUnit>;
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

  const GemmOperands<C>& gemm_;
  S side_;
  i64 ld_;
  Global base_;
};

}  // namespace ck_jit::device

// AMD's views for channels first, where a vector is neighbouring pixels of one row and may start at
// any address.
//
// A vector that would leave its plane moves back inside, and is rotated in registers. That is rare,
// so most cost only one instruction a word, which also zeroes the padding.
#pragma once

#include "templates/conv/operands.hpp"
#include "templates/gemm/tiled/operand_view.hpp"

namespace ck_jit::device::conv {

// How the 16 bytes that were loaded become those that are wanted.
class Mending {
 public:
  Mending() = default;
  CK_DEVICE Mending(u32 first_byte, u32 end_byte, u32 rotation)
      : bits_(((1U << end_byte) - (1U << first_byte)) | rotation % kChunk << 16) {}

  CK_DEVICE bool rotates_words() const { return bits_ >> 18 != 0; }

  CK_DEVICE void rotate_words(Words<4>& x) const {
    const bool by_one = (bits_ >> 18 & 1) != 0, by_two = (bits_ >> 19) != 0;
    const Words<4> once = by_one ? Words<4>{x[1], x[2], x[3], x[0]} : x;
    x = by_two ? Words<4>{once[2], once[3], once[0], once[1]} : once;
  }

  // After rotate_words().
  CK_DEVICE Words<4> select(const Words<4>& x) const {
    constexpr u32 kOnes = 0x01010101;
    Words<4> mended;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const u32 kept = ((bits_ >> 4 * i & 15) * 0x00204081 & kOnes) * 0xff;
      const u32 selectors = 0x03020100 + (bits_ >> 16 & 3) * kOnes;
      mended[i] =
          select_bytes(x[(i + 1) % 4], x[i], (selectors & kept) | (kZeroByte * kOnes & ~kept));
    }
    return mended;
  }

 private:
  u32 bits_ = 0;  // one for each byte that is kept, then the rotation
};

// The source, or dy. In the filters' gradient its pixels run along k. Otherwise they are the lines,
// and each tile along k holds whole channels, so that a load keeps its tap from step to step.
template <class C, bool IsB>
class RowView : public OperandViewBase<C, IsB> {
  using L = typename C::Layer;
  using Base = OperandViewBase<C, IsB>;
  static constexpr bool kHasTaps = kIsSource<L, IsB>;
  static constexpr i32 kBytes = kBits<Base::kType> / 8;

 public:
  using Load = typename Base::Load;
  using Base::kAlongK;
  static constexpr bool kFinishes = true, kLoadsLastApart = !kAlongK;

  struct Cursor {
    Column<L> column;  // its channel counts from the tile's first
    u32 offset;
    Mending mending;
  };
  struct Raw {
    Load run;
    Mending mending;
  };

  CK_DEVICE RowView(const GemmOperands<C>& gemm, const Side<C, IsB>& side)
      : p_(params_of(gemm.p)),
        member_(gemm.inner, 0),
        ref_(with_known_stride<L, Base::kType>(kHasTaps ? p_.source : p_.other)),
        first_channel_(!kAlongK   ? 0
                       : kHasTaps ? Column<L>::at(member_, side.first).channel
                                  : side.first) {
    ref_.address +=
        (gemm.inner * (kHasTaps ? L::kInputs : L::kOutputs) + first_channel_) * ref_.channel;
    if (!kAlongK) ref_.address += Pixel<L>(p_, side.first).image * ref_.image;
  }

  template <class Piece, u32 Pieces>
  CK_DEVICE void locate(const Side<C, IsB>& side, const Piece (&pieces)[Pieces],
                        Cursor (&cursors)[Pieces][Piece::kLoads]) {
#pragma unroll
    for (u32 n = 0; n < Pieces * Piece::kLoads; ++n) {
      const Piece piece = pieces[n / Piece::kLoads];
      Cursor& cursor = cursors[n / Piece::kLoads][n % Piece::kLoads];
      if constexpr (kAlongK) {
        const u32 line = side.channel(piece.line());
        cursor.column = kHasTaps ? Column<L>::at(member_, line) : Column<L>{line};
        cursor.column.channel -= first_channel_;
      } else {
        cursor.column = Column<L>::at(member_, piece.depth() + n % Piece::kLoads);
        cursor.column.exists = cursor.column.channel < L::kTileChannels;
        aim(cursor, side.first, piece.line());
        rotates_ |= cursor.mending.rotates_words();
      }
    }
    if (!kAlongK) rotates_ = wave_any(rotates_);
  }

  template <class Piece>
  CK_DEVICE Raw load(Cursor cursor, Piece piece, u32 /*i*/, u32 k) const {
    if (kAlongK) aim(cursor, k, piece.depth());
    return {load_vector(cursor, k, true), cursor.mending};
  }

  template <class Piece>
  CK_DEVICE u32 load_last(const Cursor* cursors, Piece /*piece*/, u32 k, Raw* raws) const {
#pragma unroll
    for (u32 i = 0; i < Piece::kLoads; ++i) {
      const bool exists = channel_at(k) + cursors[i].column.channel < L::kInputs;
      raws[i] = {load_vector(cursors[i], k, exists), {}};
    }
    return k;
  }

  template <u32 Loads>
  CK_DEVICE void finish(const Raw (&raws)[Loads], const Cursor* cursors, Load* loads) const {
    const auto mending = [&](u32 i)
                             CK_INLINE { return kAlongK ? raws[i].mending : cursors[i].mending; };
#pragma unroll
    for (u32 i = 0; i < Loads; ++i) loads[i] = raws[i].run;
    if (kAlongK ? wave_any(mending(0).rotates_words()) : rotates_) {
      keep_branch();
#pragma unroll
      for (u32 i = 0; i < Loads; ++i) mending(i).rotate_words(loads[i].words);
    }
#pragma unroll
    for (u32 i = 0; i < Loads; ++i) loads[i].words = mending(i).select(loads[i].words);
  }

 private:
  static CK_DEVICE u32 channel_at(u32 k) { return k / C::kTileK * L::kTileChannels; }

  CK_DEVICE Load load_vector(const Cursor& cursor, u32 k, bool wanted) const {
    const i64 step = kAlongK ? Pixel<L>(p_, k).image * ref_.image : channel_at(k) * ref_.channel;
    return Load::load_if(wanted, reinterpret_cast<Global>(ref_.address + step),
                         static_cast<i32>(cursor.offset));
  }

  // At the pixels from `first + within` on. A vector with nothing to keep reads the tile's first.
  CK_DEVICE void aim(Cursor& cursor, u32 first, u32 within) const {
    const Pixel<L> pixel(p_, first + within);
    bool exists = pixel.exists && cursor.column.exists;
    u32 place = 0, last = kBytes - kChunk;
    i32 begin = 0, end = 0;
    for_each_axis<L>([&](int a, Axis axis) CK_INLINE {
      const u32 size = kHasTaps ? p_.source_size[a] : p_.size[a];
      const auto at =
          static_cast<i32>(kHasTaps ? pixel.at[a] * axis.pixel_step() + member_.taps[a].start +
                                          cursor.column.tap[a] * axis.tap_step()
                                    : pixel.at[a]);
      place += at * static_cast<u32>(ref_.axes[a]);
      last += (size - 1) * static_cast<u32>(ref_.axes[a]);
      if (a == kInnermost) {
        begin = larger(-at, 0);
        end = smaller(smaller<i32>(size - at, p_.counts[a] - pixel.at[a]), i32{Base::kVector});
      } else if (kHasTaps && axis.may_miss()) {
        exists &= static_cast<u32>(at) < size;
      }
    });
    exists &= begin < end;
    const u32 inside = smaller<i32>(larger<i32>(place, 0), last);
    const u32 images = pixel.image - Pixel<L>(p_, first).image;
    cursor.offset = exists ? inside + images * static_cast<u32>(ref_.image) +
                                 cursor.column.channel * static_cast<u32>(ref_.channel)
                           : 0;
    cursor.mending = exists ? Mending(begin * kBytes, end * kBytes, place - inside) : Mending();
  }

  const Params& p_;
  Member<L> member_;
  TensorRef ref_;
  u32 first_channel_;
  bool rotates_ = false;
};

// The filters beside such tiles of whole channels. What follows those in a tile is the start of the
// next channel, which meets zeros.
template <class C>
class WholeChannelsView : public OperandViewBase<C, false> {
  using L = typename C::Layer;
  using Base = OperandViewBase<C, false>;
  static constexpr u32 kBytes = kBits<Base::kType> / 8, kLength = L::kInputs * L::kTaps;

 public:
  using Load = typename Base::Load;
  using Cursor = i32;
  static constexpr bool kLoadsLastApart = true;

  CK_DEVICE WholeChannelsView(const GemmOperands<C>& gemm, const RowSide<C>& side)
      : base_(advance<Base::kType>(reinterpret_cast<Global>(params_of(gemm.p).other.address),
                                   i64{gemm.inner * L::kOutputs + side.first} * kLength)) {}

  template <class Piece, u32 Pieces>
  CK_DEVICE void locate(const RowSide<C>& side, const Piece (&pieces)[Pieces],
                        Cursor (&offsets)[Pieces][1]) const {
#pragma unroll
    for (u32 n = 0; n < Pieces; ++n) {
      const u32 line = side.channel(pieces[n].line()) - side.first;
      offsets[n][0] = (line * kLength + pieces[n].depth()) * kBytes;
    }
  }

  template <class Piece>
  CK_DEVICE Load load(Cursor offset, Piece /*piece*/, u32 /*i*/, u32 k) const {
    return Load::load_if(true, base_ + start_of(k) * kBytes, offset);
  }

  template <class Piece>
  CK_DEVICE u32 load_last(const Cursor* offset, Piece piece, u32 k, Load* load) const {
    *load = join_runs<Base::kType, 1>([&](u32 i) CK_INLINE {
      return Packed<Base::kType, 1>::load_if(start_of(k) + piece.depth() + i < kLength,
                                             base_ + start_of(k) * kBytes,
                                             static_cast<i32>(*offset + i * kBytes));
    });
    return k;
  }

 private:
  static CK_DEVICE u32 start_of(u32 k) { return k / C::kTileK * (L::kTileChannels * L::kTaps); }

  Global base_;
};

}  // namespace ck_jit::device::conv

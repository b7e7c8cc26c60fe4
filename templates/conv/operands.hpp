// The operands of the implicit product. An element's address is the sum of a term for its line and
// a term for its place along k, and the two also tell whether it exists or is padding.
#pragma once

#include "templates/conv/indices.hpp"
#include "templates/tile/mma_shape.hpp"

namespace ck_jit::device::conv {

template <class L, int Keys>
struct Term {
  typename L::Bytes offset;  // wraps around where it is negative
  u32 keys[Keys];
};

// The term of an index within a tile, which counts from what the whole tile shares.
template <class Own>
struct TileTerm {
  i64 shared;
  Own own;
};

// As bits, keys say that an element is missing where two have one in common. The lower bits stand
// for the taps of each axis.
constexpr u32 kNoColumn = 1U << 31, kNoPixel = 1U << 30;

// The strides of a tensor of activations. A specialised kernel knows the contiguous one.
template <class L, Type T>
CK_DEVICE TensorRef with_known_stride(TensorRef ref) {
  if (!L::kGeneric) (L::kChannelsLast ? ref.channel : ref.axes[kInnermost]) = kBits<T> / 8;
  return ref;
}

template <class L>
CK_DEVICE TensorRef filters_of(const Params& p) {
  if (L::kGeneric) return p.other;
  constexpr TensorRef kPacked = L::packed_filters();
  TensorRef ref = kPacked;
  ref.address = p.other.address;
  return ref;
}

template <class L>
CK_DEVICE i64 group_stride(const TensorRef& filters) {
  return L::kPass == Pass::input_grad ? L::kInputs * filters.channel : L::kOutputs * filters.image;
}

// The source as pixels by columns, as im2col would write it.
template <class C, Type T>
class Patches {
  using L = typename C::Layer;
  using Bytes = typename L::Bytes;

  static constexpr u32 first_bit(int axis) {
    u32 bit = 0;
    for (int a = axis + 1; a < kAxes; ++a)
      bit += L::axis(a).may_miss() ? L::axis(a).most_taps() : 0;
    return bit;
  }

  // Otherwise the keys are places in the source, which suits a pixel that meets only one column.
  static constexpr bool kByBits =
      first_bit(-1) <= 30 && !(L::kPass == Pass::weight_grad && L::kRunB * kBits<T> == 128);
  static constexpr int kKeys = kByBits ? 1 : kAxes - L::kOutermost;
  static constexpr u32 kNowhere = 3U << 30;
  // Where a tile lies within one tap, a step reads the tap's term from the lane of that number.
  static constexpr bool kLanesKeepTaps =
      kByBits && L::kChannelsLast && !L::kGeneric && L::kPass != Pass::weight_grad &&
      L::kInputs % C::kTileK == 0 && L::kTaps > 1 && L::kTaps <= 32;

 public:
  using Own = Term<L, kKeys>;

  CK_DEVICE Patches(const Params& p, const Member<L>& member)
      : p_(p), member_(member), ref_(with_known_stride<L, T>(p.source)) {
    if constexpr (kLanesKeepTaps) {
      const auto [offset, own] = find_column(thread_index() % 32 * L::kTapPitch, 0);
      of_tap_ = {static_cast<Bytes>(offset), {own.keys[0]}};
    }
  }

  CK_DEVICE u64 base() const { return ref_.address + member_.group * L::kInputs * ref_.channel; }

  CK_DEVICE TileTerm<Own> line(u32 first, u32 within) const {
    return L::kPass == Pass::weight_grad ? column(first, within) : pixel(first, within);
  }
  CK_DEVICE TileTerm<Own> depth(u32 first, u32 within) const {
    return L::kPass == Pass::weight_grad ? pixel(first, within) : column(first, within);
  }

  CK_DEVICE bool exists(const Own& x, const Own& y) const {
    if constexpr (kByBits) return (x.keys[0] & y.keys[0]) == 0;
    bool inside = true;
    for_each_axis<L>([&](int a, Axis axis) CK_INLINE {
      const int key = (kInnermost - a) % kKeys;
      if (key == 0 || axis.may_miss()) inside &= x.keys[key] + y.keys[key] < p_.source_size[a];
    });
    return inside;
  }

  // Of a row's first tap, for a loader that finds the row's ends itself.
  static CK_DEVICE Own for_whole_row(Own column) {
    static_assert(kByBits);
    constexpr u32 kRowBits = (1U << first_bit(kInnermost - 1)) - 1;
    column.keys[0] &= ~kRowBits;
    return column;
  }

 private:
  CK_DEVICE i32 place(const Pixel<L>& pixel, int a, Axis axis) const {
    return static_cast<i32>(pixel.at[a]) * axis.pixel_step() + member_.taps[a].start;
  }

  CK_DEVICE i64 offset_of(const Pixel<L>& pixel) const {
    i64 offset = pixel.image * ref_.image;
    for_each_axis<L>([&](int a, Axis axis)
                         CK_INLINE { offset += place(pixel, a, axis) * ref_.axes[a]; });
    return offset;
  }

  CK_DEVICE TileTerm<Own> pixel(u32 first, u32 within) const {
    const auto own = Pixel<L>::in_tile(p_, first, within);
    const i64 shared = offset_of({p_, first});
    Own term = {static_cast<Bytes>(offset_of(own) - shared), {kNoColumn}};
    for_each_index<L::kOutermost, kAxes>([&](auto index) CK_INLINE {
      constexpr int kA = decltype(index)::value;
      constexpr Axis kAxis = L::axis(kA);
      const u32 at = place(own, kA, kAxis);
      if constexpr (!kByBits) {
        term.keys[kInnermost - kA] = at;
      } else if constexpr (kAxis.may_miss()) {
        constexpr u32 kBit = first_bit(kA), kTaps = kAxis.most_taps();
        constexpr i32 kStep = kAxis.tap_step();
#pragma unroll
        for (u32 j = 0; j < kTaps; ++j)
          term.keys[0] |= at + j * kStep >= p_.source_size[kA] ? 1U << (kBit + j) : 0;
      }
    });
    if (!own.exists) term.keys[0] = kByBits ? ~0U : kNowhere;
    return {shared, term};
  }

  CK_DEVICE Bytes offset_of_taps(const Column<L>& column) const {
    Bytes offset = 0;
    for_each_axis<L>([&](int a, Axis axis) CK_INLINE {
      offset += column.tap[a] * static_cast<Bytes>(axis.tap_step() * ref_.axes[a]);
    });
    return offset;
  }

  CK_DEVICE TileTerm<Own> column(u32 first, u32 within) const {
    if constexpr (!kLanesKeepTaps) return find_column(first, within);
    const Own tap = broadcast(of_tap_, first / L::kTapPitch);
    const auto bytes = static_cast<Bytes>(ref_.channel);
    using Near = Choose<L::kPass == Pass::forward, u32, i32>;  // only backward taps go back
    return {static_cast<Near>(tap.offset + first % L::kTapPitch * bytes),
            {within * bytes, {tap.keys[0]}}};
  }

  CK_DEVICE TileTerm<Own> find_column(u32 first, u32 within) const {
    const SplitColumn<C> column(member_, first, within);
    Own term = {offset_of_taps(column.own) + column.own.channel * static_cast<Bytes>(ref_.channel),
                {kNoPixel}};
    for_each_index<L::kOutermost, kAxes>([&](auto index) CK_INLINE {
      constexpr int kA = decltype(index)::value;
      constexpr Axis kAxis = L::axis(kA);
      if constexpr (!kByBits) {
        term.keys[kInnermost - kA] = column.tap(kA) * kAxis.tap_step();
      } else if constexpr (kAxis.may_miss()) {
        constexpr u32 kBit = 1U << first_bit(kA);
        term.keys[0] |= kBit << column.tap(kA) % 32;
      }
    });
    if (!column.exists) term.keys[0] = kByBits ? ~0U : kNowhere;
    // With channels last the whole offset is within reach, and is worked out in 32 bits.
    const auto near = static_cast<typename L::Offset>(
        offset_of_taps(column.shared) +
        (L::kChannelsLast ? column.shared.channel * static_cast<Bytes>(ref_.channel) : 0));
    return {near + (L::kChannelsLast ? 0 : column.shared.channel * ref_.channel), term};
  }

  const Params& p_;
  Member<L> member_;
  TensorRef ref_;
  Own of_tap_ = {};
};

// For operands whose lines are the result's channels. Those past the last repeat the last `Run`.
template <class L, u32 Run>
struct ByResultChannel {
  using Own = Term<L, 1>;

  static CK_DEVICE TileTerm<Own> line_term(u32 first, u32 within, i64 stride) {
    const u32 channel = smaller(first + within, L::kOutputs - Run);
    return {first * stride, {static_cast<typename L::Bytes>((i64{channel} - first) * stride), {}}};
  }
  static CK_DEVICE bool exists(const Own& x, const Own& y) { return (x.keys[0] | y.keys[0]) == 0; }
};

template <class C, u32 LineRun>
class Filters : public ByResultChannel<typename C::Layer, LineRun> {
  using L = typename C::Layer;

 public:
  using Own = Term<L, 1>;

  CK_DEVICE Filters(const Params& p, const Member<L>& member)
      : member_(member), ref_(filters_of<L>(p)) {}

  CK_DEVICE u64 base() const { return ref_.address + member_.group * group_stride<L>(ref_); }

  CK_DEVICE TileTerm<Own> line(u32 first, u32 within) const {
    return this->line_term(first, within, ref_.image);
  }

  CK_DEVICE TileTerm<Own> depth(u32 first, u32 within) const {
    using Bytes = typename L::Bytes;
    const SplitColumn<C> column(member_, first, within);
    const u32 is_missing = column.exists ? 0 : 1;
    if constexpr (L::kFiltersAreMatrix) {
      constexpr u32 kBytes = L::kFilterBits / 8;
      return {i64{first} * kBytes, {within * kBytes, {is_missing}}};
    }
    i64 shared = column.shared.channel * ref_.channel;
    i64 own = column.own.channel * ref_.channel;
    for_each_axis<L>([&](int a, Axis axis) CK_INLINE {
      shared += (member_.taps[a].first + column.shared.tap[a] * axis.period()) * ref_.axes[a];
      own += column.own.tap[a] * axis.period() * ref_.axes[a];
    });
    return {shared, {static_cast<Bytes>(own), {is_missing}}};
  }

 private:
  Member<L> member_;
  TensorRef ref_;
};

// dy, as the result's channels by pixels.
template <class C, u32 LineRun>
class Gradient : public ByResultChannel<typename C::Layer, LineRun> {
  using L = typename C::Layer;

 public:
  using Own = Term<L, 1>;

  CK_DEVICE Gradient(const Params& p, const Member<L>& member)
      : p_(p), group_(member.group), ref_(with_known_stride<L, C::kA.type>(p.other)) {}

  CK_DEVICE u64 base() const { return ref_.address + group_ * L::kOutputs * ref_.channel; }

  CK_DEVICE TileTerm<Own> line(u32 first, u32 within) const {
    return this->line_term(first, within, ref_.channel);
  }

  CK_DEVICE TileTerm<Own> depth(u32 first, u32 within) const {
    const auto own = Pixel<L>::in_tile(p_, first, within);
    const i64 shared = offset_of({p_, first});
    return {shared,
            {static_cast<typename L::Bytes>(offset_of(own) - shared), {own.exists ? 0U : 1U}}};
  }

 private:
  CK_DEVICE i64 offset_of(const Pixel<L>& pixel) const {
    i64 offset = pixel.image * ref_.image;
    for_each_axis<L>([&](int a, Axis /*axis*/) CK_INLINE { offset += pixel.at[a] * ref_.axes[a]; });
    return offset;
  }

  const Params& p_;
  u32 group_;
  TensorRef ref_;
};

// The result's contiguous axis is always D's rows, so with channels first the source is B.
template <class L, bool IsB>
constexpr bool kIsSource = IsB == (L::kPass == Pass::weight_grad || !L::kChannelsLast);

// A or B, in runs of neighbours that exist or are missing together.
template <class C, bool IsB>
struct Gathered {
  using L = typename C::Layer;
  static constexpr Type kType = IsB ? C::kB.type : C::kA.type;
  static constexpr bool kAlongK = IsB ? !C::kB.row_major : C::kA.row_major;
  static constexpr u32 kRun = IsB ? L::kRunB : L::kRunA, kRuns = 128 / kBits<kType> / kRun;

  using Operand = Choose<kIsSource<L, IsB>, Patches<C, kType>,
                         Choose<L::kPass == Pass::weight_grad, Gradient<C, kAlongK ? 1 : kRun>,
                                Filters<C, kAlongK ? 1 : kRun>>>;
  using Own = typename Operand::Own;
  using Run = Packed<kType, kRun>;

  static CK_DEVICE Run load(const Operand& operand, u64 base, const Own& x, const Own& y) {
    using Offset = typename L::Offset;
    return Run::load_if(operand.exists(x, y), reinterpret_cast<Global>(base),
                        static_cast<Offset>(x.offset), static_cast<Offset>(y.offset));
  }
};

}  // namespace ck_jit::device::conv

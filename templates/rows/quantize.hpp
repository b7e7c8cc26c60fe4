// Quantisation: a scale that brings the largest magnitude to the end of a type's range.
#pragma once

#include "templates/rows/totals.hpp"
#include "templates/tile/fp4.hpp"

namespace ck_jit::device::rows {

// The function of a kernel that only quantises.
struct Unchanged {
  template <class Real>
  CK_DEVICE Real operator()(Real x) const {
    return x;
  }
};

template <class C>
class Quantizer {
 public:
  explicit CK_DEVICE Quantizer(Largest largest)
      : scale_(largest.bits == 0 ? 1 : scale_of(largest.bits)) {}

  CK_DEVICE void save(const Params& p, i64 index) const {
    if constexpr (C::kScale == Type::f8e8m0) {
      store(element<C::kScale>(p.scale, index), static_cast<u8>(bit_cast<u32>(scale_) >> 23));
    } else {
      store_value<C::kScale>(p.scale, index, scale_);
    }
  }

  template <class Real>
  CK_DEVICE Packed<C::kY, C::kWidth> operator()(const Real (&values)[C::kWidth]) const {
    const float inverse = fast_reciprocal(scale_);
    const auto scaled = [&](u32 i) CK_INLINE {
      return static_cast<float>(values[smaller(i, C::kWidth - 1)]) * inverse;
    };
    Packed<C::kY, C::kWidth> packet = {};
    if constexpr (C::kY != Type::f4e2m1) {
      unroll<ceil_div(C::kWidth, 4)>([&](u32 word) CK_INLINE {
        packet.words[word] =
            permute_bytes<0x05040100>(pair(scaled(4 * word + 2), scaled(4 * word + 3)),
                                      pair(scaled(4 * word), scaled(4 * word + 1)));
      });
    } else if constexpr (C::kWidth > 1) {
      unroll<C::kWidth>(
          [&](u32 i) CK_INLINE { packet.words[i / 8] |= encode_fp4(scaled(i)) << i % 8 * 4; });
    } else {
      // Two lanes share a byte, and both write all of it.
      const u32 own = encode_fp4(scaled(0)) << thread_index() % 2 * 4;
      packet.words[0] = own | shuffle_xor<1>(own);
    }
    return packet;
  }

 private:
  // It is never subnormal, so that it has a reciprocal. A NaN among the values becomes theirs, and
  // so does an infinity that the scale's type lacks.
  static CK_DEVICE float scale_of(u32 largest) {
    constexpr u32 kInfinity = 0x7f800000;
    const float exact = bit_cast<float>(largest) / C::kLimit;
    if constexpr (C::kScale == Type::f32) return exact < 0x1p-126F ? 0x1p-126F : exact;
    if (largest >= kInfinity) return bit_cast<float>(0x7fc00000);
    if constexpr (C::kScale == Type::f8e4m3) return round_to<Type::f8e4m3>(larger(exact, 0x1p-9F));
    // The least power of two with which nothing is clipped. Whatever mantissa the largest has over
    // the limit carries into the exponent.
    const i32 over = static_cast<i32>(largest - bit_cast<u32>(float{C::kLimit})) + 0x7fffff;
    return bit_cast<float>(larger((over >> 23) + 127, 1) << 23);
  }

  // The codes of two values that are within the range, in the low bytes of a word.
  static CK_DEVICE u32 pair(float low, float high) {
    constexpr TypeTraits kType = kTraits<C::kY>;
    if constexpr (C::kY == Type::i8) {
      constexpr float kRounder = 0x1.8p23F;  // adding it leaves the nearest integer in the low bits
      return permute_bytes<0x0400>(bit_cast<u32>(high + kRounder), bit_cast<u32>(low + kRounder));
    } else {
#ifdef CK_PACKS_FNUZ
      if constexpr ((kType.encoding == Encoding::fnuz) == CK_PACKS_FNUZ) {
        return pack_fp8<kType.mantissa_bits>(low, high);
      }
#endif
      return Fp8<kType.type>::encode(high) << 8 | Fp8<kType.type>::encode(low);
    }
  }

  float scale_;
};

}  // namespace ck_jit::device::rows

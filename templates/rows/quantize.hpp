// Quantisation: a scale that brings the largest magnitude to the end of a type's range.
#pragma once

#include "templates/rows/totals.hpp"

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
  // A scale is never subnormal, so that it has a reciprocal. A NaN among the values becomes theirs.
  explicit CK_DEVICE Quantizer(Largest largest) {
    const float exact = bit_cast<float>(largest.bits) / C::kLimit;
    scale_ = largest.bits == 0 ? 1 : exact < 0x1p-126F ? 0x1p-126F : exact;
  }

  CK_DEVICE void save(const Params& p, i64 index) const {
    store_value<Type::f32>(p.scale, index, scale_);
  }

  template <class Real>
  CK_DEVICE Packed<C::kY, C::kWidth> operator()(const Real (&values)[C::kWidth]) const {
    const float inverse = fast_reciprocal(scale_);
    const auto scaled = [&](u32 i) CK_INLINE {
      return static_cast<float>(values[smaller(i, C::kWidth - 1)]) * inverse;
    };
    Packed<C::kY, C::kWidth> packet;
    unroll<ceil_div(C::kWidth, 4)>([&](u32 word) CK_INLINE {
      packet.words[word] =
          permute_bytes<0x05040100>(pair(scaled(4 * word + 2), scaled(4 * word + 3)),
                                    pair(scaled(4 * word), scaled(4 * word + 1)));
    });
    return packet;
  }

 private:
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

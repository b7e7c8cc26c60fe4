// Scales and zero points in registers, and the two kinds that a loader applies to its elements.
#pragma once

#include "templates/tile/convert.hpp"

namespace ck_jit::device {

// A scale or zero point that is loaded well before its use. It keeps its own width: the compiler
// would widen a Packed one right after the load, and so wait for that.
template <Type T>
struct Factor {
  using Bits = Choose<kBits<T> == 32, u32, Choose<kBits<T> == 16, u16, u8>>;
  Bits bits;

  CK_DEVICE void load(Global address) { bits = device::load<Bits>(address); }
  CK_DEVICE void use_from_here() {
    if constexpr (kBits<T> == 16) {
      // Alone, it would be masked to fill the register.
      Vector<u16, 2> halves;
      halves[0] = bits;
      CK_USED_FROM_HERE(halves);
      bits = halves[0];
    } else {
      u32 word = bits;
      CK_USED_FROM_HERE(word);
      __builtin_assume(word == static_cast<Bits>(word));  // or it is masked a second time
      bits = word;
    }
  }
  CK_DEVICE float get() const { return Packed<T, 1>{{bits}}.get(0); }
};

// Each of the two has the factors of one run, in kParts equal parts, and applies them to that run
// or to one element.

template <Type T>
struct ZeroPoint {
  static constexpr int kParts = 1;
  static constexpr bool kIsExact = false;
  Factor<T> parts[kParts];

  CK_DEVICE float apply(float element) const { return element - parts[0].get(); }

  template <Type To, Type From, int N>
  CK_DEVICE Packed<To, N> apply(const Packed<From, N>& run) const {
    return convert<To, T>(run, parts[0].get());
  }
};

// Those of the MX formats and NVFP4. They have so few bits that a scaled element is still exact.
template <Type T, int Parts>
struct Microscales {
  static constexpr int kParts = Parts;
  static constexpr bool kIsExact = true;
  Factor<T> parts[kParts];

  CK_DEVICE float apply(float element) const { return element * parts[0].get(); }

  template <Type To, Type From, int N>
  CK_DEVICE Packed<To, N> apply(const Packed<From, N>& run) const {
    return apply<To>(run, [](Factor<T> scale) CK_INLINE { return Fp4Table<To>::of(scale.get()); });
  }

  template <Type To, Type From, int N, class TableOf>
  CK_DEVICE Packed<To, N> apply(const Packed<From, N>& run,
                                [[maybe_unused]] TableOf table_of) const {
    static_assert(To != Type::f16 || T != Type::f8e8m0, "f16 lacks the range");
    if constexpr (From == Type::f4e2m1) {
      Fp4Table<To> tables[kParts];
#pragma unroll
      for (int part = 0; part < kParts; ++part) tables[part] = table_of(parts[part]);
      return by_words<To>(run, [&](int i) CK_INLINE {
        const int part = i * 8 * kParts / N;
        return widen_fp4<To, T == Type::f8e8m0>(run.words[i], parts[part].get(), tables[part]);
      });
    } else {
      float values[N];
#pragma unroll
      for (int i = 0; i < N; ++i) values[i] = apply(widened(run, i));
      return Packed<To, N>::template of<true>(values);
    }
  }
};

}  // namespace ck_jit::device

// Runs of elements packed into registers: their loads, stores and conversions.
#pragma once

#include "templates/arch/primitives.hpp"
#include "templates/tile/types.hpp"

namespace ck_jit::device {

template <Type T>
CK_DEVICE Global advance(Global address, i64 elements) {
  if constexpr (kBits<T> == 4) return address + (elements >> 1);
  return address + elements * (kBits<T> / 8);
}

template <int Bytes>
CK_DEVICE bool takes_vector(Global address) {
  return !kNeedsAlignment || reinterpret_cast<u64>(address) % smaller(Bytes, 16) == 0;
}

template <Type T>
struct Fp8 {
  static_assert(kTraits<T>.is_fp8(), "there is no conversion for this type");
  static constexpr bool kFnuz = kTraits<T>.encoding == Encoding::fnuz;
  static constexpr int kMantissa = kTraits<T>.mantissa_bits, kBias = kTraits<T>.bias;
  static constexpr int kShift = 23 - kMantissa;
  static constexpr u32 kLargest = kTraits<T>.largest_code(), kNan = kTraits<T>.nan_code();

  static CK_DEVICE float power_of_two(int exponent) {
    return bit_cast<float>((127 + exponent) << 23);
  }

  static CK_DEVICE float decode(u32 code) {
    if constexpr (T == Type::f8e5m2) return f16_to_float(code << 8);
    // Shifted into a float's fields, the code is off only by the difference of the biases.
    const float value =
        bit_cast<float>((code & 0x80) << 24 | (code & 0x7f) << kShift) * power_of_two(127 - kBias);
    return (kFnuz ? code : code & 0x7f) == kNan ? bit_cast<float>(0x7fc00000) : value;
  }

  static CK_DEVICE u32 encode(float value) {
    const u32 bits = bit_cast<u32>(value) & 0x7fffffff;
    if (bits > 0x7f800000) return kNan;
    const float magnitude = bit_cast<float>(bits);
    const u32 rounded = (bits + (1 << (kShift - 1)) - 1 + (bits >> kShift & 1)) >> kShift;
    const u32 code =
        magnitude < power_of_two(1 - kBias)
            ? static_cast<u32>(nearest_integer(magnitude * power_of_two(kBias - 1 + kMantissa)))
            : smaller(rounded - ((127 - kBias) << kMantissa), kLargest);
    return kFnuz && code == 0 ? 0 : code | (bit_cast<u32>(value) >> 24 & 0x80);
  }
};

// Rounds to nearest-even within [-high - 1, high], which Real holds exactly. NaN gives 0.
template <class Real>
CK_DEVICE i32 saturate(Real value, i32 high) {
  const Real rounded = nearest_integer(value);
  const Real magnitude = rounded < 0 ? -rounded : rounded;
  if (magnitude <= static_cast<Real>(high)) return static_cast<i32>(rounded);
  return rounded > 0 ? high : rounded < 0 ? -high - 1 : 0;
}

// The float from which a narrower type rounds as it would from `value` itself. A double is rounded
// to odd: towards zero, with the last bit set if anything was lost.
CK_DEVICE float before_narrowing(float value) { return value; }
CK_DEVICE float before_narrowing(double value) {
  const auto nearest = static_cast<float>(value);
  const double outward = value < 0 ? value - nearest : nearest - value;
  const u32 bits = bit_cast<u32>(nearest);
  return bit_cast<float>(outward > 0 ? (bits - 1) | 1 : outward < 0 ? bits | 1 : bits);
}

// N neighbouring elements, as they lie in memory. Indices are constants once loops are unrolled.
template <Type T, int N>
struct Packed {
  static constexpr int kBytes = (N * kBits<T> + 7) / 8;
  static constexpr int kWords = (kBytes + 3) / 4;

  Words<kWords> words;

  template <class Real = float>
  CK_DEVICE Real get(int i) const {
    if constexpr (T == Type::f64) {
      return static_cast<Real>(bit_cast<double>(Words<2>{words[2 * i], words[2 * i + 1]}));
    } else if constexpr (T == Type::u4) {
      return static_cast<Real>(words[i / 8] >> (i % 8 / 2 * 4 + i % 2 * 16) & 15);
    } else {
      const u32 bits = words[i * kBits<T> / 32] >> (i * kBits<T> % 32);
      if constexpr (T == Type::f32) {
        return static_cast<Real>(bit_cast<float>(bits));
      } else if constexpr (T == Type::i32) {
        return static_cast<Real>(static_cast<i32>(bits));
      } else if constexpr (T == Type::i8) {
        return static_cast<Real>(static_cast<i8>(bits));
      } else if constexpr (T == Type::f16) {
        return static_cast<Real>(f16_to_float(bits));
      } else if constexpr (T == Type::bf16) {
        return static_cast<Real>(bit_cast<float>(bits << 16));
      } else if constexpr (T == Type::f8e8m0) {
        // As a float's exponent, 0 would be zero and 255 infinity.
        const auto power = bit_cast<float>(larger((bits & 0xff) << 23, 1U << 22));
        return static_cast<Real>(multiply_add(power, 0.0F, power));
      } else {
        return static_cast<Real>(Fp8<T>::decode(bits & 0xff));
      }
    }
  }

  // Rounds to nearest-even. fp8 and the integers saturate. `Exact` promises that nothing rounds.
  template <bool Exact = false, class Real>
  static CK_DEVICE Packed of(const Real (&values)[N]) {
    Packed run = {};
#pragma unroll
    for (int i = 0; i < N; i += kBits<T> == 16 ? 2 : 1) {
      const Real value = values[i];
      if constexpr (T == Type::f64) {
        const auto halves = bit_cast<Words<2>>(static_cast<double>(value));
        run.words[2 * i] = halves[0];
        run.words[2 * i + 1] = halves[1];
      } else if constexpr (T == Type::f32) {
        run.words[i] = bit_cast<u32>(static_cast<float>(value));
      } else if constexpr (T == Type::i32) {
        run.words[i] = saturate<double>(value, 0x7fffffff);
      } else if constexpr (T == Type::f16 || T == Type::bf16) {
        const auto low = before_narrowing(value);
        const auto high = before_narrowing(values[smaller(i + 1, N - 1)]);
        run.words[i / 2] = T == Type::f16 ? pack_f16(low, high)
                           : Exact
                               ? permute_bytes<0x07060302>(bit_cast<u32>(high), bit_cast<u32>(low))
                               : pack_bf16(low, high);
      } else if constexpr (T == Type::i8) {
        run.words[i / 4] |= (saturate(value, 127) & 0xffU) << (i % 4 * 8);
      } else {
        run.words[i / 4] |= Fp8<T>::encode(before_narrowing(value)) << (i % 4 * 8);
      }
    }
    return run;
  }

  static CK_DEVICE Packed load_whole(Global address) {
    if constexpr (kBytes == 1) return {{load<u8>(address)}};
    if constexpr (kBytes == 2) return {{load<u16>(address)}};
    return {load<Words<kWords>>(address)};
  }

  CK_DEVICE void store_whole(Global address) const {
    if constexpr (kBytes == 1) return store(address, static_cast<u8>(words[0]));
    if constexpr (kBytes == 2) return store(address, static_cast<u16>(words[0]));
    store(address, words);
  }

  // Offset is i32 for one within kReach, or else i64. Loads that differ only in
  // `shift` share the rest of their address.
  template <class Offset>
  static CK_DEVICE Packed load_if(bool wanted, Global base, Offset bytes, Offset shift = 0) {
    if constexpr (kBytes == 1) return {{load_or_zero<u8>(base, bytes, shift, wanted)}};
    if constexpr (kBytes == 2) return {{load_or_zero<u16>(base, bytes, shift, wanted)}};
    return {load_or_zero<Words<kWords>>(base, bytes, shift, wanted)};
  }

  // The first `count` elements, at least one. The rest repeat the last.
  static CK_DEVICE Packed load_some(Global address, u32 count) {
    if (count == N && takes_vector<kBytes>(address)) return load_whole(address);
    return gather(address, 1, count);
  }

  CK_DEVICE void store_some(Global address, u32 count) const {
    if (count == N && takes_vector<kBytes>(address)) return store_whole(address);
    scatter(address, 1, count);
  }

  // The same for elements that lie `step` apart.
  static CK_DEVICE Packed gather(Global address, i64 step, u32 count) {
    Packed run = {};
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const auto element =
          Packed<T, 1>::load_whole(advance<T>(address, smaller<u32>(i, count - 1) * step));
      run.words[i * kBits<T> / 32] |= element.words[0] << (i * kBits<T> % 32);
      if constexpr (T == Type::f64) run.words[2 * i + 1] = element.words[1];
    }
    return run;
  }

  CK_DEVICE void scatter(Global address, i64 step, u32 count) const {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const Packed<T, 1> own = element(i);
      if (static_cast<u32>(i) < count) own.store_whole(advance<T>(address, i * step));
    }
  }

  // Only its own bits are meaningful.
  CK_DEVICE Packed<T, 1> element(int i) const {
    Packed<T, 1> own = {{words[i * kBits<T> / 32] >> (i * kBits<T> % 32)}};
    if constexpr (T == Type::f64) own.words[1] = words[2 * i + 1];
    return own;
  }
};

// A vector from the runs that part(first element) gives.
template <Type T, u32 Run, u32 Length = 128 / kBits<T>, class Part>
CK_DEVICE Packed<T, Length> join_runs(Part part) {
  Packed<T, Length> whole = {};
#pragma unroll
  for (u32 bit = 0; bit < Length * kBits<T>; bit += Run * kBits<T>) {
    const Packed<T, Run> run = part(bit / kBits<T>);
    if (Run * kBits<T> == 16 && bit % 32 != 0) {
      whole.words[bit / 32] = permute_bytes<0x05040100>(run.words[0], whole.words[bit / 32]);
      continue;
    }
#pragma unroll
    for (int i = 0; i < run.kWords; ++i) whole.words[bit / 32 + i] |= run.words[i] << bit % 32;
  }
  return whole;
}

// The value that storing as T and loading again gives.
template <Type T, class Real>
CK_DEVICE Real round_to(Real value) {
  const Real values[1] = {value};
  return Packed<T, 1>::of(values).template get<Real>(0);
}

}  // namespace ck_jit::device

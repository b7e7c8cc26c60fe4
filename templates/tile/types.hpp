// The element types, as one table. Host and device compile this same text.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device {

// In the order of the C API's numbers.
enum class Type {
  f64,
  f32,
  f16,
  bf16,
  i8,
  i32,
  f8e4m3,
  f8e5m2,
  f8e4m3fnuz,
  f8e5m2fnuz,
  u4,
  f4e2m1,
  f8e8m0
};

enum class Encoding {
  ieee,          // a float with infinities and NaNs
  finite,        // a float whose largest code is NaN, with no infinity
  fnuz,          // a float whose one NaN has the code of negative zero, with no infinity
  numbers,       // a float with neither
  power_of_two,  // an exponent alone, whose largest code is NaN
  signed_integer,
  unsigned_integer,
};

struct TypeTraits {
  Type type;
  char name[12];
  int bits;
  Encoding encoding;
  int mantissa_bits, bias;

  constexpr bool is_float() const { return mantissa_bits > 0; }
  constexpr bool is_fp8() const { return is_float() && bits == 8; }

  // The codes of a float.
  constexpr u64 sign_bit() const { return u64{1} << (bits - 1); }
  constexpr u64 largest_code() const {
    if (encoding == Encoding::ieee) return sign_bit() - (u64{1} << mantissa_bits) - 1;
    return sign_bit() - (encoding == Encoding::finite ? 2 : 1);
  }
  constexpr u64 nan_code() const {
    if (encoding == Encoding::fnuz) return sign_bit();
    return is_fp8() ? sign_bit() - 1 : largest_code() + 1 + (u64{1} << (mantissa_bits - 1));
  }
};

// clang-format off
inline constexpr TypeTraits kTypes[] = {
    //                               bits                        mantissa  bias
    {Type::f64,        "f64",        64, Encoding::ieee,             52, 1023},
    {Type::f32,        "f32",        32, Encoding::ieee,             23,  127},
    {Type::f16,        "f16",        16, Encoding::ieee,             10,   15},
    {Type::bf16,       "bf16",       16, Encoding::ieee,              7,  127},
    {Type::i8,         "i8",          8, Encoding::signed_integer,    0,    0},
    {Type::i32,        "i32",        32, Encoding::signed_integer,    0,    0},
    {Type::f8e4m3,     "f8e4m3",      8, Encoding::finite,            3,    7},
    {Type::f8e5m2,     "f8e5m2",      8, Encoding::ieee,              2,   15},
    {Type::f8e4m3fnuz, "f8e4m3fnuz",  8, Encoding::fnuz,              3,    8},
    {Type::f8e5m2fnuz, "f8e5m2fnuz",  8, Encoding::fnuz,              2,   16},
    {Type::u4,         "u4",          4, Encoding::unsigned_integer,  0,    0},
    {Type::f4e2m1,     "f4e2m1",      4, Encoding::numbers,           1,    1},
    {Type::f8e8m0,     "f8e8m0",      8, Encoding::power_of_two,      0,  127},
};
// clang-format on

// A type with no row does not compile.
template <Type T>
constexpr TypeTraits kTraits = kTypes[static_cast<int>(T)];

template <Type T>
constexpr int kBits = kTraits<T>.bits;

}  // namespace ck_jit::device

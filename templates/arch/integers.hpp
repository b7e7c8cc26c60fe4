// Integer types and arithmetic. Host and device compile this same text.
#pragma once

namespace ck_jit::device {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i32 = int;
using i64 = long long;

// Stands for a size that is known only at launch.
constexpr u32 kDynamic = ~0U;
// A grid is at most this wide, and goes on along y.
constexpr u32 kGridWidth = 1 << 20;

// How far from its base, either way, load_or_zero() may read.
constexpr i64 kReach = (i64{1} << 31) - 512;

template <class T>
constexpr T smaller(T x, T y) {
  return x < y ? x : y;
}

template <class T>
constexpr T larger(T x, T y) {
  return x > y ? x : y;
}

constexpr u32 ceil_div(u32 x, u32 y) { return (x + y - 1) / y; }

}  // namespace ck_jit::device

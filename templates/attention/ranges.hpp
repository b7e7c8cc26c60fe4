// A mask's arithmetic on ranges of values, which judges a whole tile at once. Rounding keeps order,
// so the ends' results bound all others.
#pragma once

#include "templates/tile/activations.hpp"

namespace ck_jit::device::attention::ranges {

struct Truth {
  bool certainly, possibly;
};

// Both ends are finite, or else NaN, which stands for any value, NaN too.
struct Range {
  float low, high;
};

CK_DEVICE Range unknown() { return {infinity() * 0, infinity() * 0}; }

CK_DEVICE Range between(float x, float y) {
  const bool finite = math::abs(x) < infinity() && math::abs(y) < infinity();
  return finite ? Range{smaller(x, y), larger(x, y)} : unknown();
}

CK_DEVICE Range exactly(float x) { return between(x, x); }

CK_DEVICE Range hull(Range x, Range y) {
  return is_nan(x.low) || is_nan(y.low) ? unknown()
                                        : Range{smaller(x.low, y.low), larger(x.high, y.high)};
}

// The range of many values. It has no branch, so that their loads can be in flight together.
struct Extent {
  float low = infinity(), high = -infinity();
  float zero = 0;  // or NaN, if any value is not finite

  static CK_DEVICE Extent of(float x) { return {x, x, x * 0}; }
  CK_DEVICE Extent operator+(Extent other) const {
    return {smaller(low, other.low), larger(high, other.high), zero + other.zero};
  }
  CK_DEVICE Range range() const { return {low + zero, high + zero}; }
};

CK_DEVICE Range negate(Range x) { return {-x.high, -x.low}; }
CK_DEVICE Range floor(Range x) { return {math::floor(x.low), math::floor(x.high)}; }
CK_DEVICE Range add(Range x, Range y) { return between(x.low + y.low, x.high + y.high); }
CK_DEVICE Range subtract(Range x, Range y) { return add(x, negate(y)); }

CK_DEVICE Range multiply(Range x, Range y) {
  return hull(between(x.low * y.low, x.low * y.high), between(x.high * y.low, x.high * y.high));
}

CK_DEVICE Range divide(Range x, Range y) {
  if (y.low <= 0 && y.high >= 0) return unknown();
  return hull(between(x.low / y.low, x.low / y.high), between(x.high / y.low, x.high / y.high));
}

CK_DEVICE Range max(Range x, Range y) {
  return is_nan(x.low) || is_nan(y.low) ? unknown()
                                        : Range{larger(x.low, y.low), larger(x.high, y.high)};
}

CK_DEVICE Range min(Range x, Range y) { return negate(max(negate(x), negate(y))); }
CK_DEVICE Range relu(Range x) { return max(x, {0, 0}); }
CK_DEVICE Range abs(Range x) { return relu(max(x, negate(x))); }
CK_DEVICE Range clamp(Range x, Range low, Range high) { return min(max(x, low), high); }

template <Type T>
CK_DEVICE Range rounded(Range x) {
  return is_nan(x.low) ? x : between(round_to<T>(x.low), round_to<T>(x.high));
}

CK_DEVICE Range select(Truth condition, Range x, Range y) {
  return condition.certainly ? x : condition.possibly ? hull(x, y) : y;
}

// `possibly` denies the opposite, so that it holds for NaN.
CK_DEVICE Truth less(Range x, Range y) { return {x.high < y.low, !(x.low >= y.high)}; }
CK_DEVICE Truth less_equal(Range x, Range y) { return {x.high <= y.low, !(x.low > y.high)}; }

CK_DEVICE Truth negate(Truth x) { return {!x.possibly, !x.certainly}; }
CK_DEVICE Truth both(Truth x, Truth y) {
  return {x.certainly && y.certainly, x.possibly && y.possibly};
}
CK_DEVICE Truth either(Truth x, Truth y) { return negate(both(negate(x), negate(y))); }
CK_DEVICE Truth equal(Range x, Range y) { return both(less_equal(x, y), less_equal(y, x)); }

}  // namespace ck_jit::device::attention::ranges

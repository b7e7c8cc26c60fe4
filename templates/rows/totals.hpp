// What a pass learns of a row. Each total has none(), the total of no values; absorb(), which takes
// in another; and merge(), after which each of a team of threads has the total of them all. of()
// makes one from a chunk: its argument calls a function with each value.
#pragma once

#include "templates/rows/chunk.hpp"
#include "templates/tile/activations.hpp"
#include "templates/tile/reduce.hpp"

namespace ck_jit::device::rows {

template <class Real, u32 N>
struct Sums {
  Real terms[N];

  static CK_DEVICE Sums none() { return {}; }
  CK_DEVICE Real& operator[](u32 i) { return terms[i]; }
  CK_DEVICE Real operator[](u32 i) const { return terms[i]; }
  CK_DEVICE void absorb(const Sums& other) { *this = *this + other; }

  CK_DEVICE Sums operator+(Sums other) const {
    unroll<N>([&](u32 i) CK_INLINE { other.terms[i] += terms[i]; });
    return other;
  }

  template <u32 Team>
  CK_DEVICE void merge(u8* lds) {
    *this = block_reduce<Add, Team>(*this, lds);
  }
};

// The mean, and the sum of the squared distances from it. Nothing is ever squared but a distance
// from a nearby value, so a large mean costs no accuracy, and a constant row has no variance.
template <class Real>
struct Moments {
  Real count, mean, squares;

  static CK_DEVICE Moments none() { return {}; }

  // Of a few values, of which `pivot` is one if there are any.
  struct Running {
    Real pivot, sum = 0, squares = 0;

    CK_DEVICE void add(Real x) {
      sum += x - pivot;
      squares = multiply_add(x - pivot, x - pivot, squares);
    }

    CK_DEVICE Moments over(u32 values) const {
      const Real shift = sum * share_of(static_cast<Real>(values));
      return {static_cast<Real>(values), pivot + shift, squares - shift * sum};
    }
  };

  template <class ForEach>
  static CK_DEVICE Moments of(Real pivot, ForEach&& for_each) {
    u32 count = 0;
    Running running = {pivot};
    for_each([&](Real x) CK_INLINE { ++count, running.add(x); });
    return running.over(count);
  }

  CK_DEVICE void absorb(const Moments& other) {
    const Real gap = other.mean - mean;
    const Real weight = count == 0 ? 1 : other.count * share_of(count + other.count);
    squares += other.squares + gap * (count * weight) * gap;
    mean += gap * weight;
    count += other.count;
  }

  // The second sum also corrects the rounding of the first.
  template <u32 Team>
  CK_DEVICE void merge(u8* lds) {
    if constexpr (Team > 1) {
      const auto first = block_reduce<Add, Team>(Sums<Real, 2>{{count, count * mean}}, lds);
      const Real share = share_of(first[0]), rough = first[1] * share, gap = mean - rough;
      const auto second =
          block_reduce<Add, Team>(Sums<Real, 2>{{count * gap, squares + count * gap * gap}}, lds);
      const Real shift = second[0] * share;
      *this = {first[0], rough + shift, second[1] - shift * second[0]};
    }
  }

  static CK_DEVICE Real share_of(Real count) {
    return math::reciprocal(max_number(count, Real(1)));
  }
};

// The largest value, and the sum of exp(value - top). The top is never -inf, whose distance from
// itself would be NaN.
template <class Real>
struct Exponentials {
  Real top, sum;

  static CK_DEVICE Exponentials none() {
    return {static_cast<Real>(sizeof(Real) == 4 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023), 0};
  }

  template <class ForEach>
  static CK_DEVICE Exponentials of(ForEach&& for_each) {
    Exponentials total = none();
    for_each([&](Real x) CK_INLINE { total.top = max_number(total.top, x); });
    for_each([&](Real x) CK_INLINE { total.sum += math::exp(x - total.top); });
    return total;
  }

  CK_DEVICE Real sum_below(Real higher) const { return sum * math::exp(top - higher); }

  CK_DEVICE void absorb(const Exponentials& other) {
    const Real higher = max_number(top, other.top);
    *this = {higher, sum_below(higher) + other.sum_below(higher)};
  }

  template <u32 Team>
  CK_DEVICE void merge(u8* lds) {
    const Real highest = block_reduce<Max, Team>(top, lds);
    *this = {highest, block_reduce<Add, Team>(sum_below(highest), lds)};
  }
};

// The largest magnitude. Floats are compared by their bits, so that a NaN wins.
struct Largest {
  u32 bits;

  static CK_DEVICE Largest none() { return {}; }
  CK_DEVICE void add(float x) { absorb({bit_cast<u32>(x) & 0x7fffffff}); }
  CK_DEVICE void absorb(Largest other) { bits = larger(bits, other.bits); }

  template <u32 Team>
  CK_DEVICE void merge(u8* lds) {
    bits = block_reduce<Max, Team>(bits, lds);
  }
};

}  // namespace ck_jit::device::rows

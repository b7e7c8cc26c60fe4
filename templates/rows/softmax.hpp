// Softmax and its logarithm: their arithmetic, as forward.hpp and backward.hpp ask for it.
#pragma once

#include "templates/rows/totals.hpp"

namespace ck_jit::device::rows {

// Of a sum of exponentials, which is at least 1.
CK_DEVICE float logarithm(float x) { return fast_log2(x) * 0.693147181F; }
CK_DEVICE double logarithm(double x) {
  double y = logarithm(static_cast<float>(x));
  unroll<2>([&](u32 /*step*/) CK_INLINE { y += x * math::exp(-y) - 1; });  // Newton's method
  return y;
}

template <class Real, bool Log>
struct Softmax {
  using Total = Exponentials<Real>;

  Real top, factor;  // the sum's reciprocal, or its logarithm

  template <class ForEach>
  static CK_DEVICE Total total_of(Real /*first*/, ForEach&& for_each) {
    return Total::of(for_each);
  }

  static CK_DEVICE Softmax of(const Params& /*p*/, Total total, u32 /*length*/) {
    return {total.top, Log ? logarithm(total.sum) : math::reciprocal(total.sum)};
  }
  CK_DEVICE void save(const Params& /*p*/, u32 /*index*/) const {}

  CK_DEVICE Real operator()(Real x) const {
    return Log ? x - top - factor : math::exp(x - top) * factor;
  }
};

// The backward pass reads the forward one's result, which needs no more done to it.
template <class Real, bool Log>
struct SoftmaxResult {
  static CK_DEVICE SoftmaxResult saved(const Params& /*p*/, u32 /*index*/) { return {}; }
  CK_DEVICE Real operator()(Real y) const { return y; }

  using GradientTotal = Sums<Real, 1>;
  static CK_DEVICE GradientTotal terms(Real y, Real g) { return {{Log ? g : g * y}}; }
  CK_DEVICE Real gradient(Real y, Real g, GradientTotal sums, Real /*inverse_length*/) const {
    return Log ? g - math::exp(y) * sums[0] : y * (g - sums[0]);
  }
};

}  // namespace ck_jit::device::rows

// RMS norm and layer norm: their arithmetic, as forward.hpp and backward.hpp ask for it.
#pragma once

#include "templates/rows/totals.hpp"

namespace ck_jit::device::rows {

template <class Real>
CK_DEVICE void save_statistic(u64 address, u32 index, Real value) {
  if (address != 0) store_value<kTypeOf<Real>>(address, index, value);
}

CK_DEVICE float inverse_root(float x) { return fast_rsqrt(x); }
CK_DEVICE double inverse_root(double x) { return 1 / square_root(x); }

template <class Real>
struct RmsNorm {
  using Total = Sums<Real, 1>;

  Real rstd;

  template <class ForEach>
  static CK_DEVICE Total total_of(Real /*first*/, ForEach&& for_each) {
    Total squares = {};
    for_each([&](Real x) CK_INLINE { squares[0] = multiply_add(x, x, squares[0]); });
    return squares;
  }

  static CK_DEVICE RmsNorm of(const Params& p, Total squares, u32 length) {
    return {inverse_root(squares[0] / static_cast<Real>(length) + static_cast<Real>(p.eps))};
  }

  static CK_DEVICE RmsNorm saved(const Params& p, u32 index) {
    return {load_value<kTypeOf<Real>, Real>(p.rstd, index)};
  }
  CK_DEVICE void save(const Params& p, u32 index) const { save_statistic(p.rstd, index, rstd); }

  CK_DEVICE Real operator()(Real x) const { return x * rstd; }

  // `g` is the gradient of the normalised value `y`.
  using GradientTotal = Sums<Real, 1>;
  static CK_DEVICE GradientTotal terms(Real y, Real g) { return {{g * y}}; }
  CK_DEVICE Real gradient(Real y, Real g, GradientTotal sums, Real inverse_length) const {
    return rstd * (g - y * (sums[0] * inverse_length));
  }
};

template <class Real>
struct LayerNorm {
  using Total = Moments<Real>;

  Real mean, rstd;

  template <class ForEach>
  static CK_DEVICE Total total_of(Real first, ForEach&& for_each) {
    return Total::of(first, for_each);
  }

  static CK_DEVICE LayerNorm of(const Params& p, Total moments, u32 /*length*/) {
    const Real variance = math::relu(moments.squares) * Total::share_of(moments.count);
    return {moments.mean, inverse_root(variance + static_cast<Real>(p.eps))};
  }

  static CK_DEVICE LayerNorm saved(const Params& p, u32 index) {
    return {load_value<kTypeOf<Real>, Real>(p.mean, index),
            load_value<kTypeOf<Real>, Real>(p.rstd, index)};
  }
  CK_DEVICE void save(const Params& p, u32 index) const {
    save_statistic(p.mean, index, mean);
    save_statistic(p.rstd, index, rstd);
  }

  CK_DEVICE Real operator()(Real x) const { return (x - mean) * rstd; }

  using GradientTotal = Sums<Real, 2>;
  static CK_DEVICE GradientTotal terms(Real y, Real g) { return {{g * y, g}}; }
  CK_DEVICE Real gradient(Real y, Real g, GradientTotal sums, Real inverse_length) const {
    return rstd * (g - sums[1] * inverse_length - y * (sums[0] * inverse_length));
  }
};

}  // namespace ck_jit::device::rows

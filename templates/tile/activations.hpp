// The functions of epilogue expressions. Kernels link no math library.
#pragma once

#include "templates/tile/packed.hpp"

namespace ck_jit::device::math {

template <class Real>
CK_DEVICE Real abs(Real x) {
  return magnitude(x);
}

// NOLINTBEGIN(misc-redundant-expression): x != x tests for NaN with no header.
template <class Real>
CK_DEVICE Real min(Real x, Real y) {
  return x < y || y != y ? x : y;
}

template <class Real>
CK_DEVICE Real max(Real x, Real y) {
  return x > y || y != y ? x : y;
}
// NOLINTEND(misc-redundant-expression)

template <class Real>
CK_DEVICE Real clamp(Real x, Real low, Real high) {
  const Real raised = x < low ? low : x;
  return raised > high ? high : raised;
}

template <class Real>
CK_DEVICE Real relu(Real x) {
  return x < 0 ? 0 : x;
}

CK_DEVICE float floor(float x) { return round_down(x); }

CK_DEVICE float reciprocal(float x) { return fast_reciprocal(x); }
CK_DEVICE double reciprocal(double x) { return 1 / x; }

CK_DEVICE float exp(float x) { return fast_exp2(x * 1.44269504F); }

// e^x = 2^n * e^r with |r| <= ln(2) / 2, where 13 terms of the series reach full precision.
CK_DEVICE double exp(double x) {
  x = clamp(x, -750.0, 750.0);
  const double n = nearest_integer(x * 1.4426950408889634);
  const double r =
      multiply_add(n, -2.3190468138462996e-17, multiply_add(n, -0.6931471805599453, x));
  double sum = 1;
#pragma unroll
  for (int term = 13; term > 0; --term) sum = multiply_add(sum * r, 1.0 / term, 1.0);
  // In two halves, as 2^n alone may be out of range.
  const i32 power = saturate(n, 2000);
  const auto two_to = [](i32 e)
                          CK_INLINE { return bit_cast<double>(static_cast<u64>(1023 + e) << 52); };
  return sum * two_to(power / 2) * two_to(power - power / 2);
}

template <class Real>
CK_DEVICE Real sigmoid(Real x) {
  return reciprocal(1 + exp(-x));
}

template <class Real>
CK_DEVICE Real silu(Real x) {
  return x * sigmoid(x);
}

// Near 0 the closed form cancels, and the series is short.
CK_DEVICE float tanh(float x) {
  const float s = x * x;
  const float series = multiply_add(x * s, multiply_add(s, 2.0F / 15, -1.0F / 3), x);
  const float closed = multiply_add(reciprocal(1 + fast_exp2(x * 2.88539008F)), -2.0F, 1.0F);
  return abs(x) < 0.125F ? series : closed;
}

CK_DEVICE double tanh(double x) {
  const double s = x * x;
  const double series =
      x + x * s * (-1.0 / 3 + s * (2.0 / 15 + s * (-17.0 / 315 + s * (62.0 / 2835))));
  return abs(x) < 0.04 ? series : 1 - 2 * sigmoid(-2 * x);
}

template <class Real>
CK_DEVICE Real gelu_tanh(Real x) {
  // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative x.
  return x * sigmoid(x * (Real(1.5957691216057308) + Real(0.07135481627260025) * x * x));
}

// The normal distribution's tail beyond t >= 0, as 2^polynomial: a fit to within 1e-7.
CK_DEVICE float normal_tail(float t) {
  constexpr float kTerms[] = {-8.46820402e-07F, 1.49313859e-05F, -6.94546171e-05F,
                              -0.000412590483F, 0.00740375695F,  -0.0527094061F,
                              -0.45914826F,     -1.15111058F,    -1};
  float exponent = kTerms[0];
#pragma unroll
  for (u32 i = 1; i < sizeof(kTerms) / sizeof(float); ++i) {
    exponent = multiply_add(exponent, t, kTerms[i]);
  }
  return fast_exp2(exponent);
}

// The series for the area from 0 to t, and past 3, where that would cancel, a continued fraction.
CK_DEVICE double normal_tail(double t) {
  const bool near = t < 3;
  double sum = near ? 1 : t;
#pragma unroll 1
  for (int term = 60; term > 0; --term) {
    sum = near ? 1 + sum * t * t / (2 * term + 1) : t + term / sum;
  }
  const double density = 0.3989422804014327 * exp(-t * t / 2);
  return near ? 0.5 - density * t * sum : density / sum;
}

template <class Real>
CK_DEVICE Real gelu(Real x) {
  const Real tail = normal_tail(abs(x));
  return x * (x < 0 ? tail : 1 - tail);
}

}  // namespace ck_jit::device::math

// A complex product, as real ones.
#pragma once

#include <complex>

#include "blas/product.hpp"

namespace ck_jit::blas {

/// The matrices have the type of a number's parts, and their strides count whole numbers. C and D
/// are column-major.
struct ComplexProduct {
  int64_t m, n, k, batch;
  Matrix a, b, c, d;
  bool conjugates_a, conjugates_b;
  std::complex<double> alpha, beta;

  void run(void* stream) const;
};

}  // namespace ck_jit::blas

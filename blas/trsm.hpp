// A triangular solve, as products.
#pragma once

#include "blas/product.hpp"

namespace ck_jit::blas {

/// X becomes the solution of T X = alpha X. Only T's own triangle is read.
struct TriangularSolve {
  int64_t rows, columns, batch;  // of X
  Matrix t, x;
  bool is_lower, has_unit_diagonal;
  double alpha;

  void run(void* stream) const;
};

}  // namespace ck_jit::blas

// A call of hipblasLtMatmul() as a product.
#pragma once

#include "blas/lt_descriptors.hpp"
#include "blas/product.hpp"

namespace ck_jit::blas::lt {

struct Matmul {
  Operation operation;
  std::array<Layout, 4> layouts;         // of A, B, C and D
  std::array<const void*, 4> data = {};  // likewise
  const void *alpha = nullptr, *beta = nullptr;

  /// Needs no data, and throws a Refusal for what run() would refuse with any.
  std::size_t workspace_bytes() const;
  void run(void* workspace, std::size_t workspace_size, void* stream) const;
};

}  // namespace ck_jit::blas::lt

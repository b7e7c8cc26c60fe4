// rocBLAS's routines, each in its most general form. They give rocBLAS's status, or throw.
#pragma once

#include <cstdint>

namespace ck_jit::blas::rocblas {

using std::int64_t;

enum Type {
  kF16 = 150,
  kF32,
  kF64,
  kF32Complex = 154,
  kF64Complex,
  kI8 = 160,
  kI32 = 162,
  kBf16 = 168
};

/// Column-major.
struct Stored {
  const void* data;
  int type;
  int64_t ld, stride = 0;
};

struct Batch {
  int64_t count = 1;
  bool by_pointers = false;
};

struct Gemm {
  void* handle;
  int trans_a, trans_b;
  int64_t m, n, k;
  const void *alpha, *beta;
  Stored a, b, c, d;
  Batch batch;
  int compute_type;
  int algorithm = 0;
  std::uint32_t flags = 0;
};

struct Trsm {
  void* handle;
  int side, fill, trans, diagonal;
  int64_t m, n;
  const void* alpha;
  Stored a, b;
  Batch batch;
};

int serve(const Gemm& x);
int serve(const Trsm& x);

}  // namespace ck_jit::blas::rocblas

// One launch of ck_jit's GEMM, with every size dynamic, as ck_jit_gemm_ex() has them.
#pragma once

#include <ck_jit/types.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace ck_jit::blas {

using std::int64_t;

/// Of the types that scalars, complex numbers' parts and triangles have.
int64_t bytes_of(ck_jit_dtype type);
double read_scalar(ck_jit_dtype type, const void* on_host);

struct Matrix {
  const void* data = nullptr;
  ck_jit_dtype type = CK_JIT_DTYPE_UNSPECIFIED;
  int64_t ld = 0;
  int64_t stride = 0, outer_stride = 0;  // between the members of the batch's two levels
  bool row_major = false;

  Matrix transposed() const { return {data, type, ld, stride, outer_stride, !row_major}; }
  int64_t row_step() const { return row_major ? ld : 1; }
  int64_t column_step() const { return row_major ? 1 : ld; }
  Matrix moved(int64_t elements) const;
  Matrix at(int64_t row, int64_t column) const {
    return moved(row * row_step() + column * column_step());
  }

  /// Throws a Refusal unless it can hold so many rows and columns. An `ld` of 0 is not packed here.
  void check(const char* name, int64_t rows, int64_t columns) const;
};

struct Scale {
  const void* data = nullptr;
  ck_jit_scaling scaling = CK_JIT_SCALING_NONE;
  int64_t size = 0;
  ck_jit_dtype type = CK_JIT_F32;
};

/// alpha or beta.
struct Factor {
  double value = 0;
  const void* on_device = nullptr;
  bool by_row = false;
};

struct Product {
  int64_t m = 0, n = 0, k = 0;
  Matrix a, b, d;
  double alpha = 1, beta = 0;
  Matrix c = d;
  int64_t batch = 1, outer_batch = 1;
  bool pointer_arrays = false;
  ck_jit_math math = CK_JIT_MATH_STANDARD;
  Scale a_scale = {}, b_scale = {};
  std::string epilogue = {};

  struct Operand {
    ck_jit_operand launch;
    ck_jit_dtype type;
    bool row_major;
  };
  std::vector<Operand> operands = {};

  /// With no A and B, so that only C and the epilogue count.
  static Product elementwise(int64_t m, int64_t n, const Matrix& d);

  /// A scalar or a vector that the whole batch shares has no strides.
  void add_operand(const char* name, const Matrix& x);
  void add_scalar(const char* name, ck_jit_dtype type, const Factor& x);
  /// Starts the epilogue with alpha * A * B + beta * C, for factors that only the device knows.
  void scale_in_epilogue(ck_jit_dtype type, const Factor& of_product, const Factor& of_c,
                         const void* c_scale = nullptr);

  /// Throws as run() would for a bad product, but reads no memory.
  std::size_t workspace_bytes() const;
  /// A workspace that is too small is left alone.
  void run(void* stream, void* workspace = nullptr, std::size_t workspace_size = 0) const;
};

}  // namespace ck_jit::blas

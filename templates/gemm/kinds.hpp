// What a GEMM kernel knows of its operands when it is compiled.
#pragma once

#include "templates/tile/types.hpp"

namespace ck_jit::device {

enum class Indexing { scalar, by_row, by_column, matrix };
enum class Scaling { none, tensor, channel, group, block };

struct MatrixKind {
  Type type;
  bool row_major;
};

struct ScaleKind {
  Scaling scaling;
  Type type;
  u32 size;
  bool zero_points;
  bool folded;  // the loader, or the instruction, multiplies it into the elements

  // Whether the main loop multiplies each group's sums by it.
  constexpr bool scales_sums() const { return scaling >= Scaling::group && !folded; }
};

struct OperandKind {
  MatrixKind matrix;
  Indexing indexing;
  bool output;
};

}  // namespace ck_jit::device

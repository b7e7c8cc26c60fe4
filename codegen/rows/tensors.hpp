// The memory that a row operation reads and writes, as one table for binding, checking and
// counting.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "codegen/rows/signature.hpp"

namespace ck_jit::codegen::rows {

struct Extent {
  std::int64_t rows, columns;
};

struct TensorSpec {
  /// `matrix` lies as x does, and `table` is an operand with both indices.
  enum Kind { matrix, statistics, scales, scalar, by_row, by_column, table };
  enum Use { absent, input, output, optional_output };

  std::string name;
  Kind kind;
  DType dtype;
  Use use;
  /// Offsets: of its address in the kernel's argument, which its ld follows if it has one, and of
  /// its pointer and its ld in the launch struct. The last two are 0 for an epilogue's operand.
  std::size_t param, pointer = 0, ld = 0;

  bool is_operand() const { return pointer == 0; }
  bool is_written() const { return use == output || use == optional_output; }
  bool has_ld() const { return kind == matrix || kind == table; }
  Extent extent(const Signature& signature, std::int64_t m, std::int64_t n) const;
};

/// Every pointer of the launch struct that a kernel may use, then the epilogue's operands.
std::vector<TensorSpec> tensors_of(const Signature& signature);

/// By a launch that has every optional output but the statistics.
double bytes_moved(const std::vector<TensorSpec>& tensors, const Signature& signature,
                   std::int64_t m, std::int64_t n);

}  // namespace ck_jit::codegen::rows

// All that a row kernel's source takes from its problem, checked and with the defaults filled in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "codegen/common/description.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/rows/operations.hpp"

namespace ck_jit::codegen::rows {

struct Signature {
  const Traits* traits = nullptr;
  bool backward = false, log = false;
  std::int64_t n = kDynamic;
  DType x{}, y{}, weight{}, bias{}, residual{};  // the last three may be unspecified
  std::int64_t quantize = 0;
  DType scale = DType::f32;
  Expression epilogue;
  std::int64_t channels = 0, groups = 1;  // 0 and 1 but for a group norm
  bool channels_last = false;

  bool is_softmax() const { return traits->op == CK_JIT_SOFTMAX; }
  bool has_function() const { return traits->op != CK_JIT_QUANTIZE; }
  /// Of the arithmetic, and of the saved statistics.
  DType real() const { return x == DType::f64 ? DType::f64 : DType::f32; }
  /// The tensor that the kernel takes for x.
  DType input() const { return backward && is_softmax() ? y : x; }
  /// How many of dweight and dbias there are.
  int gradients() const;
  /// Over each row, the one that writes included.
  int passes() const;

  /// For a launch's `n`: the elements of a row, of a weight, and the statistics of a row.
  std::int64_t row_length(std::int64_t length) const {
    return channels > 0 ? channels * length : length;
  }
  std::int64_t columns(std::int64_t length) const { return channels > 0 ? channels : length; }
  std::int64_t statistics_per_row() const { return groups; }
  std::int64_t scales_per_row(std::int64_t length) const {
    return quantize > 0 ? ceil_div(length, quantize) : 1;
  }

  /// Differs whenever anything above does.
  std::string name() const;
};

/// Throws an Error that names the field which is wrong.
Signature signature_of(const ck_jit_rows_problem& problem);

/// Throws unless each row of y starts and ends with a byte.
void check_packing(const Signature& s, std::int64_t n, std::int64_t ldy = 0);

/// The problem's n if it is compiled in, or else kDynamic.
std::int64_t compiled_length(const ck_jit_rows_problem& problem);

}  // namespace ck_jit::codegen::rows

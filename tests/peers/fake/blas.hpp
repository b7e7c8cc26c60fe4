// A column-major product on the host, as BLAS defines it.
#pragma once

#include <cstdint>

#include "codegen/common/dtype.hpp"

namespace fake {

struct Operand {
  const void* data = nullptr;
  ck_jit::DType type = ck_jit::DType::unspecified;
  std::int64_t ld = 0, stride = 0;
  bool transposed = false;

  std::int64_t index(std::int64_t member, std::int64_t row, std::int64_t column) const {
    return member * stride + (transposed ? column + row * ld : row + column * ld);
  }
  double at(std::int64_t member, std::int64_t row, std::int64_t column) const {
    return ck_jit::codegen::load_element(type, data, index(member, row, column));
  }
};

/// `finish(sum, row, column)` gives D's element.
template <class Finish>
void multiply(std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t batch, const Operand& a,
              const Operand& b, const Operand& d, Finish finish) {
  for (std::int64_t i = 0; i < batch * m * n; ++i) {
    const std::int64_t member = i / (m * n), row = i % m, column = i / m % n;
    double sum = 0;
    for (std::int64_t j = 0; j < k; ++j) sum += a.at(member, row, j) * b.at(member, j, column);
    ck_jit::codegen::store_element(d.type, const_cast<void*>(d.data), d.index(member, row, column),
                                   finish(sum, row, column));
  }
}

}  // namespace fake

#include "codegen/gemm/weight_packing.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {
namespace {

using std::int64_t;
using std::uint32_t;

// Where each of a word's eight elements lies. AWQ interleaves along n just as we do along k.
using Nibbles = std::array<int, 8>;
constexpr Nibbles kInOrder = {0, 1, 2, 3, 4, 5, 6, 7}, kInterleaved = {0, 4, 1, 5, 2, 6, 3, 7};

uint32_t element(uint32_t word, const Nibbles& nibbles, int64_t index) {
  return word >> 4 * nibbles[index % 8] & 15;
}

void check(const ck_jit_weight_packing& x) {
  if (x.struct_size < sizeof(x))
    reject("the packing's struct_size is {}, not {}", x.struct_size, sizeof(x));
  if (x.format < CK_JIT_WEIGHTS_GPTQ || x.format > CK_JIT_WEIGHTS_AWQ) {
    reject("the weights' format is {}; give CK_JIT_WEIGHTS_GPTQ, _GPTQ_V2 or _AWQ", x.format);
  }
  check_size("k", x.k);
  check_size("n", x.n);
  if (x.k % 8 != 0 || x.n % 8 != 0)
    reject("k is {} and n is {}; both must be multiples of 8", x.k, x.n);
  if (x.group_size < 1 || x.k % x.group_size != 0) {
    reject("group_size is {}, which does not divide k = {}", x.group_size, x.k);
  }
  if (x.qweight == nullptr || x.b == nullptr) reject("qweight and b must not be null");
  if (x.qweight == x.b) reject("b must not be qweight itself");
  if ((x.qzeros == nullptr) != (x.b_zero == nullptr))
    reject("give both qzeros and b_zero, or neither");
  const auto type = static_cast<DType>(x.zero_dtype);
  if (x.b_zero != nullptr && type != DType::f32 && !is_half(type)) {
    reject("zero_dtype is {}; it must be the scales' type: f32, f16 or bf16", name_of(type));
  }
  for (int64_t row = 0; x.g_idx != nullptr && row < x.k; ++row) {
    if (x.g_idx[row] == row / x.group_size) continue;
    reject(
        "g_idx puts row {} in group {}, so the weights are in activation order; sort their rows, "
        "and A's columns, by g_idx first",
        row, x.g_idx[row]);
  }
}

}  // namespace

void pack_weights(const ck_jit_weight_packing& x) {
  check(x);
  const bool awq = x.format == CK_JIT_WEIGHTS_AWQ;
  const auto* source = static_cast<const uint32_t*>(x.qweight);
  const auto weight = [&](int64_t row, int64_t column) {
    return awq ? element(source[(row * x.n + column) / 8], kInterleaved, column)
               : element(source[row / 8 * x.n + column], kInOrder, row);
  };

  // A strip of columns at a time, so that both sides stay in the cache.
  constexpr int64_t kStrip = 128;
  for (int64_t first = 0; first < x.n; first += kStrip) {
    for (int64_t row = 0; row < x.k; row += 8) {
      for (int64_t column = first; column < std::min(first + kStrip, x.n); ++column) {
        uint32_t word = 0;
        for (int i = 0; i < 8; ++i) word |= weight(row + i, column) << 4 * kInterleaved[i];
        static_cast<uint32_t*>(x.b)[(column * x.k + row) / 8] = word;
      }
    }
  }

  if (x.qzeros == nullptr) return;
  const auto* zeros = static_cast<const uint32_t*>(x.qzeros);
  for (int64_t i = 0; i < x.k / x.group_size * x.n; ++i) {
    const uint32_t stored = element(zeros[i / 8], awq ? kInterleaved : kInOrder, i);
    // GPTQ's first format stores each zero point less one.
    const uint32_t zero = x.format == CK_JIT_WEIGHTS_GPTQ ? (stored + 1) % 16 : stored;
    store_element(static_cast<DType>(x.zero_dtype), x.b_zero, i, zero);
  }
}

}  // namespace ck_jit::codegen

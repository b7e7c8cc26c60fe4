// Element types: their names, their widths and their values on the host.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ck_jit::codegen {

constexpr bool is_known(DType type) { return type >= DType::f64 && type <= DType::u4; }
constexpr bool is_fp8(DType type) { return type >= DType::f8e4m3 && type <= DType::f8e5m2fnuz; }
constexpr bool is_half(DType type) { return type == DType::f16 || type == DType::bf16; }

constexpr int bits_of(DType type) {
  switch (type) {
    case DType::f64: return 64;
    case DType::f32:
    case DType::i32: return 32;
    case DType::f16:
    case DType::bf16: return 16;
    case DType::u4: return 4;
    default: return 8;
  }
}

constexpr std::int64_t bytes_of(DType type, std::int64_t elements = 1) {
  return (elements * bits_of(type) + 7) / 8;
}

std::string_view name_of(DType type);
/// Takes the exact names only: "bf16", not "bfloat16".
std::optional<DType> dtype_named(std::string_view name);
/// Every name, separated by spaces, for messages.
std::string dtype_names();

/// Element `index` of a host array. Eight u4 share a 32-bit word: element e lies in nibble
/// e / 2 + 4 * (e % 2), so that one mask yields two neighbours as a pair of 16-bit values.
double load_element(DType type, const void* array, std::int64_t index);
/// Rounds to nearest-even. fp8 and the integers saturate; NaN stays NaN, or becomes integer 0.
void store_element(DType type, void* array, std::int64_t index, double value);
/// The value that storing and loading gives.
double round_to(DType type, double value);

}  // namespace ck_jit::codegen

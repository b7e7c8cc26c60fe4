// Element types: their names, their widths and their values on the host.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

#include "templates/tile/types.hpp"

namespace ck_jit::codegen {

constexpr bool is_known(DType type) {
  return type >= DType::f64 &&
         static_cast<std::size_t>(type) - CK_JIT_F64 < std::size(device::kTypes);
}

[[noreturn]] void fail_on_type(DType type);

/// Throws for a type that has no row, so that none is taken for another.
constexpr const device::TypeTraits& traits_of(DType type) {
  if (!is_known(type)) fail_on_type(type);
  return device::kTypes[static_cast<int>(type) - CK_JIT_F64];
}

constexpr int bits_of(DType type) { return traits_of(type).bits; }
constexpr bool is_fp8(DType type) { return is_known(type) && traits_of(type).is_fp8(); }
constexpr bool is_narrow_float(DType type) { return is_fp8(type) || type == DType::f4e2m1; }
/// Whether any tensor may have it. The 4-bit types and f8e8m0 serve only as a product's factors.
constexpr bool is_ordinary(DType type) { return bits_of(type) >= 8 && type != DType::f8e8m0; }
constexpr bool is_half(DType type) { return type == DType::f16 || type == DType::bf16; }

constexpr std::int64_t bytes_of(DType type, std::int64_t elements = 1) {
  return (elements * bits_of(type) + 7) / 8;
}

/// The elements that are stored together, so that no line may start or end among them.
constexpr std::int64_t packing_of(DType type) {
  return type == DType::u4 ? 8 : type == DType::f4e2m1 ? 2 : 1;
}

std::string_view name_of(DType type);
/// Takes the exact names only: "bf16", not "bfloat16".
std::optional<DType> dtype_named(std::string_view name);
/// Every name, separated by spaces, for messages.
std::string dtype_names();

/// The device's C++ type for f64, f32 or i32.
std::string_view device_scalar(DType type);

/// Element `index` of a host array. Eight u4 share a 32-bit word: element e lies in nibble
/// e / 2 + 4 * (e % 2), so that one mask yields two neighbours as a pair of 16-bit values.
double load_element(DType type, const void* array, std::int64_t index);
/// Rounds to nearest-even, but up for f8e8m0. Types under 16 bits and integers saturate. NaN stays
/// NaN, or becomes 0 where there is none.
void store_element(DType type, void* array, std::int64_t index, double value);
/// The value that storing and loading gives.
double round_to(DType type, double value);

}  // namespace ck_jit::codegen

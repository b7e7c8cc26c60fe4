#include "codegen/common/dtype.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "codegen/common/errors.hpp"

namespace ck_jit::codegen {
namespace {

using device::Encoding;
using device::TypeTraits;

constexpr bool rows_are_in_order() {
  int index = 0;
  for (const TypeTraits& row : device::kTypes) {
    if (static_cast<int>(row.type) != index++) return false;
  }
  return true;
}
static_assert(rows_are_in_order() && traits_of(DType::u4).type == device::Type::u4);

// These two take a float of up to 16 bits.

double decode(const TypeTraits& format, std::uint64_t bits) {
  const std::uint64_t code = bits & (format.sign_bit() - 1);
  const double sign = (bits & format.sign_bit()) != 0 ? -1 : 1;
  if (format.encoding == Encoding::ieee && code == format.largest_code() + 1)
    return sign * HUGE_VAL;
  const bool has_nan = format.encoding != Encoding::numbers;
  if ((has_nan && bits == format.nan_code()) || code > format.largest_code()) return std::nan("");

  const int exponent = static_cast<int>(code >> format.mantissa_bits);
  const unsigned one = 1U << format.mantissa_bits;
  const unsigned significand = code % one + (exponent > 0 ? one : 0);
  return sign * std::ldexp(significand, std::max(exponent, 1) - format.bias - format.mantissa_bits);
}

std::uint64_t encode(const TypeTraits& format, double value) {
  if (std::isnan(value)) return format.encoding == Encoding::numbers ? 0 : format.nan_code();

  std::uint64_t code = format.largest_code() + (format.bits <= 8 ? 0 : 1);
  if (std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), 1 - format.bias);
    // A significand that rounds up to the next power of two carries into the exponent by itself.
    const double rounded =
        std::ldexp(exponent + format.bias - 1, format.mantissa_bits) +
        std::nearbyint(std::ldexp(std::abs(value), format.mantissa_bits - exponent));
    code = static_cast<std::uint64_t>(std::min(rounded, static_cast<double>(code)));
  }
  const bool negative = std::signbit(value) && (code != 0 || format.encoding != Encoding::fnuz);
  return negative ? code | format.sign_bit() : code;
}

std::uint8_t encode_power(double value) {
  if (std::isnan(value)) return 255;
  int exponent = 0;
  const double fraction = std::frexp(std::clamp(value, 0x1p-127, 0x1p127), &exponent);
  return static_cast<std::uint8_t>(exponent + (fraction == 0.5 ? 126 : 127));
}

template <class T>
T saturate(double value, double low = std::numeric_limits<T>::min(),
           double high = std::numeric_limits<T>::max()) {
  return std::isnan(value) ? 0 : static_cast<T>(std::clamp(std::nearbyint(value), low, high));
}

template <class T>
T read(const void* array, std::int64_t index) {
  T element;
  std::memcpy(&element, static_cast<const char*>(array) + index * sizeof(T), sizeof(T));
  return element;
}

template <class T>
void write(void* array, std::int64_t index, T element) {
  std::memcpy(static_cast<char*>(array) + index * sizeof(T), &element, sizeof(T));
}

int nibble_shift(std::int64_t index) {
  return static_cast<int>(index % 8 / 2 * 4 + index % 2 * 16);
}

}  // namespace

void fail_on_type(DType type) {
  fail(Status::internal_error, "the type {} ({}) is not handled here", name_of(type),
       static_cast<int>(type));
}

std::string_view name_of(DType type) {
  return is_known(type) ? traits_of(type).name : "unspecified";
}

std::optional<DType> dtype_named(std::string_view name) {
  for (const TypeTraits& row : device::kTypes) {
    if (row.name == name) return static_cast<DType>(CK_JIT_F64 + static_cast<int>(row.type));
  }
  return std::nullopt;
}

std::string dtype_names() {
  std::string names;
  for (const TypeTraits& row : device::kTypes)
    names.append(names.empty() ? "" : " ").append(row.name);
  return names;
}

std::string_view device_scalar(DType type) {
  if (type == DType::f64) return "double";
  if (type == DType::f32) return "float";
  if (type != DType::i32) fail_on_type(type);
  return "i32";
}

// The two switches have no default, so that the compiler asks for each new type.

double load_element(DType type, const void* array, std::int64_t index) {
  switch (type) {
    case DType::f64: return read<double>(array, index);
    case DType::f32: return read<float>(array, index);
    case DType::i32: return read<std::int32_t>(array, index);
    case DType::i8: return read<std::int8_t>(array, index);
    case DType::u4: return read<std::uint32_t>(array, index / 8) >> nibble_shift(index) & 15;
    case DType::f4e2m1:
      return decode(traits_of(type), read<std::uint8_t>(array, index / 2) >> index % 2 * 4 & 15);
    case DType::f8e8m0: {
      const int code = read<std::uint8_t>(array, index);
      return code == 255 ? std::nan("") : std::ldexp(1, code - 127);
    }
    case DType::f16:
    case DType::bf16: return decode(traits_of(type), read<std::uint16_t>(array, index));
    case DType::f8e4m3:
    case DType::f8e5m2:
    case DType::f8e4m3fnuz:
    case DType::f8e5m2fnuz: return decode(traits_of(type), read<std::uint8_t>(array, index));
    case DType::unspecified: break;
  }
  fail_on_type(type);
}

void store_element(DType type, void* array, std::int64_t index, double value) {
  switch (type) {
    case DType::f64: return write(array, index, value);
    case DType::f32: return write(array, index, static_cast<float>(value));
    case DType::i32: return write(array, index, saturate<std::int32_t>(value));
    case DType::i8: return write(array, index, saturate<std::int8_t>(value));
    case DType::u4: {
      const int shift = nibble_shift(index);
      const std::uint32_t others = read<std::uint32_t>(array, index / 8) & ~(15U << shift);
      return write(array, index / 8, others | saturate<std::uint32_t>(value, 0, 15) << shift);
    }
    case DType::f4e2m1: {
      const auto shift = index % 2 * 4;
      const unsigned other = read<std::uint8_t>(array, index / 2) & 0xf0U >> shift;
      return write<std::uint8_t>(array, index / 2, other | encode(traits_of(type), value) << shift);
    }
    case DType::f8e8m0: return write(array, index, encode_power(value));
    case DType::f16:
    case DType::bf16:
      return write(array, index, static_cast<std::uint16_t>(encode(traits_of(type), value)));
    case DType::f8e4m3:
    case DType::f8e5m2:
    case DType::f8e4m3fnuz:
    case DType::f8e5m2fnuz:
      return write(array, index, static_cast<std::uint8_t>(encode(traits_of(type), value)));
    case DType::unspecified: break;
  }
  fail_on_type(type);
}

double round_to(DType type, double value) {
  std::uint64_t element = 0;
  store_element(type, &element, 0, value);
  return load_element(type, &element, 0);
}

}  // namespace ck_jit::codegen

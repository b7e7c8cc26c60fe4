#include "codegen/common/dtype.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace ck_jit::codegen {
namespace {

constexpr std::array<std::string_view, 12> kNames = {
    "unspecified", "f64",    "f32",    "f16",        "bf16",       "i8",
    "i32",         "f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz", "u4"};
constexpr int kBeforeFirst = CK_JIT_F64 - 1;  // a type's number, less its place in kNames

// A float of 8 or 16 bits. The codes are those of magnitudes, without the sign bit.
struct SmallFloat {
  int mantissa_bits;
  int bias;
  unsigned sign_bit;
  unsigned largest;  // the largest finite code
  unsigned nan;      // FNUZ has one NaN, where the others have negative zero
  bool has_infinity;

  bool is_fnuz() const { return nan == sign_bit; }
};

SmallFloat small_float(DType type) {
  switch (type) {
    case DType::f16: return {10, 15, 0x8000, 0x7bff, 0x7e00, true};
    case DType::bf16: return {7, 127, 0x8000, 0x7f7f, 0x7fc0, true};
    case DType::f8e4m3: return {3, 7, 0x80, 0x7e, 0x7f, false};
    case DType::f8e5m2: return {2, 15, 0x80, 0x7b, 0x7f, true};
    case DType::f8e4m3fnuz: return {3, 8, 0x80, 0x7f, 0x80, false};
    default: return {2, 16, 0x80, 0x7f, 0x80, false};
  }
}

double decode(DType type, unsigned bits) {
  const SmallFloat format = small_float(type);
  const unsigned code = bits & (format.sign_bit - 1);
  const double sign = (bits & format.sign_bit) != 0 ? -1 : 1;
  if (format.has_infinity && code == format.largest + 1) return sign * HUGE_VAL;
  if (bits == format.nan || code > format.largest) return std::nan("");

  const unsigned one = 1U << format.mantissa_bits;
  const int exponent = static_cast<int>(code / one);
  const unsigned significand = code % one + (exponent > 0 ? one : 0);
  return sign * std::ldexp(significand, std::max(exponent, 1) - format.bias - format.mantissa_bits);
}

unsigned encode(DType type, double value) {
  const SmallFloat format = small_float(type);
  if (std::isnan(value)) return format.nan;

  unsigned code = is_fp8(type) ? format.largest : format.largest + 1;
  if (std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), 1 - format.bias);
    // A significand that rounds up to the next power of two carries into the exponent by itself.
    const double rounded =
        std::ldexp(exponent + format.bias - 1, format.mantissa_bits) +
        std::nearbyint(std::ldexp(std::abs(value), format.mantissa_bits - exponent));
    code = static_cast<unsigned>(std::min<double>(rounded, code));
  }
  const bool negative = std::signbit(value) && (code != 0 || !format.is_fnuz());
  return negative ? code | format.sign_bit : code;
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

std::string_view name_of(DType type) {
  return is_known(type) ? kNames[static_cast<int>(type) - kBeforeFirst] : kNames[0];
}

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::find(kNames.begin() + 1, kNames.end(), name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DType>(kBeforeFirst + (found - kNames.begin()));
}

std::string dtype_names() {
  std::string names(kNames[1]);
  for (std::size_t i = 2; i < kNames.size(); ++i) names.append(" ").append(kNames[i]);
  return names;
}

double load_element(DType type, const void* array, std::int64_t index) {
  switch (type) {
    case DType::f64: return read<double>(array, index);
    case DType::f32: return read<float>(array, index);
    case DType::i32: return read<std::int32_t>(array, index);
    case DType::i8: return read<std::int8_t>(array, index);
    case DType::u4: return read<std::uint32_t>(array, index / 8) >> nibble_shift(index) & 15;
    case DType::f16:
    case DType::bf16: return decode(type, read<std::uint16_t>(array, index));
    default: return decode(type, read<std::uint8_t>(array, index));
  }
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
    case DType::f16:
    case DType::bf16: return write(array, index, static_cast<std::uint16_t>(encode(type, value)));
    default: return write(array, index, static_cast<std::uint8_t>(encode(type, value)));
  }
}

double round_to(DType type, double value) {
  std::uint64_t element = 0;
  store_element(type, &element, 0, value);
  return load_element(type, &element, 0);
}

}  // namespace ck_jit::codegen

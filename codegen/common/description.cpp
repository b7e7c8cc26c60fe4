#include "codegen/common/description.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen {

SizeRange range_of(const ck_jit_size_range& range) {
  if (range.sizing == CK_JIT_SIZE_DYNAMIC) return dynamic(range.min, range.max);
  return {static_cast<Sizing>(range.sizing)};
}

std::int64_t largest(std::int64_t usual, const ck_jit_size_range& range) {
  return range.sizing == CK_JIT_SIZE_DYNAMIC && range.max != max_size ? range.max : usual;
}

DType known_type(std::string_view field, ck_jit_dtype number) {
  const auto type = static_cast<DType>(number);
  if (type != DType::unspecified && !is_known(type)) {
    reject("{} is {}, which is no ck_jit_dtype", field, number);
  }
  if (type != DType::unspecified && !is_ordinary(type))
    reject("{} cannot be {}", field, name_of(type));
  return type;
}

std::string digest_of(std::string_view canonical) {
  const XXH128_hash_t hash = XXH3_128bits(canonical.data(), canonical.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

void OperandTypes::check_names() const {
  for (std::size_t i = 0; i < count; ++i) {
    if (first == nullptr || first[i].name == nullptr) reject("operand type {} has no name", i);
  }
}

bool OperandTypes::operator==(const OperandTypes& other) const {
  return std::equal(begin(), end(), other.begin(), other.end(), [](const auto& x, const auto& y) {
    return x.dtype == y.dtype && std::strcmp(x.name, y.name) == 0;
  });
}

std::vector<OperandType> OperandTypes::unusual(ck_jit_dtype usual) const {
  std::vector<OperandType> types;
  for (const auto& [name, dtype] : *this) {
    if (dtype != 0 && dtype != usual) types.push_back({name, static_cast<DType>(dtype)});
  }
  return types;
}

void OperandTypes::assign(std::vector<ExpressionOperand>& operands, DType usual,
                          std::string_view user) const {
  for (const auto& [name, dtype] : *this) {
    bool is_used = false;
    for (ExpressionOperand& operand : operands) {
      if (operand.name != name) continue;
      if (operand.dtype != DType::unspecified) reject("operand_types has '{}' twice", name);
      operand.dtype = known_type(name, dtype);
      is_used = true;
    }
    if (!is_used) reject("operand_types has '{}', which the {} does not use", name, user);
  }
  for (ExpressionOperand& operand : operands) {
    if (operand.dtype == DType::unspecified) operand.dtype = usual;
  }
}

std::vector<ck_jit_operand_type> to_c(const std::vector<OperandType>& types) {
  std::vector<ck_jit_operand_type> borrowed;
  for (const OperandType& type : types) {
    if (type.layout == Layout::col_major) reject("the operand '{}' must be row-major", type.name);
    borrowed.push_back({type.name.c_str(), static_cast<ck_jit_dtype>(type.dtype)});
  }
  return borrowed;
}

}  // namespace ck_jit::codegen

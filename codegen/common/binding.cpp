#include "codegen/common/binding.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"

namespace ck_jit::codegen {

std::uint64_t address_of(const char* name, const void* pointer, std::int64_t alignment) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (address == 0) reject("{} is null, but this launch needs it; pass device memory", name);
  if ((address & (alignment - 1)) != 0) {
    reject("{} is at {}, which is no multiple of its elements' {} bytes", name, pointer, alignment);
  }
  return address;
}

const ck_jit_operand& find_operand(const ck_jit_operand* operands, std::size_t count,
                                   const std::string& name) {
  const ck_jit_operand* found = nullptr;
  for (std::size_t i = 0; operands != nullptr && i < count; ++i) {
    if (operands[i].name == nullptr || name != operands[i].name) continue;
    if (found != nullptr) reject("the operand '{}' is given twice", name);
    found = &operands[i];
  }
  if (found == nullptr) reject("the operand '{}' is missing from the arguments", name);
  return *found;
}

void check_pointer_type(const ck_jit_operand& given, DType declared) {
  const double tag = given.value - CK_JIT_TYPE_TAG;
  if (!(tag > 0 && tag <= INT16_MAX)) return;
  const auto number = static_cast<int>(tag);
  const auto type = static_cast<DType>(number);
  if (is_known(type) ? type == declared : number == bits_of(declared)) return;
  reject(
      "the operand '{}' points to {} elements, but the problem has it as {}. Give its type in "
      "operand_types",
      given.name, is_known(type) ? std::string(name_of(type)) : fmt::format("{}-bit", number),
      name_of(declared));
}

}  // namespace ck_jit::codegen

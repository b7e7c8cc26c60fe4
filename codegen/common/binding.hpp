// The checks of a launch's pointers and named operands. They allocate nothing unless they fail.
#pragma once

#include <ck_jit/types.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace ck_jit::codegen {

/// Refuses a null or misaligned pointer.
std::uint64_t address_of(const char* name, const void* pointer, std::int64_t alignment);

/// Refuses a name that is missing, or given twice.
const ck_jit_operand& find_operand(const ck_jit_operand* operands, std::size_t count,
                                   const std::string& name);

/// Refuses an operand whose pointer said that it has another type.
void check_pointer_type(const ck_jit_operand& given, DType declared);

}  // namespace ck_jit::codegen

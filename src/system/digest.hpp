#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ck_jit::runtime {

std::uint64_t hash_of(std::string_view bytes);
/// The same, as 16 hexadecimal digits.
std::string digest_of(std::string_view bytes);

}  // namespace ck_jit::runtime

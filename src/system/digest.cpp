#include "src/system/digest.hpp"

#include <fmt/format.h>
#include <xxhash.h>

namespace ck_jit::runtime {

std::uint64_t hash_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string digest_of(std::string_view bytes) { return fmt::format("{:016x}", hash_of(bytes)); }

}  // namespace ck_jit::runtime

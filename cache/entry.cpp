#include "cache/entry.hpp"

#include <xxhash.h>
#include <zstd.h>

#include <initializer_list>
#include <new>

namespace ck_jit::cache {
namespace {

constexpr int kLevel = 9;  // about a millisecond for a kernel
constexpr unsigned long long kMaxCodeBytes = 1U << 28;

}  // namespace

std::string compress(std::string_view code) {
  std::string packed(ZSTD_compressBound(code.size()), '\0');
  const std::size_t size =
      ZSTD_compress(packed.data(), packed.size(), code.data(), code.size(), kLevel);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // the only way that it can fail here
  packed.resize(size);
  return packed;
}

std::optional<std::string> decompress(std::string_view packed) {
  const unsigned long long size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > kMaxCodeBytes) return {};  // as are the values for "unknown" and "error"
  std::string code(size, '\0');
  if (ZSTD_decompress(code.data(), code.size(), packed.data(), packed.size()) != size) return {};
  return code;
}

std::int64_t checksum(const Entry& entry, std::string_view packed) {
  const Key& key = entry.key;
  std::uint64_t hash = 0;
  for (const std::string_view field : std::initializer_list<std::string_view>{
           key.generator, key.arch, key.name, key.device, key.options, entry.compiler,
           entry.problem, entry.launch, packed}) {
    hash = XXH64(field.data(), field.size(), hash);
  }
  return static_cast<std::int64_t>(hash);
}

}  // namespace ck_jit::cache

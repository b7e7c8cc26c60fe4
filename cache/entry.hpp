// What a cache file holds, and how an entry is sealed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace ck_jit::cache {

struct Key {
  std::string generator;
  std::string arch;
  std::string name;
  std::string device;  // a model of GPU, for a tuning result; else empty
  std::string options;

  bool is_tuning() const { return !device.empty(); }
  auto tied() const { return std::tie(generator, arch, name, device, options); }
};

struct Entry {
  Key key;
  std::string compiler;  // entries of one key differ in this
  std::string problem;   // what it was made for
  std::string launch;
  std::string code;
  bool pinned = false;    // pre-warmed or tuned: never evicted
  std::int64_t used = 0;  // microseconds since 1970; of a tuning result, when it was measured
};

struct Problem {
  std::string arch, text;

  bool operator<(const Problem& other) const {
    return std::tie(arch, text) < std::tie(other.arch, other.text);
  }
};

std::string compress(std::string_view code);
/// Empty if `packed` is not what compress() gave.
std::optional<std::string> decompress(std::string_view packed);

/// Covers the key too, so that a damaged index cannot pair one kernel's name with another's code.
/// `packed` stands in for entry.code.
std::int64_t checksum(const Entry& entry, std::string_view packed);

}  // namespace ck_jit::cache

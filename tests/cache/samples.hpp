#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "cache/file.hpp"
#include "tests/rig/rig.hpp"

namespace ck_jit::cache {

inline constexpr std::size_t kSampleBytes = 10000;

/// Entry `number` was last used at time `number`.
inline Entry sample(int number, bool pinned = false) {
  return {{std::string(codegen::generator_digest("gemm")), "gfx942",
           "kernel_" + std::to_string(number), "", "options"},
          "compiler",
          "problem " + std::to_string(number),
          "launch",
          rig::noise(number, kSampleBytes),
          pinned,
          number};
}

inline void put(const std::string& path, const std::vector<Entry>& entries) {
  File file(path, Access::create);
  file.transact([&] {
    for (const Entry& entry : entries) file.store(entry);
  });
}

inline rig::Strings intact_names(const std::string& path) {
  rig::Strings names;
  File(path, Access::read).for_each([&](const Row& row) {
    if (row.intact) names.push_back(row.entry.key.name);
  });
  return names;
}

}  // namespace ck_jit::cache

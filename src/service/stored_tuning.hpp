// What lasts of a tuning result when its code no longer serves, as after an upgrade.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cache/file.hpp"

namespace ck_jit::runtime {

struct StoredTuning {
  std::string variant;  // names the winner, so that it can be compiled anew
  std::string problem;
  std::int64_t time = 0;  // of the measurement, which compiling anew leaves as it is
};

/// The result that stands among one file's rows for a kernel and a device, which come the latest
/// first: this generator's own, else the latest of any.
std::optional<StoredTuning> standing_tuning(const std::vector<cache::Row>& rows);

}  // namespace ck_jit::runtime

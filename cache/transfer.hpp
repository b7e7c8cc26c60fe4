// Copying between cache files. Damaged entries are left behind.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ck_jit::cache {

struct Transferred {
  std::int64_t copied = 0;
  std::int64_t present = 0;  // in the destination already; for an export, there alone
  std::int64_t damaged = 0;
  std::int64_t overruled =
      0;  // of those present, tuning results that differ from the one that stays
};

/// Adds the source's entries and problems, all or none. Of two tuning results the later one wins.
Transferred merge(const std::string& source, const std::string& destination);

/// Makes `destination` a pre-warmed file of the source's entries, and of those that it held. Its
/// bytes depend only on that content: not on the order or process of its making. If `archs` is not
/// empty, only those are taken from the source. A link is followed, and a file keeps its mode.
Transferred export_file(const std::string& source, const std::string& destination,
                        const std::vector<std::string>& archs = {});

}  // namespace ck_jit::cache

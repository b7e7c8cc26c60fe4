// Copying between cache files. Damaged entries are left behind.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ck_jit::cache {

struct Transferred {
  std::int64_t copied = 0;
  std::int64_t present = 0;  // in the destination already
  std::int64_t damaged = 0;
};

/// Adds the source's entries and problems, all or none. Of two tuning results the later one wins.
Transferred merge(const std::string& source, const std::string& destination);

/// Replaces `destination` by a pre-warmed file whose bytes depend only on the source's content:
/// not on the order, time or process of its making. If `archs` is not empty, only those go in.
Transferred export_file(const std::string& source, const std::string& destination,
                        const std::vector<std::string>& archs = {});

}  // namespace ck_jit::cache

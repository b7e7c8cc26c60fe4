#include "src/service/stored_tuning.hpp"

#include <algorithm>

#include "codegen/common/launch.hpp"
#include "src/service/entries.hpp"

namespace ck_jit::runtime {

std::optional<StoredTuning> standing_tuning(const std::vector<cache::Row>& rows) {
  const auto intact = [](const cache::Row& row) { return row.intact; };
  auto found = std::find_if(rows.begin(), rows.end(), [](const cache::Row& row) {
    return row.intact && codegen::is_current_digest(row.entry.key.generator);
  });
  if (found == rows.end()) found = std::find_if(rows.begin(), rows.end(), intact);
  if (found == rows.end()) return {};
  return StoredTuning{binary_of(found->entry).variant, found->entry.problem, found->entry.used};
}

}  // namespace ck_jit::runtime

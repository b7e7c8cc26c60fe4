#include "codegen/gemm/hopper/dependent_launch.hpp"

#include <algorithm>

namespace ck_jit::codegen::hopper {
namespace {

// Of the whole grid. An H100's memory moves about this much in the gap.
constexpr std::int64_t kPrefetchedBytes = 4'500'000;
// Still to be asked for when the next grid is admitted. Any sooner, its prefetches would only
// take this grid's bandwidth. Any later, its blocks may pile up where this one's have ended.
constexpr std::int64_t kLateBytes = 2'500'000;
// Over more, the blocks drift so far apart that the next grid piles up where they have ended.
constexpr std::int64_t kMostSharedBytes = 64'000'000;

// With more rows the products take the time, and a prefetch would only delay the first of them.
int most_rows(Form form) {
  return form == Form::scalar ? 16 : form == Form::dequantising ? 32 : 112;
}

}  // namespace

bool streams_b(const Signature& s, const Tile& t, const Division& d, std::int64_t rows,
               std::int64_t members) {
  if (rows > most_rows(form_of(s)) || d.patches_m * t.cluster_m > 2 || members > 1 || s.implicit)
    return false;
  // Groups are known only after the wait, and slices are followed by the grid that adds them.
  return s.groups.count == 0 && !t.splits;
}

device::hopper::DependentLaunch dependent_launch_of(const Signature& s, const Tile& t,
                                                    const Geometry& g, const Division& d,
                                                    std::int64_t rows, std::int64_t members) {
  if (!streams_b(s, t, d, rows, members)) return {};
  const std::int64_t patch_bytes = std::int64_t{g.b.bytes} * t.cluster_n * t.cluster_k;  // a step's
  if (g.leaves_room() && d.patches * d.steps > kMostSharedBytes / patch_bytes) return {};

  const std::int64_t step_bytes = d.clusters * patch_bytes, all_steps = d.waves * d.steps;
  const auto steps_for = [&](std::int64_t bytes) { return (bytes + step_bytes / 2) / step_bytes; };
  const std::int64_t prefetches =
      std::max<std::int64_t>(std::min(steps_for(kPrefetchedBytes), d.steps / 3), 1);
  const std::int64_t late = std::min(steps_for(kLateBytes), ceil_div(all_steps, 4));
  return {static_cast<std::uint32_t>(prefetches), static_cast<std::uint32_t>(d.steps / prefetches),
          static_cast<std::uint32_t>(std::min<std::int64_t>(all_steps - late, UINT32_MAX))};
}

}  // namespace ck_jit::codegen::hopper

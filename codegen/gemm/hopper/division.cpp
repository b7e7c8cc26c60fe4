#include "codegen/gemm/hopper/division.hpp"

#include <algorithm>

#include "codegen/common/wgmma.hpp"
#include "codegen/gemm/hopper/geometry.hpp"
#include "codegen/gemm/problem.hpp"
#include "templates/gemm/hopper/arguments.hpp"

namespace ck_jit::codegen::hopper {
namespace {

// A cluster lies within one group of 16 or 18 multiprocessors, and larger ones leave some unused.
int resident(int cluster_blocks, int compute_units) {
  const int percent = cluster_blocks <= 2 ? 100 : cluster_blocks == 3 ? 89 : 91;
  return std::max(compute_units * percent / 100 / cluster_blocks, 1);
}

// Over several waves, a band of 2048 rows keeps what the blocks in flight read in L2. A single
// wave's is there anyway, but the hardware merges the loads of neighbouring clusters: they should
// share the operand that no multicast spares them.
std::int64_t band_of(const Tile& t, std::int64_t waves) {
  if (waves > 1 || t.cluster_n > 1) return ceil_div(2048, t.m * t.cluster_m);
  if (t.cluster_m > 1) return 1;
  return t.n >= 2 * t.m ? 16 : 2;
}

// To the fewest rows that take no more waves.
void trim(const Tile& t, std::int64_t m, Division& d) {
  if (m == 0) return;
  const std::int64_t across = std::max<std::int64_t>(d.patches / d.patches_m, 1);
  const std::int64_t most_down = round_up(d.patches, d.resident_clusters) / across;
  const std::int64_t rows = round_up(ceil_div(m, most_down * t.cluster_m), kWgmmaColumnStep);
  d.rows = static_cast<int>(std::clamp<std::int64_t>(rows, least_rows(t), t.m));
  d.patches_m = ceil_div(m, std::int64_t{d.rows} * t.cluster_m);
  d.patches = d.patches_m * across;
}

void add_helpers(const Signature& s, const Tile& t, Division& d) {
  const std::int64_t owners = d.patches - (d.waves - 1) * d.resident_clusters;
  const std::int64_t helpers = std::min(d.resident_clusters - owners, owners);
  if (helpers == 0) return;
  // In steps: what it takes to write a tail's sums, and again to add them. A small
  // tile's steps are short beside the trip to L2.
  const std::int64_t handover = form_of(s) == Form::scalar ? 1 : 2 + 100000 / (t.m * t.n);
  const std::int64_t each = ceil_div(owners, helpers);
  const std::int64_t tail = (d.steps - each * handover) / (each + 1);
  if (tail <= handover + d.waves * d.steps / 40) return;
  d.helpers = helpers, d.tails = owners, d.tail_steps = tail;
  d.clusters = d.waves > 1 ? d.resident_clusters : owners + helpers;
}

}  // namespace

bool has_tails(const Signature& s, const Tile& t) {
  const Form form = form_of(s);
  if (s.implicit && !s.implicit->has_workspace) return false;
  // Three warpgroups have no registers to spare beside an epilogue's operands.
  if (Teams::of(t).warpgroups == 3 && !s.epilogue.operands.empty()) return false;
  return (form == Form::plain || form == Form::scalar) && Teams::of(t).warpgroups > 1 &&
         (!t.swapped || (t.m > 64 && !t.shifts)) && !t.splits && t.cluster_k == 1 &&
         t.residents == 1 && s.groups.count == 0;
}

bool may_keep_b(const Signature& s, const Tile& t) {
  static_assert(kDynamic < 0);
  return form_of(s) == Form::plain && !t.shifts && !t.splits && t.cluster_k == 1 && !s.implicit &&
         s.groups.count == 0 && s.sizes.k <= t.stages * t.k && s.sizes.n <= t.n * t.cluster_n;
}

std::size_t tail_bytes(const Tile& t, std::int64_t tiles) {
  const int flags = 4 * Teams::of(t).warpgroups * int{device::hopper::kTailFlagBytes};
  return tiles * (flags + 4 * t.m * t.n);
}

Division::Division(const Signature& s, const Tile& t, const Sizes& sizes, std::int64_t members,
                   int compute_units, bool may_help, bool may_trim)
    : cluster_blocks(t.cluster_m * t.cluster_n * t.cluster_k),
      resident_clusters(resident(cluster_blocks, compute_units) * t.residents),
      rows(t.m),
      patches_m(ceil_div(sizes.m, t.m * t.cluster_m)),
      patches_n(ceil_div(sizes.n * s.b_columns_per_output(), t.n * t.cluster_n)),
      steps(std::max<std::int64_t>(ceil_div(sizes.k, t.k * t.cluster_k), 1)) {
  if (s.groups.count > 0) patches_m = std::min(patches_m + s.groups.count - 1, sizes.m);
  // Far more than any memory holds results for; the bound keeps the product in range.
  constexpr std::int64_t kFar = std::int64_t{1} << 31;
  patches = std::max<std::int64_t>(std::min(patches_m * patches_n, kFar) * members, 1);
  if (t.trims && may_trim && patches < kFar) trim(t, sizes.m, *this);
  if (t.splits) {
    const std::int64_t all_steps = steps;
    steps = ceil_div(all_steps, std::max<std::int64_t>(resident_clusters / patches, 1));
    splits = ceil_div(all_steps, steps);
    patches *= splits;
  }
  waves = ceil_div(patches, resident_clusters);
  band = band_of(t, waves);
  // Blocks that add up their slices of k reuse their ring for it, so they take one tile each.
  // Others stay for several, and as few of them run as finish in the same number of waves.
  clusters = t.cluster_k > 1 ? patches : ceil_div(patches, waves);
  if (s.groups.count > 0 && t.cluster_k == 1)  // the waves are only a bound
    clusters = std::min<std::int64_t>(patches, resident_clusters);
  if (may_help && has_tails(s, t)) add_helpers(s, t, *this);
  b_stays = may_keep_b(s, t) && members == 1 && patches_n == 1 && helpers == 0 && steps <= t.stages;
}

}  // namespace ck_jit::codegen::hopper

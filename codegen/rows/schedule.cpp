#include "codegen/rows/schedule.hpp"

#include <algorithm>

#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen::rows {
namespace {

using device::rows::kSlotBytes;
using std::int64_t;

// These bound a plan's workspace, whatever its sizes. Past them slices grow, and parts get fewer.
constexpr int64_t kMostSlots = (4 << 20) / kSlotBytes, kMostPartsBytes = 32 << 20;
// One workgroup adds the totals of a row's slices, while the others wait.
constexpr int64_t kMostTotals = 4096;
constexpr int64_t kUnitsAtOnce = 4, kFewRows = 64;
// In bytes. A row of the first is soon done, and is still in the cache for its next pass.
constexpr int64_t kLongestUnsliced = 48 << 10, kLeastSlice = 32 << 10;
// In polls of about a microsecond. A workgroup may have to wait until another has made its passes.
constexpr int64_t kPatience = 256, kPatiencePerChunk = 32;

int64_t units_of(const Blueprint& b, int64_t m) {
  return ceil_div(m, b.rows_per_unit) * b.units_per_row;
}

int64_t resident_blocks(const Blueprint& b, Card card) {
  return int64_t{b.blocks_per_cu} * card.compute_units;
}

int64_t part_bytes(const Signature& s, int64_t n) { return bytes_of(s.real(), 2 * s.columns(n)); }

int64_t count_slices(const Signature& s, const Blueprint& b, const Launch& launch) {
  const int64_t units = units_of(b, launch.m), mailed = (s.passes() - 1) * b.cells;
  if (b.chunk == 0 || (mailed > 0 && !launch.has_workspace)) return 1;
  if (mailed > 0 && launch.n * b.place_bytes <= kLongestUnsliced) return 1;

  // A longer slice pays better for its totals and its waits, if enough are left to fill the card.
  const int64_t chunks = ceil_div(launch.n, b.chunk);
  const int64_t to_pay = ceil_div(kLeastSlice, b.chunk * b.place_bytes);
  const int64_t to_fill = ceil_div(units * chunks, resident_blocks(b, launch.card));
  const int64_t slices = ceil_div(chunks, std::min(to_pay, to_fill));
  if (mailed == 0) return slices;
  // While one unit's slices wait for each other, those of others keep memory busy.
  const int64_t together =
      b.peers_per_cu * launch.card.compute_units / std::min(units, kUnitsAtOnce);
  return std::max<int64_t>(
      1, std::min({slices, together, kMostTotals / b.cells, kMostSlots / (units * mailed) - 1}));
}

void split_rows(const Signature& s, const Blueprint& b, const Launch& launch, Schedule& schedule) {
  device::rows::Split& split = schedule.split;
  const int64_t units = units_of(b, launch.m), wanted = count_slices(s, b, launch);
  split.slice_length =
      wanted == 1 ? launch.n : round_up(ceil_div(launch.n, wanted), b.chunk / b.packets);
  split.slices = ceil_div(launch.n, split.slice_length);
  schedule.blocks = units * split.slices;
  if (split.slices == 1 || s.passes() == 1) return;

  split.patience = kPatience + kPatiencePerChunk * ceil_div(split.slice_length, b.chunk);
  split.slots = units * (s.passes() - 1) * b.cells * (split.slices + 1);
  schedule.mailbox_bytes = std::size_t{split.slots} * kSlotBytes;
}

int64_t parts_apart(const Signature& s, const Blueprint& b, const Launch& launch) {
  const int64_t tiles = b.tiles_of(s.columns(launch.n));
  return std::min(ceil_div(launch.m, 8 * b.tile_rows),
                  ceil_div(4 * int64_t{launch.card.compute_units}, tiles));
}

void share_columns(const Signature& s, const Blueprint& b, const Launch& launch,
                   Schedule& schedule) {
  const int64_t each = part_bytes(s, launch.n);
  const int64_t most = launch.has_workspace ? std::max<int64_t>(kMostPartsBytes / each, 1) : 1;
  schedule.parts =
      b.parts == Blueprint::Parts::by_block ? schedule.blocks : launch.m * schedule.split.slices;
  // A few rows are read again sooner than their parts are stored and added.
  const bool are_few = b.parts == Blueprint::Parts::by_block && schedule.parts > 1 &&
                       launch.m <= std::min(kFewRows, 8 * b.tile_rows);
  schedule.sums_columns_apart =
      b.parts == Blueprint::Parts::none || schedule.parts > most || are_few;
  if (schedule.sums_columns_apart) schedule.parts = std::min(parts_apart(s, b, launch), most);
  if (schedule.parts > 1) schedule.parts_bytes = schedule.parts * each;
}

}  // namespace

std::size_t Schedule::workspace_bytes() const {
  const std::size_t used = mailbox_bytes + parts_bytes;
  return used == 0 ? 0 : used + kWorkspaceAlignment;
}

Schedule schedule_of(const Signature& s, const Blueprint& b, const Launch& launch) {
  Schedule schedule;
  if (launch.m == 0 || launch.n == 0) return schedule;
  split_rows(s, b, launch, schedule);
  if (b.parts == Blueprint::Parts::by_block) {
    // Every workgroup then has the same count of steps, or one fewer.
    const int64_t steps = ceil_div(schedule.blocks, resident_blocks(b, launch.card));
    schedule.blocks = ceil_div(schedule.blocks, steps);
  }
  if (launch.wants_gradients) share_columns(s, b, launch, schedule);
  return schedule;
}

std::size_t workspace_bound(const Signature& s, const Blueprint& b, const Launch& largest) {
  Schedule bound;
  const int64_t slices = b.chunk == 0 ? 1 : std::min(ceil_div(largest.n, b.chunk), kMostTotals);
  if (slices > 1 && s.passes() > 1) {
    const int64_t units = std::min(units_of(b, largest.m), kMostSlots);
    const int64_t slots = units * (s.passes() - 1) * b.cells * (slices + 1);
    bound.mailbox_bytes = std::min(slots, kMostSlots) * kSlotBytes;
  }
  if (s.gradients() > 0 && largest.n > 0) {
    const int64_t each = part_bytes(s, largest.n);
    int64_t parts = std::min(largest.m, 4 * int64_t{largest.card.compute_units});
    if (b.parts == Blueprint::Parts::by_block) {
      parts = std::min(largest.m, resident_blocks(b, largest.card));
    }
    if (b.parts == Blueprint::Parts::by_slice) parts = largest.m * slices;
    bound.parts_bytes = parts > kMostPartsBytes / each ? kMostPartsBytes : parts * each;
  }
  return bound.workspace_bytes();
}

}  // namespace ck_jit::codegen::rows

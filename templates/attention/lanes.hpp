// Which scores a lane holds. All of a row's are in one wave. Waves that share rows each compute
// those scores, and sum different columns of the result.
#pragma once

#include "templates/tile/chain.hpp"

namespace ck_jit::device::attention {

constexpr float kLog2e = 1.44269504F, kLn2 = 0.693147181F;

// One of a lane's scores. `slot` counts its rows, and `index` all its scores.
struct Cell {
  int slot, fragment, sum, index;
  u32 column;
};

template <class C>
struct Scores : RegisterTile<typename C::Mma, C::kWaveRows, C::kTokens> {
  using Mma = typename C::Mma;
  using Tile = RegisterTile<Mma, C::kWaveRows, C::kTokens>;
  // The same rows, as the workgroup's waves lie.
  using Placed = RegisterTile<Mma, C::kWaveRows, C::kTokens, C::kWavesN>;
  static constexpr int kSlots = Tile::kFragmentsM;
  static constexpr int kPerRow = Tile::kFragmentsN * Mma::kLaneSums, kCount = kSlots * kPerRow;

  CK_DEVICE float operator[](Cell at) const { return this->sums[at.slot][at.fragment][at.sum]; }
  CK_DEVICE void set(Cell at, float value) { this->sums[at.slot][at.fragment][at.sum] = value; }

  // Column by column, so that what depends on a column alone is soon done with.
  template <class Body>
  static CK_DEVICE void each(Body body) {
    const u32 lane = thread_index() % Mma::kWaveLanes;
#pragma unroll
    for (int n = 0; n < kCount; ++n) {
      const int fragment = n / kSlots / Mma::kLaneSums, sum = n / kSlots % Mma::kLaneSums;
      body(Cell{n % kSlots, fragment, sum, n,
                fragment * Mma::kColumns + Mma::column_summed(lane, sum)});
    }
  }

  template <class Body>
  static CK_DEVICE void each_slot(Body body) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) body(slot);
  }

  // The four waves of one of Hopper's warpgroups must take the same columns.
  static CK_DEVICE typename Placed::Lane lane() {
    constexpr u32 kDown = C::kRows / C::kWaveRows;
    if (!C::kByWarpgroups || C::kWavesN == 1) return {};
    return {lane_index(), wave_index() % kDown, wave_index() / kDown};
  }

  static CK_DEVICE u32 row(int slot) { return anew(lane().first_row()) + slot * Mma::kRows; }

  // How many of a row's scores this lane has in the columns before this one.
  static CK_DEVICE u32 count_before(u32 column) {
    constexpr bool kAlternates = Mma::kLanes == Lanes::interleaved;
    constexpr u32 kRun = kAlternates ? 1 : Mma::kLaneSums;
    constexpr u32 kPeriod = kAlternates ? Mma::kRowLanes : Mma::kColumns;
    const u32 ahead =
        column + kPeriod - Mma::column_summed(anew(thread_index()) % Mma::kWaveLanes, 0);
    return (ahead / kPeriod - 1) * kRun + smaller(ahead % kPeriod, kRun);
  }

  // Among the wave's lanes that share its rows.
  static CK_DEVICE u32 rank() { return thread_index() / Mma::kRowLaneStride % Mma::kRowLanes; }
  // True in one thread for each row.
  static CK_DEVICE bool leads_row() { return rank() == 0 && lane().wave_n == 0; }

  template <class Op>
  static CK_DEVICE float across_row(float value) {
    return wave_reduce<Op, Mma::kRowLanes, Mma::kRowLaneStride>(value);
  }
};

template <class C>
using ByRow = RowValues<typename Scores<C>::Tile>;

}  // namespace ck_jit::device::attention

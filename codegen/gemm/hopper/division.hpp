// How one launch divides a product among the multiprocessors.
#pragma once

#include <cstdint>

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen::hopper {

/// A patch is the tiles that one cluster computes side by side.
struct Division {
  Division(const Signature& signature, const Tile& tile, const Sizes& sizes, std::int64_t members,
           int compute_units, bool may_help = true, bool may_trim = true);

  int cluster_blocks;
  int resident_clusters;              // that the device runs at once
  int rows;                           // of a tile
  std::int64_t patches_m, patches_n;  // of one product; with groups, patches_m is a bound
  std::int64_t splits = 1;            // slices of k whose sums meet in the workspace
  std::int64_t steps;                 // of the main loop, for each tile
  std::int64_t patches;               // of all members and splits
  std::int64_t waves;
  std::int64_t band;      // rows of patches that the grid runs down before it moves across
  std::int64_t clusters;  // in the grid

  // Clusters that the last wave would leave idle take the last steps of its patches.
  std::int64_t helpers = 0, tails = 0, tail_steps = 0;

  // Every block would load the same few lines of B for every tile, and L2 serves those in turn.
  bool b_stays = false;
};

/// Whether the tile's kernel can do that.
bool has_tails(const Signature& signature, const Tile& tile);
/// Whether the tile's kernel can keep all of B in its ring.
bool may_keep_b(const Signature& signature, const Tile& tile);
/// The workspace for so many tiles' tails.
std::size_t tail_bytes(const Tile& tile, std::int64_t tiles);

}  // namespace ck_jit::codegen::hopper

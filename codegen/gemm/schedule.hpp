// How one launch is spread over the card, whichever main loop runs it.
#pragma once

#include <cstdint>

namespace ck_jit::codegen {

/// A loop that never splits k gives only the first two members.
struct Schedule {
  double seconds = 0;  // by the cost model; HUGE_VAL where the kernel should never run
  int compute_units = 0;
  // Tiles are counted through all members of the batch. The last `split_tiles` are cut into
  // `splits` slices of k, the last of which may be shorter, and meet in the workspace.
  std::int64_t split_tiles = 0;
  std::int64_t splits = 1;
  std::int64_t k_per_split = 0;
};

}  // namespace ck_jit::codegen

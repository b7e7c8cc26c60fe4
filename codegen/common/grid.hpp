// The shapes of grids.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codegen/common/launch.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/common/target.hpp"
#include "templates/arch/integers.hpp"

namespace ck_jit::codegen {

/// For a list of workgroups, as block_index() in templates/tile/grid.hpp counts them.
inline Grid listed_grid(const Target& target, std::int64_t blocks, int threads, int lds_bytes) {
  constexpr std::int64_t kWidth = device::kGridWidth;
  Grid grid;
  grid.blocks = {static_cast<std::uint32_t>(std::min(blocks, kWidth)),
                 static_cast<std::uint32_t>((blocks + kWidth - 1) / kWidth), 1};
  grid.threads = threads;
  grid.dynamic_lds_bytes = target.is_nvidia() ? lds_bytes : 0;
  return grid;
}

/// Hopper starts a grid while the one before still runs, and so may pile its blocks onto the
/// multiprocessors that are idle then. With so much LDS, each has room only for its even share.
inline std::uint32_t lds_to_spread(const Hardware& hardware, std::int64_t blocks, int compute_units,
                                   int lds_bytes) {
  constexpr std::int64_t kReserved = 1024;  // for each block
  if (hardware.isa != Isa::hopper) return lds_bytes;
  const std::int64_t share = ceil_div(std::max<std::int64_t>(blocks, 1), compute_units);
  const std::int64_t too_many = (hardware.lds_bytes + kReserved) / (share + 1) - kReserved;
  return static_cast<std::uint32_t>(std::max<std::int64_t>(lds_bytes, too_many + 16));
}

}  // namespace ck_jit::codegen

// The grid for a list of workgroups, as block_index() in templates/tile/grid.hpp counts them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codegen/common/launch.hpp"
#include "codegen/common/target.hpp"
#include "templates/arch/integers.hpp"

namespace ck_jit::codegen {

inline Grid listed_grid(const Target& target, std::int64_t blocks, int threads, int lds_bytes) {
  constexpr std::int64_t kWidth = device::kGridWidth;
  Grid grid;
  grid.blocks = {static_cast<std::uint32_t>(std::min(blocks, kWidth)),
                 static_cast<std::uint32_t>((blocks + kWidth - 1) / kWidth), 1};
  grid.threads = threads;
  grid.dynamic_lds_bytes = target.is_nvidia() ? lds_bytes : 0;
  return grid;
}

}  // namespace ck_jit::codegen

// Memory would idle from one grid's last load until the next one's first. So a grid that streams B
// admits the next just before it ends, and prefetches some of its own B while it waits.
#pragma once

#include "codegen/gemm/hopper/division.hpp"
#include "codegen/gemm/hopper/geometry.hpp"
#include "templates/gemm/hopper/arguments.hpp"

namespace ck_jit::codegen::hopper {

/// Whether the time is that of reading B once.
bool streams_b(const Signature& s, const Tile& t, const Division& d, std::int64_t rows,
               std::int64_t members);

/// All zero for a grid that admits the next at once, and prefetches nothing.
device::hopper::DependentLaunch dependent_launch_of(const Signature& s, const Tile& t,
                                                    const Geometry& g, const Division& d,
                                                    std::int64_t rows, std::int64_t members);

}  // namespace ck_jit::codegen::hopper

// The argument of Hopper's attention kernels. Host and device compile this same text.
#pragma once

#include "templates/arch/tensor_map.hpp"
#include "templates/attention/params.hpp"

namespace ck_jit::device::attention {

constexpr u32 kWarpgroupThreads = 128;
// The barriers and the producer's notices.
constexpr u32 kMostStages = 8, kControlBytes = 1024;
// A counter's other bits mark it as begun.
constexpr u32 kTicketBits = 24;

// The tokens that the copy engine brings at once, which lie in one page. Fewer than the least are
// not worth a copy of their own.
constexpr u32 kLeastBoxTokens = 16;
constexpr u32 box_tokens(u32 page_size, u32 tile_tokens) {
  return page_size == 0 ? tile_tokens : box_tokens(tile_tokens % page_size, page_size);
}

struct HopperArguments {
  hopper::TensorMap maps[2];  // of the other side's heads and values
  hopper::TensorMap queries;  // of a forward pass whose rows are one head's
  u32 has_maps, has_queries;
  u32 workgroups;  // which draw all further blocks from the counter, if there is one
  u64 counter;
  Params params;
};

}  // namespace ck_jit::device::attention

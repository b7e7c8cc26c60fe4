// The argument blocks of the kernels around the products. Host and device compile this same text.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device::moe {

constexpr u32 kSortThreads = 512, kSortLdsBytes = 64;
constexpr u32 kCombineThreads = 128, kCombineRun = 8;

// A pair is a token and one of its experts. Sorted by expert, the pairs are the rows of both
// products.
struct Params {
  u64 ids, weights, expert_map, out;
  i64 ld_out;
  u32 tokens;

  // In the workspace.
  u64 offsets;  // each expert's first row, and then the end
  u64 sources;  // each row's token
  u64 rows;     // each pair's row, or kDropped
  u64 results;  // of the second product, with rows of whole runs
};

constexpr u32 kDropped = ~0U;

struct RouteParams {
  u64 logits, choice_bias, ids, weights;
  i64 ld;
  u32 tokens;
  float scale;
};

// A value for each expert and for each group of them.
constexpr u32 route_lds_bytes(u32 experts, u32 groups) { return 4 * (experts + groups + 1); }

}  // namespace ck_jit::device::moe

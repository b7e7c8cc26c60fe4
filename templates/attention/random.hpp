// Dropout's random numbers. Each depends on its place alone, so every pass and every tile shape
// finds the same ones. Host and device compile this same text.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device::attention {

// A bijection in which each bit of the result depends on all of x.
constexpr u32 scramble(u32 x) {
  x = (x ^ x >> 16) * 0x7feb352d;
  x = (x ^ x >> 15) * 0x846ca68b;
  return x ^ x >> 16;
}

// All but the last scramble are shared by a row or by a column of scores.
constexpr u32 random_word(u64 seed, u32 sequence, u32 head, u32 query, u32 key) {
  const u32 of_head = scramble(scramble(scramble(static_cast<u32>(seed)) + sequence) + head);
  const u32 of_keys = scramble(scramble(~static_cast<u32>(seed >> 32)) ^ of_head);
  return scramble(scramble(of_head + query) ^ scramble(of_keys + key));
}

}  // namespace ck_jit::device::attention

// What the menus of kernels share: the buckets of a dynamic n, and the width of a packet.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "codegen/common/dtype.hpp"
#include "codegen/rows/signature.hpp"

namespace ck_jit::codegen::rows {

/// A dynamic n has a bucket for each power of two from 8 to 32,768, and one for all beyond.
inline constexpr int kBuckets = 14;

constexpr std::int64_t longest_of(int bucket) {
  return bucket == kBuckets - 1 ? max_size : std::int64_t{8} << bucket;
}

constexpr int bucket_of(std::int64_t n) {
  int bucket = 0;
  while (bucket < kBuckets - 1 && n > longest_of(bucket)) ++bucket;
  return bucket;
}

constexpr std::int64_t next_power_of_two(std::int64_t x) {
  std::int64_t power = 1;
  while (power < x) power *= 2;
  return power;
}

/// The elements of x in 16 bytes. Whole packets have fewer if that does not divide `length`.
inline int packet_width(const Signature& signature, std::int64_t length, Packets kind) {
  int width = kind == Packets::single ? 1 : 128 / bits_of(signature.input());
  while (kind == Packets::whole && length != kDynamic && length % width != 0) width /= 2;
  return width;
}

/// Only NVIDIA's compiler is held to a count of workgroups, and some AMD cards have half the
/// registers.
inline int peers_per_cu(const Target& target, int blocks_per_cu) {
  return std::max(target.is_nvidia() ? blocks_per_cu : blocks_per_cu / 2, 1);
}

inline void add_if_new(std::vector<Blueprint>& list, const Blueprint& blueprint) {
  const auto same = [&](const Blueprint& x) { return x.variant == blueprint.variant; };
  if (std::none_of(list.begin(), list.end(), same)) list.push_back(blueprint);
}

}  // namespace ck_jit::codegen::rows

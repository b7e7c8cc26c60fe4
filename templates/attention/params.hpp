// The argument of every attention kernel. Host and device compile this same text.
#pragma once

#include "templates/tile/divisor.hpp"

namespace ck_jit::device::attention {

constexpr int kMaxOperands = 8;
// Lengths are added and subtracted in 32 bits.
constexpr u32 kMaxLength = 1 << 30;
// The shape of the kernels that merge results and that sum the sinks' gradients.
constexpr u32 kPlainThreads = 256, kMergeRows = 8;
// Below this, a tile's offsets take one 24-bit multiplication each.
constexpr i64 kLongStride = 1 << 24;

// The bits of an operand's axes.
enum Axis : u32 { kBatchAxis = 1, kHeadAxis = 2, kQueryAxis = 4, kKeyAxis = 8 };

// The strides count bytes. In a paged cache, `batch` parts the pages.
struct TensorRef {
  u64 address;
  i64 batch, head, token, column;
};

struct OperandRef {
  TensorRef tensor;  // by b, h, i and j
  float value;       // of a scalar whose address is 0
};

struct ScaleRef {
  u64 address;
  u32 stride;  // between KV heads
  float value;
};

struct Params {
  TensorRef q, k, v, out, lse;
  u32 batch, kv_heads, group;  // `group` query heads share a KV head
  u32 q_len, kv_len;
  u32 pages;
  i64 left, right;  // query i sees the keys from i - left to i + right
  u32 top_left;
  float scale;
  u32 v_is_k;  // as in MLA: the values are the keys' first columns
  u64 q_offsets, kv_offsets, kv_lens, sinks;
  u64 page_table;
  i64 page_table_stride, k_chunk;
  ScaleRef k_scale, v_scale;

  u64 seed, device_seed;
  u32 drop_below;
  float kept_scale;

  // Set by the kernel's launcher.
  u32 tiles, units, splits;
  Divisor by_tiles, by_splits, by_kv_heads, by_group;
  i64 part_stride, part_lse_stride;  // between the splits' results, of which parts[0] is the first

  TensorRef parts[2], part_lses[2];
  TensorRef dout, dlse, dq, dk, dv, delta, gradient;
  u64 dsinks;
  OperandRef operands[kMaxOperands];
};

}  // namespace ck_jit::device::attention

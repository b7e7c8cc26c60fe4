// Copies misaligned operands to the workspace, where the copy engine can load them.
#pragma once

#include "templates/gemm/hopper/primitives.hpp"

namespace ck_jit::device::hopper {

/// The 16 bytes that start `shift` bytes into `low`.
CK_DEVICE uint4 shifted(uint4 low, uint4 high, u32 shift) {
  u32 words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
  for (int i = 0; i < 6; ++i) words[i] = (shift & 8) != 0 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < 5; ++i) words[i] = (shift & 4) != 0 ? words[i + 1] : words[i];
#pragma unroll
  for (int i = 0; i < 4; ++i) words[i] = __funnelshift_r(words[i], words[i + 1], shift * 8);
  return {words[0], words[1], words[2], words[3]};
}

CK_DEVICE uint4 load_bytes(u64 address, u32 count) {
  u32 words[4] = {};
#pragma unroll
  for (u32 i = 0; i < 16; ++i) {
    words[i / 4] |= *reinterpret_cast<const u8*>(address + min(i, count - 1)) << i % 4 * 8;
  }
  return {words[0], words[1], words[2], words[3]};
}

CK_DEVICE void repack(const RepackJob& job) {
  constexpr int kVectors = kRepackPieceBytes / (32 * 16);
  const u32 line_pieces = (job.line_bytes + kRepackPieceBytes - 1) / kRepackPieceBytes;
  const u32 piece = blockIdx.x * (kRepackThreads / 32) + threadIdx.x / 32;
  const u32 line = piece / line_pieces;
  const u32 member = line / job.lines;
  const u64 matrix =
      job.from + member % job.batch * job.from_stride + member / job.batch * job.from_outer_stride;
  const u64 matrix_end = matrix + (job.lines - 1) * job.from_pitch + job.line_bytes;
  const u64 from = matrix + line % job.lines * job.from_pitch;
  const u64 to = job.to + u64{line} * job.to_pitch;
  const u32 begin = piece % line_pieces * kRepackPieceBytes;
  const u32 end = min(begin + kRepackPieceBytes, job.line_bytes);
  const u32 shift = from % 16;

  await_previous_grid();
  admit_next_grid();
  if (member >= job.batch * job.outer_batch) return;

  // An aligned vector may reach outside the matrix at either of its ends.
  if (from + begin - shift < matrix || from + end + 32 > matrix_end) {
    for (u32 byte = begin + lane_index() * 16; byte < end; byte += 32 * 16) {
      *reinterpret_cast<uint4*>(to + byte) = load_bytes(from + byte, end - byte);
    }
    return;
  }
  uint4 low[kVectors], high[kVectors];
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    const u32 byte = min(begin + (i * 32 + lane_index()) * 16, (end - 1) / 16 * 16);
    low[i] = *reinterpret_cast<const uint4*>(from - shift + byte);
    high[i] = *reinterpret_cast<const uint4*>(from - shift + byte + 16);
  }
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    const u32 byte = begin + (i * 32 + lane_index()) * 16;
    if (byte < end) *reinterpret_cast<uint4*>(to + byte) = shifted(low[i], high[i], shift);
  }
}

extern "C" __global__ void __launch_bounds__(kRepackThreads)
    ck_jit_repack(const __grid_constant__ RepackArguments arguments) {
  repack(arguments.jobs[blockIdx.y]);
}

}  // namespace ck_jit::device::hopper

// The streaming GEMM's use of LDS. Host and device compile this same text.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device {

// Each wave leaves its sums there, of 4 bytes each. Padding staggers the rows over the banks.
constexpr u32 stream_pitch(u32 columns) { return columns + 4; }
constexpr u32 stream_lds_bytes(u32 waves, u32 rows, u32 columns) {
  return waves * rows * stream_pitch(columns) * 4;
}

// After them, there may be an Fp4Table for each code of a scale.
constexpr u32 kScaleCodes = 256, kStreamTableBytes = kScaleCodes * 16;

}  // namespace ck_jit::device

// What follows from the tiled GEMM's sizes. Host and device compile this same text.
#pragma once

#include "templates/tile/mma_shape.hpp"

namespace ck_jit::device {

constexpr u32 common_divisor(u32 x, u32 y) { return y == 0 ? x : common_divisor(y, x % y); }

struct TiledShape {
  MmaShape mma;
  int element_bits, sum_bytes;  // in LDS
  int m, n, k;
  int waves_m, waves_n;
  int buffers_a, buffers_b;  // tiles that LDS holds

  constexpr int threads() const { return waves_m * waves_n * mma.wave_size; }
  constexpr int fragments_m() const { return m / waves_m / mma.rows(); }
  constexpr int fragments_n() const { return n / waves_n / mma.columns(); }
  constexpr int line_bytes() const { return k * element_bits / 8; }
  constexpr int steps() const { return line_bytes() / mma.step_bytes(); }

  // B's scales may be for blocks of `size` columns. A wave's columns start a multiple of this into
  // one, and touch at most so many.
  constexpr u32 block_grain(u32 size) const { return common_divisor(n / waves_n, size); }
  constexpr int blocks_touched(u32 size) const {
    return static_cast<int>((size - block_grain(size) + n / waves_n - 1) / size) + 1;
  }

  // The output passes through LDS a row of fragments at a time. Padding staggers its rows over the
  // banks.
  constexpr int pass_rows() const { return waves_m * mma.rows(); }
  constexpr int pass_pitch() const { return n + 4; }
  constexpr int lds_bytes() const {
    return larger((m * buffers_a + n * buffers_b) * line_bytes(),
                  pass_rows() * pass_pitch() * sum_bytes);
  }
};

}  // namespace ck_jit::device

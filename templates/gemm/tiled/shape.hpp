// What follows from the tiled GEMM's sizes. Host and device compile this same text.
#pragma once

#include "templates/tile/mma_shape.hpp"

namespace ck_jit::device {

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

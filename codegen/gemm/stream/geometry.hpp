// What the host works out from a streaming tile: its runs, its registers, and whether it fits.
#pragma once

#include <cstdint>

#include "codegen/common/instruction.hpp"
#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen::stream {

/// Tile::k is the depth of one wave's turn, and Tile::cluster_k counts the waves.
/// templates/gemm/stream/operand.hpp says what runs, passes and stretches are.
struct Geometry {
  Geometry(const Target& target, const Signature& signature, const Tile& tile);

  const Hardware& hardware;
  const Signature& signature;
  const Tile& tile;
  const Instruction& instruction;
  device::MmaShape mma;
  int lane_groups;  // that hold different parts of k
  bool swapped;     // B is the near operand
  int run;          // elements

  /// The card has no matrix instruction for these types: templates/gemm/stream/quads.hpp.
  bool by_quads() const { return mma.lanes == Lanes::alone; }
  int waves() const { return tile.cluster_k; }
  int threads() const { return waves() * hardware.wave_size; }
  int lds_bytes() const;
  /// Whether LDS has the scaled magnitudes of fp4, for every scale.
  bool has_tables() const;
  int pass_depth() const { return run * lane_groups; }
  int stretch_depth() const;
  int fragments(bool of_b) const;
  int lane_sums() const { return fragments(false) * fragments(true) * mma.lane_sums(); }
  /// The scales and zero points that a lane loads for a stretch.
  int factors() const;

  /// An estimate, on the safe side, of what a lane needs.
  int registers() const;
  /// The waves for which the compiler must leave room on a SIMD.
  int waves_per_simd() const;
  /// Workgroups that run on one compute unit at once.
  int residents() const;
  bool fits() const;

  /// Workgroups for one product, spare ones between groups included.
  std::int64_t blocks(std::int64_t m, std::int64_t n) const;
};

}  // namespace ck_jit::codegen::stream

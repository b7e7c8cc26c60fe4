// What the host works out from a tile and its instruction: registers, and whether it fits.
#pragma once

#include <cstdint>

#include "codegen/common/instruction.hpp"
#include "codegen/gemm/kernel.hpp"
#include "templates/gemm/tiled/shape.hpp"

namespace ck_jit::codegen {

/// Tile::stages of the schedules with one buffer in LDS. A ring's counts its buffers, from 2 on.
inline constexpr int kPlain = 1, kPipelined = 2;

/// The slices of split-K that the adding kernel loads at once.
inline constexpr int kSlicesInFlight = 8;

/// Elements of one 16-byte load.
int vector_length(DType type);
bool is_along_k(const Signature& signature, bool is_b);
/// The elements of the operand that are contiguous in memory, or kDynamic.
std::int64_t row_length(const Signature& signature, bool is_b);

const Instruction& instruction_for(const Target& target, const Signature& signature);

struct Geometry {
  Geometry(const Target& target, const Signature& signature, const Tile& tile);

  const Hardware& hardware;
  const Signature& signature;
  const Tile& tile;
  const Instruction& instruction;
  device::TiledShape shape;

  /// The schedule is that of templates/gemm/tiled/rolling_loop.hpp.
  bool rolls() const;
  /// The steps whose fragments that schedule holds at once.
  int pass_steps() const;
  /// The operand goes to LDS by asynchronous copies, not through registers.
  bool copies(bool is_b) const;
  /// The kernel works out its addresses while the grid before it still runs.
  bool awaits_late() const;
  /// It has templates/gemm/tiled/direct_output.hpp.
  bool stores_directly() const;

  // What a workgroup's step along k costs.

  int barriers() const { return tile.ring ? 1 : 2; }
  int lds_read_bytes() const;
  /// From registers: copies take no time of the waves.
  int lds_write_bytes() const;
  /// On their way from memory, on average.
  double tiles_in_flight() const;
  /// Scales along k are applied among the matrix instructions, not after them.
  bool spreads_scaling() const { return signature.scales_along_k() && rolls(); }

  /// An estimate, on the safe side, of what a lane needs.
  int registers() const;
  /// The waves for which the compiler must leave room on a SIMD.
  int waves_per_simd() const;
  /// The tile needs more than CDNA's vector registers, and only MFMA touches its sums.
  bool sums_in_accumulators() const;
  /// The instruction would flush subnormals that the problem wants kept.
  bool guards_subnormals() const;
  /// The stretch of k within a tile over which no scale changes.
  int scale_depth() const;
  /// The scales that a lane uses for each such depth. Fragments in several blocks count one each.
  int factors() const;
  /// A wave's loads, for a tile, of scales that the instruction takes.
  int scale_loads() const;
  /// Workgroups that run on one compute unit at once. It may have more LDS than the target's.
  int residents(int lds_bytes = 0) const;
  /// The templates can be built with this tile, and it fits the target.
  bool fits() const;

  /// Workgroups for one slice of one product, spare ones between groups included.
  std::int64_t blocks(std::int64_t m, std::int64_t n) const;
};

}  // namespace ck_jit::codegen

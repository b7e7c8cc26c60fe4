// What follows from a signature and a tile on Hopper: threads, boxes and shared memory. Every
// launch works this out anew, so nothing here allocates.
#pragma once

#include <algorithm>

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen::hopper {

inline constexpr int kSharedBytes = 227 * 1024;
// Two blocks of this size fit a multiprocessor, so the next grid's can set itself up meanwhile.
inline constexpr int kHalfSharedBytes = 112 * 1024;
inline constexpr int kMaxStages = 16;
inline constexpr int kGatheringWarps = 8;
// However 16-bit columns lie, every eighth has the same alignment.
inline constexpr int kAlignmentClasses = 8;

/// For each of so many blocks on one multiprocessor, of which the driver takes 1 KB apiece.
constexpr int shared_bytes_of_each(int blocks) { return (kSharedBytes + 1024) / blocks - 1024; }

/// The form that the consumers' main loop takes.
enum class Form {
  plain,
  by_panels,     // sums each 128 of k apart, then scales and adds it
  dequantising,  // B passes through registers
  shifting,      // the same, as its columns are misaligned
  scalar,        // true f32, by FMA
};

Form form_of(const Signature& signature);

/// The fewest rows that a launch may trim the tile to. Each height adds to the time to compile.
inline int least_rows(const Tile& tile) { return std::max(tile.m - 64, 8); }

/// One operand's share of a stage. A line is a row of A or a column of B.
struct Side {
  int bits = 0;
  bool along_k = true;  // k is contiguous in memory
  int lines = 0;
  int halves = 1;  // 2 for a gated B
  int box_lines = 0;
  int box_bytes = 0, box_height = 0;  // the same box as it lies in memory
  bool swizzled = true;
  bool shifts = false;        // a box holds the lines of one alignment class, and 16 bytes more
  bool has_edge_box = false;  // that has only the lines left at the operand's end
  int line_bytes = 128;       // in one panel
  int panel_k = 0;
  int bytes = 0;
  int scales = 0;  // factors that the producer loads for each panel
};

/// How the consumers are grouped. A team's warpgroups share a tile. Two teams take turns at the
/// tensor cores, so that one's epilogue hides behind the other's loop.
struct Teams {
  int warpgroups = 1;  // of each
  int count = 1;

  // Kernels' names and stored tuning spell the two as a tile's waves.
  static Teams of(const Tile& tile) { return {tile.waves_m, tile.waves_n}; }
  void put_in(Tile& tile) const { tile.waves_m = warpgroups, tile.waves_n = count; }
};

struct Geometry {
  Geometry(const Signature& signature, const Tile& tile);

  /// Leaves A so many lines. Shared memory keeps its layout.
  void trim(int rows);

  const Side& x() const { return swapped ? b : a; }
  const Side& y() const { return swapped ? a : b; }
  /// Whether a block of the next grid fits beside one of this.
  bool leaves_room() const { return shared_bytes <= kHalfSharedBytes && !moves_registers; }
  bool reads_b_into_registers() const {
    return form == Form::dequantising || form == Form::shifting;
  }

  Form form;
  bool by_warps = false;  // dequantising, with mma.sync
  bool swapped;
  Teams teams;
  Side a, b;
  int blocks = 0;         // of 64 lines of X, for each warpgroup
  int sum_registers = 0;  // of a consumer thread, with what else its loop must keep
  int consumer_warps = 0;
  int producer_warps = 1;        // more where they gather an operand themselves
  bool moves_registers = false;  // from the producers' warpgroups to the consumers'
  int consumer_registers = 0, producer_registers = 0;  // after that
  int threads = 0;

  // Each warp passes its 16 rows of D through buffers of chunk_bytes a row. 0: it stores directly.
  int chunk_bytes = 0;
  int chunk_buffers = 0;
  bool transposes = false;  // a swapped tile, through buffers that a warpgroup shares
  int deferred_chunks = 0;  // of those, that wait in registers for the next tile
  // With one team the tensor cores idle during the epilogue. So a large tile is only evaluated
  // then, and its chunks leave the registers one by one during the next tile's first steps.
  bool defers_stores = false;
  bool is_small = false;  // few enough sums for each thread to hold their addresses and operands
  int warp_bytes = 0;     // of the buffers, or of the scratch that direct stores go through
  int direct_run = 1;     // neighbours in a row of D that a lane of a swapped tile stores at once

  // Shared memory, in this order after the ring.
  int stage_bytes = 0, stage_scale_bytes = 0;
  int chunks_offset = 0, sums_offset = 0, scales_offset = 0, barriers_offset = 0;
  int shared_bytes = 0;

  /// Whether the hardware can run the tile.
  bool valid = false;
};

}  // namespace ck_jit::codegen::hopper

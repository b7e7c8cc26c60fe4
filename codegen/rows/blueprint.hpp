// A row kernel's shape, as its menu chose it: all that its source and its launches depend on.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ck_jit::codegen::rows {

/// How a kernel moves its rows: in packets that divide them, in packets between single elements at
/// their ends, or all in single elements.
enum class Packets { whole, ragged, single };

struct Blueprint {
  /// Where the main kernel leaves its parts of the gradients of weight and bias.
  enum class Parts { none, by_block, by_slice };

  std::string variant;
  std::string_view header, kernel;  // the template, and its class with run() and sum_columns()
  std::string members;              // its own part of Config

  int width = 1, packets = 1, threads = 256;
  int singles = 0;  // packets of one element besides, for the ends of ragged rows
  int lds_bytes = 0;
  int waves_per_simd = 1;            // that the compiler leaves registers for
  int blocks_per_cu = 1;             // that are expected to run at once
  bool needs_whole_packets = false;  // along n, which is dynamic

  // A workgroup takes a unit, or a slice of one along n.
  std::int64_t rows_per_unit = 1, units_per_row = 1;
  std::int64_t cells = 1;        // the totals that a pass over a unit leaves
  std::int64_t chunk = 0;        // the places along n that it holds at once; 0: all, unsliced
  std::int64_t place_bytes = 0;  // that a pass reads for each of them
  std::int64_t peers_per_cu =
      1;  // workgroups that are sure to run at once, and may wait for each other

  Parts parts = Parts::none;
  /// What a workgroup of sum_columns() takes in one step.
  std::int64_t tile_rows = 1, tile_columns = 1;
  std::int64_t tiles = 0;  // of all columns, where they are not of equal width
  int tile_threads = 256, tile_lds_bytes = 0;

  std::int64_t tiles_of(std::int64_t columns) const {
    return tiles > 0 ? tiles : (columns + tile_columns - 1) / tile_columns;
  }
};

}  // namespace ck_jit::codegen::rows

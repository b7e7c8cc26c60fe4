// How a direct kernel divides its work among threads.
#pragma once

#include "codegen/common/target.hpp"
#include "codegen/conv/numbering.hpp"
#include "templates/conv/direct/span.hpp"

namespace ck_jit::codegen::conv {

using device::conv::Span;

/// DirectShape in templates/conv/direct/window.hpp describes these.
struct DirectTile {
  int groups = 1, inputs = 1, outputs = 1;  // of a thread; the last two for each group
  int lanes = 1, threads = 256;
  std::array<Span, kAxes> spans = {};
  // Of one turn: its multiplications, and the source's pixels that it loads.
  int products = 1, places = 1;
  int registers = 32;
  bool is_generic = false;

  int all_outputs() const { return groups * outputs; }
  int all_inputs() const { return groups * inputs; }
  int block_tiles() const { return threads / lanes; }
  int unrolled_taps() const { return spans[1].taps() * spans[2].taps(); }
  int64_t channel_blocks(const Layer& layer) const;
  int64_t turns(const Layer& layer) const;
  /// The workgroups of each slice.
  int64_t parts(const Layer& layer) const {
    return channel_blocks(layer) * (layer.sums_pixels() ? turns(layer) : 1);
  }
  int64_t lds_bytes(const Layer& layer, const Hardware& hardware) const;
  Numbering::Rule numbering_rule() const;
  std::string name() const;
};

/// Those that fit the target.
std::vector<DirectTile> direct_tiles(const Layer& layer, const Hardware& hardware);
DirectTile generic_direct_tile(const Layer& layer, const Hardware& hardware);

inline constexpr int kMostDirectLds = 32 << 10;

/// How many of a thread's channels one access moves.
int run_of(const Layer& layer, int channels);

}  // namespace ck_jit::codegen::conv

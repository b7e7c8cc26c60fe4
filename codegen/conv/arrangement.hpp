// How a kernel sees a layer as a product, and loads its operands.
#pragma once

#include "codegen/conv/kernel.hpp"
#include "codegen/conv/numbering.hpp"

namespace ck_jit::codegen::conv {

struct Feed {
  enum Kind {
    gathered,        // run by run, through registers or by asynchronous copies
    rows,            // AMD's vectors of neighbouring pixels
    whole_channels,  // the filters beside those
    boxes,           // by Hopper's copy engine
    shifted,         // Hopper's aligned vectors of pixels, shifted for each tap along a row
    transposed,      // Hopper's vectors of filters, whose taps lie between their lines
  };
  Kind kind = gathered;
  bool along_k = true;  // its vectors run along k, not across the lines
  int run = 1;          // neighbours that are loaded as one
};

struct Arrangement {
  Feed source, other;     // the other is the filters, or dy
  int64_t tap_pitch = 0;  // the columns for each tap: its channels, and any padding
  bool by_image = false;  // each image is a product of its own, or starts a tile along k
  bool scatters = true;   // the result is no matrix
  bool is_generic = false;

  /// Tells it from a layer's other arrangements.
  std::string name() const;
};

/// Those for GEMM's tiled loop on this target.
std::vector<Arrangement> tiled_arrangements(const Layer& layer, const Target& target);
std::vector<Arrangement> hopper_arrangements(const Layer& layer);
Arrangement generic_arrangement(const Layer& layer);
/// Whether Hopper's producers can hold a step's loads.
bool has_registers_for(const Layer& layer, const Arrangement& x, const Tile& tile);

inline bool source_is_b(const Layer& layer) { return layer.sums_pixels() || !layer.channels_last; }

/// The channels in a tile along k, if tiles hold whole ones; else 0.
int64_t tile_channels(const Layer& layer, const Arrangement& x, int tile_k);

/// The product's m, n and k are dynamic where they count pixels.
Signature signature_of(const Layer& layer, const Arrangement& x, const Target& target, int tile_k);

Numbering::Rule numbering_rule(const Layer& layer, const Arrangement& x, const Tile& tile);

/// Whether a launch that has the known strides suits the arrangement and the tile.
bool suits(const Layer& layer, const Arrangement& x, const GemmKernel& kernel, const Bound& bound);

/// Declares the struct ConvLayer, by which templates/conv/ knows all this.
std::string layer_source(const Layer& layer, const Arrangement& x, const Tile& tile);

}  // namespace ck_jit::codegen::conv

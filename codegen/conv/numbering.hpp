// How a kernel numbers the pixels of a launch, as Pixel in templates/conv/indices.hpp reads them.
#pragma once

#include "codegen/conv/layer.hpp"

namespace ck_jit::codegen::conv {

struct Numbering {
  struct Rule {
    Places places = {1, 1, 1};  // that one number stands for: a phase's stride, or a thread's tile
    int64_t row_multiple = 1, image_multiple = 1;
    /// The numbers that a workgroup takes at once. Large images are padded to it, so that its
    /// offsets never span two. 0: they are not.
    int64_t tile = 0;
  };

  Numbering(const Layer& layer, const Extent& extent, const Rule& rule);

  int64_t total() const { return images * image_pitch; }

  /// Bounds the bytes between any two of a tile's pixels, which lie `steps` places apart.
  int64_t span(const TensorRef& tensor, const Places& steps, int64_t tile) const;

  void put_in(device::conv::Params& p) const;

  int64_t images, image_pitch;
  Places counts, pitches;
};

}  // namespace ck_jit::codegen::conv

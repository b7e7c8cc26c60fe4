// What any operation hands to the runtime: source to compile, and grids to launch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ck_jit::codegen {

struct Source {
  std::string text;                  // includes nothing
  std::vector<std::string> options;  // for the target's compiler, less the target itself
  std::vector<std::string> entries;  // the kernel functions, the main one first
};

/// Changes whenever this folder of codegen/ or templates/ does, or one that it uses.
std::string_view generator_digest(std::string_view folder);
/// Those of all folders, separated by spaces.
std::string_view generator_digests();
inline bool is_current_digest(std::string_view digest) {
  return !digest.empty() && generator_digests().find(digest) != std::string_view::npos;
}

struct Grid {
  std::array<std::uint32_t, 3> blocks = {1, 1, 1};
  std::uint32_t threads = 0;
  std::uint32_t dynamic_lds_bytes = 0;
  std::uint32_t cluster = 1;  // blocks along x that run together (Hopper)
};

/// A tiled view of memory for Hopper's copy engine. Dimension 0 is contiguous.
struct TensorView {
  std::uint64_t address = 0;
  int element_bytes = 0;
  int rank = 0;
  std::array<std::uint64_t, 5> sizes = {};
  std::array<std::uint64_t, 5> byte_strides = {};  // [0] is unused
  std::array<std::uint32_t, 5> box = {};
  int swizzle_bytes = 0;
  bool rounds_to_tf32 = false;  // as it loads f32

  /// For im2col, whose dimensions are channels, then places along each axis, then images. Its box
  /// is box[0] channels of box[1] pixels. Those lie `steps` apart, from `lower` to `upper` past
  /// the image's last place.
  struct Window {
    std::array<int, 3> lower, upper;
    std::array<std::uint32_t, 5> steps;
  };
  std::optional<Window> window = {};
};

struct alignas(64) TensorMap {
  std::array<std::uint64_t, 16> opaque;
};

/// One loaded module and one stream.
class Launcher {
 public:
  virtual ~Launcher() = default;
  /// `entry` indexes Source::entries. Every kernel takes one struct, by value.
  virtual void launch(int entry, const Grid& grid, const void* argument, std::size_t bytes) = 0;
  virtual TensorMap encode(const TensorView& view) = 0;
};

}  // namespace ck_jit::codegen

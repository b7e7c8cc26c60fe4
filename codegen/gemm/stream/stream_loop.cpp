#include "codegen/gemm/stream/stream_loop.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/emit.hpp"
#include "codegen/gemm/hopper/hopper_loop.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/stream/cost.hpp"
#include "codegen/gemm/unsplit_loop.hpp"

namespace ck_jit::codegen {
namespace {

using stream::Geometry;

// HIP wants blocks * threads under 2^32 along x, and at most 65,535 blocks along z.
constexpr std::int64_t kMostBlocksX = std::int64_t{1} << 21, kMostBlocksZ = 65535;
// Each tile reads its own copy of A and B, which pays only while one of them has few lines.
constexpr std::int64_t kMostLines = 64;
// A shorter k leaves the waves nothing to share.
constexpr std::int64_t kLeastDepth = 256;

bool serves(const Target& target, const Signature& s) {
  // Hopper's own loop has its decoding tiles.
  return (target.hardware.isa != Isa::hopper || !hopper::is_supported(s)) && s.depth_groups == 0 &&
         s.a.layout == Layout::row_major && s.b.layout == Layout::col_major &&
         bits_of(s.sum_type()) == 32 && (s.sizes.k == kDynamic || s.sizes.k >= kLeastDepth);
}

bool accepts_operand(const Geometry& g, const GemmParams& call, bool is_b, bool aligned) {
  const Signature& s = g.signature;
  const DType type = is_b ? s.b.dtype : s.a.dtype;
  const device::MatrixRef& ref = is_b ? call.b : call.a;
  // A lane's offsets have 32 bits: within the tile, and within the matrix of scales.
  constexpr std::int64_t kMostBytes = std::int64_t{1} << 32;
  const std::int64_t lines = is_b ? g.tile.n + (s.epilogue.gated ? call.n : 0) : g.tile.m;
  if (ref.ld >= kMostBytes / lines || bytes_of(type, lines * ref.ld + g.tile.k) >= kMostBytes)
    return false;
  const Scale& scale = is_b ? s.b_scale : s.a_scale;
  const std::int64_t channels = is_b ? std::int64_t{call.n} * s.b_columns_per_output() : call.m;
  const std::int64_t factors =
      channels * (varies_along_k(scale) ? ceil_div(call.k, scale.size) : 1);
  if (scale.scaling != Scaling::none && bytes_of(scale.dtype, factors) >= kMostBytes) return false;

  const std::int64_t steps = ref.ld | ref.stride | ref.outer_stride | call.k;
  return !aligned ||
         (call.pointer_arrays == 0 && ref.address % 16 == 0 && steps % (128 / bits_of(type)) == 0);
}

class StreamLoop final : public UnsplitLoop {
 public:
  std::string_view name() const override { return "stream"; }

  std::vector<Tile> tiles(const Target& target, const Signature& signature,
                          Menu menu) const override {
    std::vector<Tile> tiles;
    Tile tile;
    tile.loop = this;
    const Geometry geometry(target, signature, tile);
    if (!serves(target, signature)) return tiles;

    // A turn is as deep as two cache lines of B, or as the registers allow. Deeper ones would only
    // leave waves without work.
    const auto add = [&](int m, int n, int waves) {
      tile.m = m, tile.n = n, tile.cluster_k = waves;
      const int deepest = 256 * 8 / std::max(bits_of(signature.b.dtype), 8);
      for (tile.k = deepest; tile.k >= deepest / 8; tile.k /= 2) {
        if (geometry.fits()) return tiles.push_back(tile);
      }
    };
    if (menu == Menu::short_list) {
      geometry.by_quads() ? add(8, 16, 4) : add(16, 32, 8);
      return tiles;
    }
    for (const int m : geometry.by_quads() ? std::array{1, 4, 8} : std::array{16, 32, 64}) {
      for (const int n : {128, 64, 32, 16}) {
        for (const int waves : {4, 8, 2}) add(m, n, waves);
      }
    }
    return tiles;
  }

  Schedule schedule(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
                    int compute_units) const override {
    const std::int64_t rows = sizes.m / std::max<std::int64_t>(kernel.signature.groups.count, 1);
    if (std::min(rows, sizes.n) > kMostLines || sizes.k < kLeastDepth)
      return {HUGE_VAL, compute_units};
    const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
    return {
        estimate(geometry, CardCosts(kernel, compute_units), sizes, members, compute_units).seconds,
        compute_units};
  }

  Source source(const GemmKernel& kernel) const override {
    SourceWriter writer = begin_source(kernel);
    embed(kernel, {kernel.name()}, writer);
    return writer.finish();
  }

  void embed(const GemmKernel& kernel, const Extension& extension,
             SourceWriter& writer) const override {
    const Geometry g(kernel.target, kernel.signature, kernel.tile);
    const std::string members =
        fmt::format(R"(  using Mma = {};
  static constexpr u32 kTileM = {}, kTileN = {}, kTileK = {};
  static constexpr u32 kWaves = {}, kRun = {}, kScaleDepth = {};
  static constexpr bool kSwapped = {}, kHasTables = {}, kGeneric = false;
)",
                    g.by_quads() ? "Quads<GemmMma>" : "GemmMma", g.tile.m, g.tile.n, g.tile.k,
                    g.waves(), g.run, g.stretch_depth(), g.swapped, g.has_tables());
    writer.include("gemm/stream/gemm.hpp");
    if (g.by_quads()) writer.include("gemm/stream/quads.hpp");
    writer.declare(extension.within(mma_source("GemmMma", g.instruction, g.hardware) + "\n" +
                                    config_source(kernel.signature, members)));
    writer.add_entry(extension.name, g.threads(), g.waves_per_simd(), "GemmParams",
                     fmt::format("streaming_gemm<{}>", extension.config()));
  }

  std::vector<Figure> figures(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
                              int compute_units) const override {
    const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
    return {
        {"instruction", std::string(geometry.instruction.name)},
        {"splits", std::int64_t{1}},
        {"fill",
         estimate(geometry, CardCosts(kernel, compute_units), sizes, members, compute_units).fill}};
  }

  bool accepts(const GemmKernel& kernel, const GemmParams& call) const override {
    if (call.k == 0) return true;
    const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
    const bool aligned = kernel.target.is_nvidia();
    return std::int64_t{call.k} >= geometry.run && geometry.blocks(call.m, call.n) <= INT32_MAX &&
           moves_back_whole_groups(kernel.signature, call.k) &&
           accepts_operand(geometry, call, false, aligned) &&
           accepts_operand(geometry, call, true, aligned);
  }

  void launch(const GemmKernel& kernel, GemmParams& call, const Schedule& /*schedule*/,
              Launcher& launcher) const override {
    const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
    Grid grid;
    grid.threads = geometry.threads();
    grid.dynamic_lds_bytes = kernel.target.is_nvidia() ? geometry.lds_bytes() : 0;
    const std::int64_t blocks = geometry.blocks(call.m, call.n), members = batch_of(call);
    for (std::int64_t member = 0; member < members; member += kMostBlocksZ) {
      for (std::int64_t block = 0; block < blocks; block += kMostBlocksX) {
        call.first_member = member;
        call.first_tile = block;
        grid.blocks = {static_cast<std::uint32_t>(std::min(blocks - block, kMostBlocksX)), 1,
                       static_cast<std::uint32_t>(std::min(members - member, kMostBlocksZ))};
        launcher.launch(0, grid, &call, sizeof(call));
      }
    }
  }
};

}  // namespace

const MainLoop& stream_loop() {
  static const auto* loop = new StreamLoop;  // a compile may still run when the process exits
  return *loop;
}

}  // namespace ck_jit::codegen

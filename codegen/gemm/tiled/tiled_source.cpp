#include "codegen/gemm/tiled/tiled_source.hpp"

#include "codegen/common/errors.hpp"
#include "codegen/gemm/emit.hpp"
#include "codegen/gemm/tiled/geometry.hpp"

namespace ck_jit::codegen {
namespace {

std::string tile_members(const Geometry& g) {
  const Tile& t = g.tile;
  return fmt::format(R"(  using Mma = GemmMma;
  static constexpr u32 kTileM = {}, kTileN = {}, kTileK = {};
  static constexpr u32 kWavesM = {}, kWavesN = {};
  static constexpr u32 kScaleDepth = {};
  static constexpr u32 kBuffersA = {}, kBuffersB = {}, kPassSteps = {};
  static constexpr bool kRolling = {}, kCopiesA = {}, kCopiesB = {};
  static constexpr bool kPipelined = {}, kSplits = {}, kGeneric = {};
  static constexpr bool kSumsInAccumulators = {}, kGuardsSubnormals = {}, kHasChiplets = {};
  static constexpr bool kInstructionScales = {}, kStoresDirectly = {}, kAwaitsLate = {};

  static CK_DEVICE void before_loads() {{{}}}
)",
                     t.m, t.n, t.k, t.waves_m, t.waves_n, g.scale_depth(), g.shape.buffers_a,
                     g.shape.buffers_b, g.pass_steps(), g.rolls(), g.copies(false), g.copies(true),
                     t.stages != kPlain, t.splits, t.generic, g.sums_in_accumulators(),
                     g.guards_subnormals(), g.hardware.chiplets > 1, g.instruction.takes_scales,
                     g.stores_directly(), g.awaits_late(),
                     g.awaits_late() ? kFollowPreviousGrid : "");
}

}  // namespace

void write_tiled(const GemmKernel& kernel, const Extension& extension, SourceWriter& writer) {
  const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
  writer.include("gemm/tiled/gemm.hpp");
  if (geometry.guards_subnormals()) writer.include("gemm/tiled/subnormals.hpp");
  if (geometry.instruction.takes_scales) writer.include("gemm/tiled/instruction_scales.hpp");
  if (geometry.rolls()) writer.include("gemm/tiled/rolling_loop.hpp");
  if (geometry.copies(false) || geometry.copies(true)) writer.include("gemm/tiled/copied_feed.hpp");
  if (geometry.stores_directly()) writer.include("gemm/tiled/direct_output.hpp");
  if (kernel.tile.direct) writer.include("gemm/tiled/direct_feed.hpp");
  for (const std::string& file : extension.ahead) writer.include(file);
  writer.declare(extension.within(
      mma_source("GemmMma", geometry.instruction, geometry.hardware) + "\n" +
      extension.declarations +
      config_source(kernel.signature, tile_members(geometry) + extension.members)));
  for (const std::string& file : extension.files) writer.include(file);
  writer.add_entry(extension.name, geometry.shape.threads(), geometry.waves_per_simd(),
                   extension.params, fmt::format("tiled_gemm<{}>", extension.config()),
                   geometry.awaits_late());
  if (kernel.tile.splits) {
    writer.add_entry(extension.name + "_add", device::kPartialThreads, 1, extension.params,
                     fmt::format("add_parts<Config, {}>", kSlicesInFlight));
  }
}

Source tiled_source(const GemmKernel& kernel, const Extension& extension) {
  SourceWriter writer = begin_source(kernel.target, kernel.signature, extension.name);
  write_tiled(kernel, extension, writer);
  return writer.finish();
}

}  // namespace ck_jit::codegen

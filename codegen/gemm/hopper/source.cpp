// Writes a Hopper kernel: its Config, with the matrix instruction, ahead of the templates.
#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/common/wgmma.hpp"
#include "codegen/gemm/emit.hpp"
#include "codegen/gemm/hopper/division.hpp"
#include "codegen/gemm/hopper/geometry.hpp"
#include "codegen/gemm/hopper/hopper_loop.hpp"

namespace ck_jit::codegen::hopper {
namespace {

std::string side_source(std::string_view name, const Side& side, int offset, int scale_offset) {
  return fmt::format(R"(  struct {} {{
    static constexpr bool kIsB = {}, kAlongK = {}, kShifts = {}, kHasEdgeBox = {};
    static constexpr int kElementBits = {}, kLines = {}, kBoxLines = {}, kLineBytes = {}, kPanelK = {};
    static constexpr int kOffset = {}, kScales = {}, kScaleOffset = {};
  }};
)",
                     name, name == "B", side.along_k, side.shifts, side.has_edge_box, side.bits,
                     side.lines, side.box_lines, side.line_bytes, side.panel_k, offset, side.scales,
                     scale_offset);
}

std::string_view loop_template(const Geometry& g) {
  switch (g.form) {
    case Form::by_panels: return "by_panels";
    case Form::dequantising: return g.by_warps ? "by_warps" : "dequantising";
    case Form::shifting: return "shifting";
    case Form::scalar: return "scalar";
    default: return "plain";
  }
}

/// The elements along k of the products that are committed together.
int batch_k(const Tile& t, const Geometry& g) {
  switch (g.form) {
    case Form::by_panels: return g.y().panel_k;
    case Form::dequantising: return 64;
    case Form::shifting: return t.k / 2;
    default: return t.k;
  }
}

std::string tile_members(const Signature& s, const Tile& t, const Geometry& g) {
  // X comes first in a stage, so that what the instruction reads past a short X is the stage's own.
  const int scale_bytes = t.k / g.y().panel_k * g.y().scales * 4;
  std::string text = side_source("A", g.a, t.swapped ? g.b.bytes : 0, t.swapped ? 0 : scale_bytes);
  text += side_source("B", g.b, t.swapped ? 0 : g.a.bytes, t.swapped ? scale_bytes : 0);
  text += fmt::format(R"(  using X = {};
  using Y = {};

  static constexpr bool kSwapped = {}, kSplitsK = {}, kMovesRegisters = {}, kByWarps = {};
  static constexpr int kTileM = {}, kTileN = {}, kTileK = {}, kStages = {};
  static constexpr int kClusterM = {}, kClusterN = {}, kClusterK = {}, kResidents = {};
  static constexpr int kThreads = {}, kTeams = {}, kWarpgroups = {}, kBlocks = {}, kSumRegisters = {};
)",
                      t.swapped ? "B" : "A", t.swapped ? "A" : "B", t.swapped, t.splits,
                      g.moves_registers, g.by_warps, t.m, t.n, t.k, t.stages, t.cluster_m,
                      t.cluster_n, t.cluster_k, t.residents, g.threads, g.teams.count,
                      g.teams.warpgroups, g.blocks, g.sum_registers);
  text += fmt::format(R"(  static constexpr int kProducerWarps = {};
  static constexpr int kConsumerRegisters = {}, kProducerRegisters = {};
  static constexpr bool kDepthVaries = {}, kMayKeepB = {}, kTrims = {}, kTransposes = {};
  static constexpr int kDeferredChunks = {}, kBatchK = {};
)",
                      g.producer_warps, g.consumer_registers, g.producer_registers,
                      s.implicit && s.implicit->depth_varies, may_keep_b(s, t), t.trims,
                      g.transposes, g.deferred_chunks, batch_k(t, g));
  return text + fmt::format(R"(  static constexpr int kStageBytes = {}, kStageScaleBytes = {};
  static constexpr int kChunkBytes = {}, kChunkBuffers = {}, kWarpBytes = {}, kDirectRun = {};
  static constexpr bool kDefersStores = {}, kIsSmall = {}, kHasTails = {};
  static constexpr int kChunksOffset = {}, kSumsOffset = {}, kScalesOffset = {}, kBarriersOffset = {};

)",
                            g.stage_bytes, g.stage_scale_bytes, g.chunk_bytes, g.chunk_buffers,
                            g.warp_bytes, g.direct_run, g.defers_stores, g.is_small,
                            has_tails(s, t), g.chunks_offset, g.sums_offset, g.scales_offset,
                            g.barriers_offset);
}

std::string instruction_source(const Signature& s, const Tile& t, const Geometry& g) {
  if (g.form == Form::scalar || g.by_warps) return "";
  const bool from_registers = g.reads_b_into_registers();
  const DType y = g.swapped ? s.a.dtype : s.b.dtype;
  const DType x = g.swapped && !from_registers ? s.b.dtype : s.a.dtype;
  const WgmmaBatch batch = {g.form == Form::by_panels ? 1 : g.blocks,
                            batch_k(t, g) * bits_of(y) / 256,
                            t.trims ? least_rows(t) : g.y().lines};
  return fmt::format(
      R"(  using PanelSum = {0};

  template <class First>
  static CK_DEVICE void mma(PanelSum (&sums)[{1}][{2}], const First (&x)[{1}][{3}],
                            const u64 (&y)[{3}], bool adds, [[maybe_unused]] u32 trim) {{
{4}  }}
)",
      s.a.dtype == DType::i8 ? "i32" : "float", batch.blocks, g.y().lines / 2, batch.depth,
      wgmma_batch_source({x, y, g.y().lines, from_registers, g.x().along_k, g.y().along_k}, batch));
}

}  // namespace

void embed(const GemmKernel& kernel, const Extension& extension, SourceWriter& writer) {
  const Signature& s = kernel.signature;
  const Geometry geometry(s, kernel.tile);
  if (!geometry.valid) reject("the tile {} cannot run this problem", to_text(kernel.tile));
  for (const std::string& file : extension.ahead) writer.include(file);
  // The templates read one Config, so each kernel of a source has its own copy of them.
  Extension nested = extension;
  if (!nested.space.empty()) nested.space = "hopper::" + nested.space;
  writer.declare(
      nested.within(extension.declarations +
                    config_source(s, fmt::format("  using Params = {};\n{}{}{}", extension.params,
                                                 tile_members(s, kernel.tile, geometry),
                                                 instruction_source(s, kernel.tile, geometry),
                                                 extension.members))));
  for (const std::string& file : extension.files) writer.include(file);
  const auto include = [&](std::string_view file) {
    writer.include(fmt::format("gemm/hopper/{}.hpp", file), nested.space);
  };
  if (!s.implicit) include("producer");
  include(loop_template(geometry));
  include("kernel");

  const std::string entry = s.embedding.is_embedded ? extension.name : "ck_jit_gemm";
  writer.declare(fmt::format(R"(extern "C" __global__ void __launch_bounds__({0}, {1})
    {2}(const __grid_constant__ {3}::Arguments arguments) {{
  {3}::run_block(arguments);
}}
)",
                             geometry.threads, kernel.tile.residents, entry,
                             nested.space.empty() ? "hopper" : nested.space));
  writer.list_entry(entry);
}

Source source(const GemmKernel& kernel, const Extension& extension) {
  const Signature& s = kernel.signature;
  SourceWriter writer = begin_source(kernel.target, s, extension.name);
  embed(kernel, extension, writer);
  if (kernel.tile.splits) {
    writer.include("gemm/hopper/add_slices.hpp");
    writer.list_entry("ck_jit_add_few_slices");
    writer.list_entry("ck_jit_add_slices");
  }
  if (!s.implicit) {
    writer.include("gemm/hopper/repack.hpp");
    writer.list_entry("ck_jit_repack");
  }
  return writer.finish();
}

}  // namespace ck_jit::codegen::hopper

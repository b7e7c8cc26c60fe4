#include "codegen/gemm/tiled/tiled_source.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/common/embedded.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/emit.hpp"
#include "codegen/gemm/tiled/geometry.hpp"

namespace ck_jit::codegen {
namespace {

// templates/gemm/tiled/tile_constants.hpp is a sample of these two.

std::string tile_source(const Geometry& g) {
  const Tile& t = g.tile;
  return fmt::format(R"(constexpr u32 kTileM = {}, kTileN = {}, kTileK = {};
constexpr u32 kWavesM = {}, kWavesN = {}, kWaveSize = {};
constexpr bool kPipelined = {}, kSplits = {}, kGeneric = {};
constexpr bool kSumsInAccumulators = {};
constexpr bool kGuardsSubnormals = {};
constexpr u32 kScaleDepth = {};
constexpr bool kHasChiplets = {};
constexpr u32 kBankChunks = {};
constexpr u32 kLdsBytes = {};

)",
                     t.m, t.n, t.k, t.waves_m, t.waves_n, g.hardware.wave_size,
                     t.stages == kPipelined, t.splits, t.generic, g.sums_in_accumulators(),
                     g.guards_subnormals(), g.scale_depth(), g.hardware.chiplets > 1,
                     g.hardware.isa == Isa::cdna4 || g.hardware.isa == Isa::gfx125 ? 16 : 8,
                     g.lds_bytes());
}

std::string instruction_source(const Geometry& g) {
  const Instruction& x = g.instruction;
  return fmt::format(R"(constexpr Type kLdsTypeA = Type::{}, kLdsTypeB = Type::{};
constexpr u32 kRows = {}, kColumns = {}, kLaneGroups = {};
constexpr bool kLanesMultiplyAlone = {}, kInterleavedSums = {}, kPairsRows = {};
using Slice = {};
using Partial = {};
using Sums = Vector<Partial, {}>;

CK_DEVICE void issue(Slice a, [[maybe_unused]] Slice a2, Slice b, Sums& sums,
                     [[maybe_unused]] Sums& sums2) {{
  {}
}}
)",
                     name_of(x.a), name_of(x.b), x.rows(g.hardware.wave_size), x.columns(),
                     x.lane_groups, x.lanes == Lanes::alone, x.lanes == Lanes::interleaved,
                     x.lanes == Lanes::paired_rows, x.slice, device_scalar(x.partial_type()),
                     g.lane_sums, fmt::format(fmt::runtime(x.statement), x.name));
}

void add_entry(Source& source, const std::string& name, int threads, int waves_per_simd,
               std::string_view body) {
  source.text += fmt::format(
      "CK_KERNEL({}, {}, {}, ck_jit::device::GemmParams) {{\n  ck_jit::device::{}(argument);\n}}\n",
      name, threads, waves_per_simd, body);
  source.entries.push_back(name);
}

}  // namespace

Source tiled_source(const GemmKernel& kernel) {
  const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
  Source source = emit_common(kernel);
  source.text += template_text("split_k.hpp");
  source.text += in_device_namespace(tile_source(geometry) + instruction_source(geometry));
  // Other targets lack the builtins that the guard calls.
  if (geometry.guards_subnormals()) source.text += "#define CK_GUARDS_SUBNORMALS\n";
  for (const char* name :
       {"gemm/tiled/lds_tile.hpp", "gemm/tiled/stager.hpp", "gemm/tiled/wave_tile.hpp",
        "gemm/tiled/subnormals.hpp", "gemm/tiled/totals.hpp", "gemm/tiled/output.hpp",
        "gemm/tiled/gemm.hpp"}) {
    source.text += template_text(name);
  }
  add_entry(source, kernel.name(), geometry.threads, geometry.waves_per_simd(), "tiled_gemm");
  if (kernel.tile.splits) {
    add_entry(source, kernel.name() + "_add", device::kPartialThreads, 1,
              fmt::format("add_partial_sums<{}>", kSlicesInFlight));
  }
  return source;
}

}  // namespace ck_jit::codegen

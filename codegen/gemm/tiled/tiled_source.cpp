#include "codegen/gemm/tiled/tiled_source.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/emit.hpp"
#include "codegen/gemm/tiled/geometry.hpp"

namespace ck_jit::codegen {
namespace {

std::string tile_source(const Geometry& g) {
  const Tile& t = g.tile;
  return fmt::format(R"(constexpr u32 kTileM = {}, kTileN = {}, kTileK = {};
constexpr u32 kWavesM = {}, kWavesN = {}, kLanes = {};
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

}  // namespace

Source tiled_source(const GemmKernel& kernel) {
  const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
  SourceWriter writer = begin_source(kernel);
  writer.include("gemm/split_k.hpp");
  writer.declare(tile_source(geometry) + instruction_source(geometry));
  // Other targets lack the builtins that the guard calls.
  if (geometry.guards_subnormals()) writer.declare("#define CK_GUARDS_SUBNORMALS\n");
  writer.include("gemm/tiled/gemm.hpp");
  writer.add_entry(kernel.name(), geometry.threads, geometry.waves_per_simd(), "GemmParams",
                   "tiled_gemm");
  if (kernel.tile.splits) {
    writer.add_entry(kernel.name() + "_add", device::kPartialThreads, 1, "GemmParams",
                     fmt::format("add_partial_sums<{}>", kSlicesInFlight));
  }
  return writer.finish();
}

}  // namespace ck_jit::codegen

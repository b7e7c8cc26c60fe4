#include "codegen/gemm/tiled/menu.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/tiled/geometry.hpp"
#include "codegen/gemm/tiled/tiled_loop.hpp"

namespace ck_jit::codegen {
namespace {

struct TileShape {
  int m, n;
};

// Those that a problem with several dynamic sizes chooses among come first.
constexpr std::size_t kShortShapes = 11;
// clang-format off
constexpr TileShape kShapes[] = {
    {16, 32}, {16, 64}, {64, 16}, {32, 64}, {64, 32}, {64, 64}, {64, 128}, {128, 64}, {128, 128},
    {128, 256}, {224, 256},
    {16, 48}, {16, 128}, {16, 256}, {32, 32}, {32, 48}, {32, 96}, {32, 128}, {32, 256}, {64, 96}, {64, 160}, {64, 192},
    {64, 256}, {96, 64}, {96, 96}, {96, 128}, {128, 16}, {128, 32}, {128, 96}, {128, 160},
    {128, 192}, {128, 224}, {160, 128}, {160, 256}, {192, 128}, {192, 192}, {192, 256}, {256, 64},
    {256, 96}, {256, 128}, {256, 160}, {256, 192}, {256, 224}, {256, 256}};
// clang-format on

// Sets the waves so that each has the squarest share, which reads the least from LDS.
bool place_waves(const Target& target, const Signature& signature, int waves, Tile& tile) {
  Tile candidate = tile;
  int least = 0;
  for (candidate.waves_m = 1; waves % candidate.waves_m == 0; candidate.waves_m *= 2) {
    candidate.waves_n = waves / candidate.waves_m;
    const Geometry geometry(target, signature, candidate);
    const int reads = geometry.shape.fragments_m() + geometry.shape.fragments_n();
    if (geometry.fits() && (least == 0 || reads < least)) {
      least = reads;
      tile = candidate;
    }
  }
  return least != 0;
}

Tile tile_of(const Instruction& instruction, TileShape shape, int line_bytes, int stages) {
  Tile tile;
  tile.loop = &tiled_loop();
  tile.m = shape.m;
  tile.n = shape.n;
  tile.k = line_bytes * 8 / bits_of(instruction.a);
  tile.stages = stages;
  return tile;
}

// Rings, for targets that have asynchronous copies: the deepest, and each shallower one that lets
// another workgroup onto the compute unit.
void add_rings(const Target& target, const Signature& signature, TileShape shape,
               std::vector<Tile>& tiles) {
  const Instruction& instruction = instruction_for(target, signature);
  const bool nvidia = instruction.lanes == Lanes::paired_rows;
  if (nvidia ? signature.scales_along_k() : target.hardware.isa != Isa::cdna4) return;
  const bool is_f64 = instruction.a == DType::f64;
  const int area = shape.m * shape.n;
  for (const int waves : {4, 8}) {
    if (waves == 8 && area < (nvidia && is_f64 ? 64 * 64 : 64 * 128)) continue;
    int residents = 0;
    for (const auto& [line_bytes, stages] :
         {std::pair{256, 4}, {256, 3}, {128, 6}, {128, 4}, {128, 3}, {64, 4}, {128, 2}}) {
      // Half lines waste AMD's caches, and f64 has no step so short.
      if (line_bytes == 64 && (!nvidia || is_f64)) continue;
      // A small tile's steps are too short for four of them to cover the trip to memory.
      const bool is_deep = line_bytes * stages > 512;
      if (is_deep && (!nvidia || area > (is_f64 ? waves * 32 * 48 : 64 * 96))) continue;
      Tile tile = tile_of(instruction, shape, line_bytes, stages);
      tile.ring = true;
      if (!place_waves(target, signature, waves, tile)) continue;
      const Geometry geometry(target, signature, tile);
      const bool copies = geometry.copies(false) && geometry.copies(true);
      if (!copies && (nvidia || stages > 2 || shape.m * shape.n < 96 * 96)) continue;
      // Twice the waves do better than one that needs CDNA's accumulator registers.
      if (geometry.registers() > 256 || geometry.residents() <= residents) continue;
      residents = geometry.residents();
      tiles.push_back(tile);
    }
  }
}

// A stays out of LDS. Its loads have less than a step to land, so the step must be long.
void add_direct(const Target& target, const Signature& signature, TileShape shape,
                std::vector<Tile>& tiles) {
  const Instruction& instruction = instruction_for(target, signature);
  const Isa isa = target.hardware.isa;
  if ((isa != Isa::cdna3 && isa != Isa::rdna4) || instruction.lanes == Lanes::alone ||
      !is_along_k(signature, false) || signature.a.dtype != instruction.a || signature.implicit ||
      signature.embedding.gathers_rows || signature.scales_along_k() ||
      shape.m * shape.n < (isa == Isa::cdna3 ? 192 * 192 : 128 * 128))
    return;
  struct Way {
    int line_bytes, waves_m, waves_n;
  };
  // RDNA has the registers for a wave of 64 rows only with half lines.
  for (const Way way : {Way{128, 4, 1}, {64, 2, 2}, {64, 4, 2}}) {
    Tile tile = tile_of(instruction, shape, way.line_bytes, 2);
    tile.ring = tile.direct = true;
    tile.waves_m = way.waves_m;
    tile.waves_n = way.waves_n;
    if ((way.line_bytes == 128 || isa == Isa::rdna4) && Geometry(target, signature, tile).fits())
      tiles.push_back(tile);
  }
}

// Every way to run one shape: by schedule, by depth, and by number of waves.
std::vector<Tile> variants(const Target& target, const Signature& signature, TileShape shape) {
  const Instruction& instruction = instruction_for(target, signature);
  const int area = shape.m * shape.n;
  std::vector<Tile> tiles;
  add_rings(target, signature, shape, tiles);
  add_direct(target, signature, shape, tiles);
  for (const int stages : {kPipelined, kPlain}) {
    // A plain FMA needs the issue slots that the pipeline's moves would take.
    if (stages == kPipelined && (instruction.lanes == Lanes::alone || area < 96 * 96)) continue;
    // The compiler reads ahead in the plain schedule, for which larger tiles leave it no room.
    if (stages == kPlain && area > 128 * 256) continue;
    for (const int line_bytes : {512, 256, 128}) {
      if (line_bytes * (shape.m + shape.n) > 40 * 1024 &&
          line_bytes > (stages == kPipelined ? 256 : 128))
        continue;
      for (const int waves : {4, 8, 2, 3}) {
        Tile tile = tile_of(instruction, shape, line_bytes, stages);
        if ((waves == 2 && area > 16 * 32) || (waves == 3 && shape.n != 48)) continue;
        if (waves == 8 && area < 64 * 64 * (target.hardware.wave_size / 32)) continue;
        if (place_waves(target, signature, waves, tile)) tiles.push_back(tile);
      }
    }
  }
  return tiles;
}

}  // namespace

std::vector<Tile> tiled_menu(const Target& target, const Signature& signature, Menu menu) {
  // A vector along k could cross the end of a group.
  const bool groups_depth = signature.depth_groups > 0;
  if (groups_depth && (is_along_k(signature, false) || is_along_k(signature, true)))
    return {generic_tile(target, signature)};
  const bool may_split = !groups_depth && !signature.embedding.is_embedded;
  std::vector<Tile> tiles;
  for (std::size_t i = 0; i < (menu == Menu::full ? std::size(kShapes) : kShortShapes); ++i) {
    std::vector<Tile> found = variants(target, signature, kShapes[i]);
    // On the short list: the first way, and the last, which is shallowest and suits a short k.
    if (menu == Menu::short_list && found.size() > 2) found = {found.front(), found.back()};
    for (Tile tile : found) {
      if (menu == Menu::full || !may_split) tiles.push_back(tile);
      tile.splits = true;
      if (may_split) tiles.push_back(tile);
    }
  }
  return tiles;
}

Tile generic_tile(const Target& target, const Signature& signature) {
  for (const TileShape shape : {TileShape{128, 128}, {64, 128}, {64, 64}, {32, 64}, {32, 32}}) {
    Tile tile = tile_of(instruction_for(target, signature), shape, 128, kPlain);
    tile.generic = true;
    if (place_waves(target, signature, 256 / target.hardware.wave_size, tile)) return tile;
  }
  fail(Status::internal_error, "no generic tile fits {} on {}", to_text(signature), target.id());
}

}  // namespace ck_jit::codegen

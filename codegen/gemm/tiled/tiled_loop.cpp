#include "codegen/gemm/tiled/tiled_loop.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/split_k.hpp"
#include "codegen/gemm/tiled/cost.hpp"
#include "codegen/gemm/tiled/tiled_source.hpp"

namespace ck_jit::codegen {
namespace {

// HIP wants blocks * threads under 2^32 along x, and at most 65,535 blocks along y and z.
constexpr std::int64_t kMostBlocksX = std::int64_t{1} << 22, kMostBlocksZ = 65535;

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

// Every way to run one shape: by schedule, by depth, and by number of waves.
std::vector<Tile> variants(const Target& target, const Signature& signature, TileShape shape) {
  const Instruction& instruction = instruction_for(target, signature);
  const int area = shape.m * shape.n;
  std::vector<Tile> tiles;
  for (const int stages : {kPipelined, kPlain}) {
    // A plain FMA needs the issue slots that the pipeline's moves would take.
    if (stages == kPipelined && (instruction.lanes == Lanes::alone || area < 96 * 96)) continue;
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

// The widest vector along k, which the last tile moves back whole.
int granule(const Signature& s) {
  return std::max(vector_length(s.a.dtype), vector_length(s.b.dtype));
}

bool accepts_operand(const GemmKernel& kernel, const GemmParams& call, bool is_b) {
  const Signature& s = kernel.signature;
  const DType type = is_b ? s.b.dtype : s.a.dtype;
  const device::MatrixRef& ref = is_b ? call.b : call.a;
  const std::int64_t channels = is_b ? call.n : call.m;
  const std::int64_t second_half = is_b && s.epilogue.gated ? channels : 0;
  const std::int64_t vector = vector_length(type);
  const bool along_k = is_along_k(s, is_b);
  if (!along_k && channels < vector) return false;

  // A lane's offset within the tile has 32 bits.
  constexpr std::int64_t kMostBytes = std::int64_t{1} << 32;
  const std::int64_t lines =
      along_k ? second_half + (is_b ? kernel.tile.n : kernel.tile.m) : kernel.tile.k;
  const std::int64_t along = along_k ? kernel.tile.k : second_half + channels;
  if (ref.ld >= kMostBytes / lines || bytes_of(type, lines * ref.ld + along) >= kMostBytes)
    return false;
  if (!kernel.target.is_nvidia()) return true;

  const std::int64_t steps = ref.ld | ref.stride | ref.outer_stride | (along_k ? 0 : channels);
  const bool groups_align = is_b || along_k || s.groups.count == 0;
  return call.pointer_arrays == 0 && ref.address % 16 == 0 && steps % vector == 0 &&
         call.k % granule(s) == 0 && groups_align;
}

std::int64_t members_of(const GemmParams& call) {
  return std::int64_t{call.batch} * call.outer_batch;
}

Schedule schedule_of(const Geometry& geometry, const GemmParams& call, int compute_units) {
  if (!geometry.tile.splits) return {};
  return best_schedule(geometry, {call.m, call.n, call.k}, members_of(call), compute_units);
}

class TiledLoop final : public MainLoop {
 public:
  std::string_view name() const override { return "tiled"; }

  std::vector<Tile> tiles(const Target& target, const Signature& signature,
                          Menu menu) const override {
    std::vector<Tile> tiles;
    for (std::size_t i = 0; i < (menu == Menu::full ? std::size(kShapes) : kShortShapes); ++i) {
      std::vector<Tile> found = variants(target, signature, kShapes[i]);
      // On the short list: the first way, and the last, which is shallowest and suits a short k.
      if (menu == Menu::short_list && found.size() > 2) found = {found.front(), found.back()};
      for (Tile tile : found) {
        if (menu == Menu::full) tiles.push_back(tile);
        tile.splits = true;
        tiles.push_back(tile);
      }
    }
    return tiles;
  }

  double seconds(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
                 int compute_units) const override {
    if (kernel.tile.stages == kPipelined && sizes.k <= kernel.tile.k) return HUGE_VAL;
    const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
    const double seconds = best_schedule(geometry, sizes, members, compute_units).seconds;
    // Splitting costs only compile time, and helps where the sizes are smaller or the card larger
    // than the ones that the tile is chosen for. That can happen only if the grid is short.
    const bool may_help = geometry.blocks(sizes.m, sizes.n) * members < compute_units / 2;
    return kernel.tile.splits == may_help ? seconds : seconds * 1.001;
  }

  Source source(const GemmKernel& kernel) const override { return tiled_source(kernel); }

  std::vector<Figure> figures(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
                              int compute_units) const override {
    const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
    const Schedule schedule = best_schedule(geometry, sizes, members, compute_units);
    return {{"instruction", std::string(geometry.instruction.name)},
            {"splits", schedule.splits},
            {"fill", schedule.fill},
            {"partial_traffic", schedule.partial_traffic}};
  }

  bool accepts(const GemmKernel& kernel, const GemmParams& call) const override {
    if (kernel.tile.generic || call.k == 0) return true;
    const int least_k =
        kernel.tile.stages == kPipelined ? kernel.tile.k : granule(kernel.signature);
    return std::int64_t{call.k} >= least_k && accepts_operand(kernel, call, false) &&
           accepts_operand(kernel, call, true);
  }

  bool workspace_is_optional() const override { return true; }

  std::size_t workspace_bytes(const GemmKernel& kernel, const GemmParams& call,
                              int compute_units) const override {
    if (!kernel.tile.splits) return 0;
    const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
    const std::int64_t splits = schedule_of(geometry, call, compute_units).splits;
    if (splits == 1) return 0;
    return partial_sum_bytes(kernel.signature, call.m, call.n, splits * members_of(call));
  }

  // Whatever the batch, a launch that splits has a bounded number of workgroups.
  std::size_t workspace_bound(const GemmKernel& kernel, const Sizes& largest,
                              std::int64_t /*members*/, int compute_units) const override {
    const Tile& tile = kernel.tile;
    if (!tile.splits || largest.k <= tile.k) return 0;
    const std::int64_t columns = tile.n / kernel.signature.b_columns_per_output();
    return partial_sum_bytes(kernel.signature, std::min<std::int64_t>(largest.m, tile.m),
                             std::min(largest.n, columns), most_split_blocks(compute_units));
  }

  void launch(const GemmKernel& kernel, GemmParams& call, int compute_units,
              Launcher& launcher) const override {
    const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
    const Schedule whole = {1, call.k};
    const Schedule schedule =
        call.workspace == 0 ? whole : schedule_of(geometry, call, compute_units);
    call.splits = schedule.splits;
    call.k_per_split = schedule.k_per_split;
    align_workspace(call);

    Grid grid;
    grid.threads = geometry.shape.threads();
    grid.dynamic_lds_bytes = kernel.target.is_nvidia() ? geometry.shape.lds_bytes() : 0;
    const std::int64_t blocks = geometry.blocks(call.m, call.n), members = members_of(call);
    for (std::int64_t member = 0; member < members; member += kMostBlocksZ) {
      for (std::int64_t block = 0; block < blocks; block += kMostBlocksX) {
        call.first_member = member;
        call.first_tile = block;
        grid.blocks = {static_cast<std::uint32_t>(std::min(blocks - block, kMostBlocksX)),
                       call.splits,
                       static_cast<std::uint32_t>(std::min(members - member, kMostBlocksZ))};
        launcher.launch(0, grid, &call, sizeof(call));
      }
    }
    if (call.splits > 1) launcher.launch(1, adding_grid(call), &call, sizeof(call));
  }
};

}  // namespace

const MainLoop& tiled_loop() {
  static const auto* loop = new TiledLoop;  // a compile may still run when the process exits
  return *loop;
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

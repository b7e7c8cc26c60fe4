#include "codegen/gemm/tiled/tiled_loop.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/dtype.hpp"
#include "codegen/common/grid.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/rounds.hpp"
#include "codegen/gemm/split_k.hpp"
#include "codegen/gemm/tiled/cost.hpp"
#include "codegen/gemm/tiled/menu.hpp"
#include "codegen/gemm/tiled/tiled_source.hpp"

namespace ck_jit::codegen {
namespace {

// HIP wants blocks * threads under 2^32 along x, and at most 65,535 blocks along y and z.
constexpr std::int64_t kMostBlocksX = std::int64_t{1} << 22, kMostBlocksZ = 65535;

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
  const std::int64_t most_bytes = s.depth_groups > 0 ? device::kReach : std::int64_t{1} << 32;
  const std::int64_t lines =
      along_k ? second_half + (is_b ? kernel.tile.n : kernel.tile.m) : kernel.tile.k;
  const std::int64_t along = along_k ? kernel.tile.k : second_half + channels;
  if (ref.ld >= most_bytes / lines || bytes_of(type, lines * ref.ld + along) >= most_bytes)
    return false;
  if (!kernel.target.is_nvidia()) {
    const std::int64_t strides = bytes_of(
        type, (ref.ld | ref.stride | ref.outer_stride | (is_b ? call.b_group_stride : 0)) & 3);
    const bool aligned = call.pointer_arrays == 0 && (ref.address | strides) % 4 == 0;
    return aligned || bits_of(type) >= 32 || !Geometry(kernel.target, s, kernel.tile).copies(is_b);
  }

  // Such rows are moved an element at a time where they are misaligned.
  const std::int64_t length = row_length(s, is_b);
  if (type == DType::f64 && s.depth_groups == 0 && (length == kDynamic || length % 2 != 0))
    return true;
  const std::int64_t steps = ref.ld | ref.stride | ref.outer_stride | (along_k ? 0 : channels);
  const bool groups_align = is_b || along_k || s.groups.count == 0;
  return call.pointer_arrays == 0 && ref.address % 16 == 0 && steps % vector == 0 &&
         (s.depth_groups > 0 || type == DType::f64 || call.k % granule(s) == 0) && groups_align;
}

// Groups along k are taken to be a batch of equal depths.
Case as_batch(const Signature& s, Case x) {
  if (s.depth_groups > 0)
    x.sizes.k = ceil_div(x.sizes.k, s.depth_groups), x.members = s.depth_groups;
  return x;
}

Schedule estimate(const TiledModel& model, const GemmKernel& kernel, const Case& whole) {
  const Case x = as_batch(kernel.signature, whole);
  if (kernel.tile.stages != kPlain && x.sizes.k <= kernel.tile.k)
    return {HUGE_VAL, x.compute_units};
  return model.estimate(x.sizes, x.members, x.compute_units);
}

void launch_whole(Grid grid, std::int64_t tiles, GemmParams& call, Launcher& launcher) {
  const std::int64_t members = batch_of(call);
  for (std::int64_t member = 0; member < members; member += kMostBlocksZ) {
    for (std::int64_t tile = 0; tile < tiles; tile += kMostBlocksX) {
      call.first_member = member;
      call.first_tile = tile;
      grid.blocks = {static_cast<std::uint32_t>(std::min(tiles - tile, kMostBlocksX)), 1,
                     static_cast<std::uint32_t>(std::min(members - member, kMostBlocksZ))};
      launcher.launch(0, grid, &call, sizeof(call));
    }
  }
}

// templates/gemm/tiled/grid.hpp reads these grids.
void launch_split(Grid grid, const Geometry& geometry, const Schedule& schedule, GemmParams& call,
                  Launcher& launcher) {
  call.splits = schedule.splits;
  call.k_per_split = schedule.k_per_split;
  call.split_tiles = schedule.split_tiles;
  call.whole_tiles = geometry.blocks(call.m, call.n) * batch_of(call) - schedule.split_tiles;
  align_workspace(call);
  grid.blocks[0] = call.whole_tiles + call.split_tiles * call.splits;
  launcher.launch(0, grid, &call, sizeof(call));

  const Tile& t = geometry.tile;
  const std::uint32_t runs = std::min<std::uint32_t>(call.m, t.m) * t.n /
                             geometry.signature.b_columns_per_output() / device::kPartialRun;
  const Grid adding = {{call.split_tiles, device::ceil_div(runs, device::kPartialThreads), 1},
                       device::kPartialThreads};
  launcher.launch(1, adding, &call, sizeof(call));
}

class TiledLoop final : public MainLoop {
 public:
  std::string_view name() const override { return "tiled"; }

  std::vector<Tile> tiles(const Target& target, const Signature& signature,
                          Menu menu) const override {
    return tiled_menu(target, signature, menu);
  }

  Schedule schedule(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
                    int compute_units) const override {
    return estimate(TiledModel(kernel), kernel, {sizes, members, compute_units});
  }

  std::vector<double> seconds_of_each(const GemmKernel& kernel,
                                      const std::vector<Case>& cases) const override {
    const TiledModel model(kernel);
    std::vector<double> seconds;
    seconds.reserve(cases.size());
    for (const Case& x : cases) seconds.push_back(estimate(model, kernel, x).seconds);
    return seconds;
  }

  Source source(const GemmKernel& kernel) const override {
    return tiled_source(kernel, {kernel.name()});
  }

  void embed(const GemmKernel& kernel, const Extension& extension,
             SourceWriter& writer) const override {
    write_tiled(kernel, extension, writer);
  }

  std::vector<Figure> figures(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
                              int compute_units) const override {
    const Case x = as_batch(kernel.signature, {sizes, members, compute_units});
    const Estimate best = TiledModel(kernel).estimate(x.sizes, x.members, compute_units);
    return {{"instruction", std::string(instruction_for(kernel.target, kernel.signature).name)},
            {"splits", best.splits},
            {"split_tiles", best.split_tiles},
            {"fill", best.fill},
            {"useful", best.useful},
            {"partial_traffic", best.partial_traffic}};
  }

  bool accepts(const GemmKernel& kernel, const GemmParams& call) const override {
    if (kernel.tile.generic || call.k == 0) return true;
    const int least_k = kernel.tile.stages != kPlain ? kernel.tile.k : granule(kernel.signature);
    return std::int64_t{call.k} >= least_k && moves_back_whole_groups(kernel.signature, call.k) &&
           accepts_operand(kernel, call, false) && accepts_operand(kernel, call, true);
  }

  std::size_t workspace_bytes(const GemmKernel& kernel, const GemmParams& call,
                              const Schedule& schedule) const override {
    if (schedule.splits == 1) return 0;
    return schedule.splits * schedule.split_tiles * part_bytes(kernel, call.m) +
           kWorkspaceAlignment;
  }

  // Whatever the batch, a launch that splits has a bounded number of workgroups.
  std::size_t workspace_bound(const GemmKernel& kernel, const Sizes& largest,
                              std::int64_t /*members*/, int compute_units) const override {
    const Tile& tile = kernel.tile;
    if (!tile.splits || largest.k <= tile.k) return 0;
    const std::int64_t bytes =
        std::int64_t{kMostSplitRounds} * compute_units * part_bytes(kernel, largest.m);
    return std::min(bytes, kMostPartialBytes) + kWorkspaceAlignment;
  }

  void launch(const GemmKernel& kernel, GemmParams& call, const Schedule& schedule,
              Launcher& launcher) const override {
    const Geometry geometry(kernel.target, kernel.signature, kernel.tile);
    Grid grid;
    grid.threads = geometry.shape.threads();
    const bool splits = schedule.splits > 1 && call.workspace != 0;
    if (kernel.target.is_nvidia()) {
      const std::int64_t parts = splits ? schedule.split_tiles : 0;
      const std::int64_t whole = geometry.blocks(call.m, call.n) * batch_of(call) - parts;
      // Room for the slices too would let whole tiles pile up.
      const std::int64_t blocks = whole > 0 ? whole : parts * schedule.splits;
      grid.dynamic_lds_bytes = lds_to_spread(geometry.hardware, blocks, schedule.compute_units,
                                             geometry.shape.lds_bytes());
    }
    if (splits) {
      launch_split(grid, geometry, schedule, call, launcher);
    } else {
      launch_whole(grid, geometry.blocks(call.m, call.n), call, launcher);
    }
  }
};

}  // namespace

const MainLoop& tiled_loop() {
  static const auto* loop = new TiledLoop;  // a compile may still run when the process exits
  return *loop;
}

}  // namespace ck_jit::codegen

#include "codegen/gemm/hopper/hopper_loop.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/hopper/dependent_launch.hpp"
#include "codegen/gemm/hopper/launch.hpp"

namespace ck_jit::codegen {
namespace hopper {
namespace {

using std::int64_t;

// The kernel counts in 32 bits, and the copy engine's coordinates have a sign.
constexpr int64_t kMaxCount = (int64_t{1} << 31) - 4096;
constexpr int64_t kMaxSplitElements = int64_t{1} << 20;

// Slices meet in the workspace only where a single wave holds them all.
bool splits_too_much(const GemmKernel& kernel, int64_t m, int64_t n, int64_t members) {
  const double outputs =
      static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(members);
  return kernel.tile.splits &&
         outputs * kernel.signature.b_columns_per_output() > kMaxSplitElements;
}

// Of several windows, each would need its own room for tails, and ends where untrimmed tiles do.
bool is_whole(const GemmParams& call, const Window& window) {
  return window.rows == call.m && window.columns == call.n;
}

Division divide(const GemmKernel& kernel, const GemmParams& call, const Window& window,
                int compute_units, bool has_workspace = true) {
  const bool whole = is_whole(call, window);
  return {kernel.signature,
          kernel.tile,
          {window.rows, window.columns, call.k},
          batch_of(call),
          compute_units,
          has_workspace && whole,
          whole};
}

/// Repacks whichever of the two the copy engine cannot load, and takes its room from the workspace.
void repack(const Tile& tile, Stored& a, Stored& b, GemmParams& call, Launcher& launcher) {
  device::hopper::RepackArguments arguments{};
  Grid grid = {{0, 0, 1}, device::hopper::kRepackThreads};
  for (Stored* operand : {&a, &b}) {
    const int64_t bytes = operand->repacked_bytes();
    if (bytes == 0) continue;
    const int64_t pieces =
        operand->all_lines() * ceil_div(operand->line_bytes, device::hopper::kRepackPieceBytes);
    grid.blocks[0] = std::max<int64_t>(grid.blocks[0], ceil_div(pieces, grid.threads / 32));
    call.workspace = round_up(static_cast<int64_t>(call.workspace), kPitchMultiple);
    arguments.jobs[grid.blocks[1]++] = operand->move_to(call.workspace);
    call.workspace += bytes;
  }
  if (grid.blocks[1] > 0) launcher.launch(repack_entry(tile), grid, &arguments, sizeof arguments);
}

void launch_window(const GemmKernel& kernel, const GemmParams& whole, const Window& window,
                   int compute_units, Launcher& launcher) {
  const Signature& s = kernel.signature;
  Geometry geometry(s, kernel.tile);
  device::hopper::ArgumentsWith<GemmParams> arguments{};
  GemmParams& call = arguments.gemm = whole;
  const Division division = divide(kernel, call, window, compute_units, call.workspace != 0);
  geometry.trim(division.rows);
  Stored a = stored_a(kernel, call, window), b = stored_b(kernel, call, window);
  // The grid that repacks lets this one start only once the grid before it has finished.
  arguments.b_is_ready = !a.mappable() && b.mappable();
  const bool repacks = !a.mappable() || !b.mappable();
  repack(kernel.tile, a, b, call, launcher);

  const auto map = [&](device::hopper::TensorMap& to, const Stored& x, const Side& side,
                       int lines) {
    TensorView view = x.view(side.box_bytes, lines, side.swizzled);
    view.rounds_to_tf32 = s.a.dtype == DType::f32 && s.math == Math::tf32;
    encode(to, view, launcher);
  };
  const auto describe = [&](int which, const Stored& x, const Side& side, bool is_streamed) {
    map(which == 0 ? arguments.a : arguments.b, x, side, side.box_height);
    const int64_t lines = x.lines / (s.embedding.interleaves ? 1 : side.halves);
    const int edge = side.has_edge_box ? static_cast<int>(lines % side.box_lines) : 0;
    if (edge > 0) map(arguments.edges[which], x, side, edge);
    arguments.loading[which] = {x.members > 1 ? ~0U : 0, x.outer_members > 1 ? ~0U : 0, is_streamed,
                                edge > 0};
  };
  if (!s.embedding.gathers_rows) describe(0, a, geometry.a, division.patches_n == 1);
  describe(1, b, geometry.b, division.patches_m <= division.band);
  arguments.first_row = window.first_row, arguments.first_column = window.first_column;
  if (!repacks)
    arguments.dependent =
        dependent_launch_of(s, kernel.tile, geometry, division, call.m, batch_of(call));
  launch_loaded(kernel, geometry, division, arguments, launcher);
}

class HopperLoop final : public MainLoop {
 public:
  std::string_view name() const override { return "hopper"; }

  std::vector<Tile> tiles(const Target& target, const Signature& signature,
                          Menu menu) const override {
    if (target.hardware.isa != Isa::hopper) return {};
    return hopper::tiles(signature, menu);
  }

  Schedule schedule(const GemmKernel& kernel, const Sizes& sizes, int64_t members,
                    int compute_units) const override {
    if (splits_too_much(kernel, sizes.m, sizes.n, members)) return {HUGE_VAL, compute_units};
    return {hopper::seconds(kernel, sizes, members, compute_units), compute_units};
  }

  Source source(const GemmKernel& kernel) const override {
    return hopper::source(kernel, {kernel.name()});
  }

  void embed(const GemmKernel& kernel, const Extension& extension,
             SourceWriter& writer) const override {
    hopper::embed(kernel, extension, writer);
  }

  bool accepts(const GemmKernel& kernel, const GemmParams& call) const override {
    const Signature& s = kernel.signature;
    const Tile& t = kernel.tile;
    const int64_t members = batch_of(call);
    const int64_t columns = int64_t{call.n} * s.b_columns_per_output();
    if (call.k == 0 || !has_whole_groups(s, call.k) || call.pointer_arrays != 0 ||
        (s.groups.count > 0 && members > 1) ||
        std::max<int64_t>({call.m, columns, call.k}) > kMaxCount / 2) {
      return false;
    }
    // A line's scales lie within 32 bits of its first.
    if (s.scale_size() > 0 && call.k / s.scale_size() * call.b_scale.k_step > kMaxCount)
      return false;
    // A box starts at a multiple of 16 bytes, and the up half starts n columns in.
    if (s.epilogue.gated && s.b.layout == Layout::row_major && call.n % 8 != 0) return false;
    const int64_t tiles = (ceil_div(call.m, t.m) + t.cluster_m + s.groups.count) *
                          (ceil_div(columns, t.n) + t.cluster_n) * t.cluster_k;
    if (tiles > kMaxCount / 256 / members) return false;
    if (splits_too_much(kernel, call.m, call.n, members)) return false;
    if (t.shifts && (call.n % kAlignmentClasses != 0 || call.b.ld > kMaxCount / 16 ||
                     !stored_b(kernel, call, {0, 0, call.m, call.n}).mappable())) {
      return false;
    }
    if (s.embedding.is_embedded) return repacked_bytes(kernel, call, {0, 0, call.m, call.n}) == 0;
    return first_window(kernel, call).rows > 0;
  }

  bool workspace_is_optional(const GemmKernel& kernel, const GemmParams& call) const override {
    return !kernel.tile.splits && repacked_bytes(kernel, call, {0, 0, call.m, call.n}) == 0;
  }

  std::size_t workspace_bytes(const GemmKernel& kernel, const GemmParams& call,
                              const Schedule& schedule) const override {
    const Window window = first_window(kernel, call);
    const int64_t repacked = repacked_bytes(kernel, call, window);
    const std::size_t bytes = repacked > 0 ? repacked + kPitchMultiple : 0;
    const Division division = divide(kernel, call, window, schedule.compute_units);
    if (division.tails > 0)
      return bytes + kWorkspaceAlignment +
             tail_bytes(kernel.tile, division.tails * division.cluster_blocks);
    if (!kernel.tile.splits) return bytes;
    const int64_t splits = division.splits;
    return bytes + partial_sum_bytes(kernel.signature, call.m, call.n, batch_of(call) * splits);
  }

  std::size_t workspace_bound(const GemmKernel& kernel, const Sizes& largest, int64_t members,
                              int compute_units) const override {
    const Signature& s = kernel.signature;
    const int halves = s.b_columns_per_output();
    // Whether a packed operand is misaligned is known only if its contiguous size is compiled in.
    const auto repacked = [&](DType type, int64_t compiled, int64_t length,
                              int64_t lines) -> double {
      if (s.implicit) return 0;
      if (compiled != kDynamic && length * bits_of(type) % 128 == 0) return 0;
      return static_cast<double>(round_up(bytes_of(type, length), kPitchMultiple)) *
             static_cast<double>(lines) * static_cast<double>(members);
    };
    const double a = s.a.layout == Layout::row_major
                         ? repacked(s.a.dtype, s.sizes.k, largest.k, largest.m)
                         : repacked(s.a.dtype, s.sizes.m, largest.m, largest.k);
    const double b = kernel.tile.shifts ? 0
                     : s.b.layout == Layout::col_major
                         ? repacked(s.b.dtype, s.sizes.k, largest.k, largest.n * halves)
                         : repacked(s.b.dtype, s.sizes.n, largest.n * halves, largest.k);
    const double both = a + b * static_cast<double>(std::max<int64_t>(s.groups.count, 1));
    const std::size_t bytes =
        both > 0 ? static_cast<int64_t>(std::min<double>(both, kMaxRepackBytes)) + kPitchMultiple
                 : 0;
    if (has_tails(s, kernel.tile)) {
      return bytes + kWorkspaceAlignment + tail_bytes(kernel.tile, compute_units);
    }
    if (!kernel.tile.splits) return bytes;
    // Padding a row to whole vectors stays within its tile, as does an unsplit call's at this
    // limit.
    const int64_t wave =
        int64_t{compute_units} * kernel.tile.residents * kernel.tile.m * kernel.tile.n;
    const int64_t unsplit = std::min(
        std::min(largest.m * largest.n, kMaxSplitElements) * members * halves, kMaxSplitElements);
    return bytes + partial_sum_bytes(s, 1, std::max(wave, unsplit * device::kPartialPadding), 1);
  }

  void launch(const GemmKernel& kernel, GemmParams& call, const Schedule& schedule,
              Launcher& launcher) const override {
    const Window first = first_window(kernel, call);
    for (int64_t row = 0; row < call.m; row += first.rows) {
      for (int64_t column = 0; column < call.n; column += first.columns) {
        launch_window(kernel, call,
                      {row, column, std::min(first.rows, call.m - row),
                       std::min(first.columns, call.n - column)},
                      schedule.compute_units, launcher);
      }
    }
  }
};

}  // namespace
}  // namespace hopper

const MainLoop& hopper_loop() {
  static const auto* loop = new hopper::HopperLoop;  // outlives threads at exit
  return *loop;
}

}  // namespace ck_jit::codegen

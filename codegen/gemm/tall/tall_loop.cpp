#include "codegen/gemm/tall/tall_loop.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/dtype.hpp"
#include "codegen/common/grid.hpp"
#include "codegen/gemm/costs.hpp"
#include "codegen/gemm/emit.hpp"
#include "codegen/gemm/unsplit_loop.hpp"

namespace ck_jit::codegen {
namespace {

// A Tile is a wave's strip of rows by the workgroup's panel of B, and as deep as k.
constexpr int kRun = 8;  // elements of one load or store
// Past these, multiplying counts for more than memory. A wide B has several panels.
constexpr int kWidestPanel = 128, kMostDepth = 128, kMostWideDepth = 32;
constexpr int kLeastRows = 512;                      // fewer do not repay the panel
constexpr int kWaves = 4;                            // of a workgroup
constexpr int kMostWaves = 8, kMostRegisters = 216;  // of a SIMD, and of a lane
// HIP wants blocks * threads under 2^32 along x, and at most 65,535 blocks along z.
constexpr std::int64_t kMostColumns = std::int64_t{1} << 28, kMostBlocksZ = 65535;

const Instruction& instruction_of(const Target& target, const Signature& s) {
  return s.instruction(target.hardware, s.math == Math::standard ? Math::keep_denormals : s.math);
}

bool serves(const Target& target, const Signature& s) {
  if (!is_half(s.a.dtype) || s.b.dtype != s.a.dtype) return false;
  const Instruction& x = instruction_of(target, s);
  const auto has_runs = [](std::int64_t size) { return size > 0 && size % kRun == 0; };
  static_assert(kDynamic < 0);
  return x.lanes != Lanes::alone && x.a == s.a.dtype && s.a.layout == Layout::row_major &&
         s.d.layout == Layout::row_major && has_runs(s.sizes.n) && has_runs(s.sizes.k) &&
         s.sizes.k <= (s.sizes.n <= kWidestPanel ? kMostDepth : kMostWideDepth) &&
         s.sizes.n <= kMostColumns && s.scale_size() == 0 && s.groups.count == 0 &&
         s.depth_groups == 0 && !s.epilogue.gated && !s.implicit && !s.embedding.is_embedded;
}

int threads_of(const GemmKernel& kernel) {
  return kernel.tile.waves_m * kernel.target.hardware.wave_size;
}

int lds_bytes(const Tile& tile) { return 2 * tile.n * tile.k; }

// An estimate, on the safe side, of what a lane needs for two strips and a band. AMD's compiler
// holds a third while it moves the next strip into place.
int registers(const Signature& s, const Tile& t, const device::MmaShape& mma) {
  const int strips = (mma.lanes == Lanes::paired_rows ? 2 : 3) * t.k / mma.lane_groups / 2;
  const int band = kRun + 4 * (1 + static_cast<int>(s.epilogue.operands.size()));
  const int gathered = s.b.layout == Layout::row_major ? 2 * kRun : 0;
  const int of_b = 6 * mma.fragment_bytes() / 4;  // that are read ahead
  return t.m / mma.rows() * (strips + band) + gathered + of_b + 20;
}

// The workgroups that share a panel. As few run as finish in the same number of laps.
std::int64_t sharers(const Tile& t, const Sizes& sizes, std::int64_t members, int units) {
  const std::int64_t panels = ceil_div(sizes.n, t.n) * members;
  const std::int64_t room = std::max<std::int64_t>(std::int64_t{units} * t.residents / panels, 1);
  const std::int64_t turns = std::max<std::int64_t>(ceil_div(sizes.m, t.m * t.waves_m), 1);
  return ceil_div(turns, ceil_div(turns, room));
}

// The workgroups of a unit, on average.
double rounds_of(const Tile& t, const Sizes& sizes, std::int64_t members, int units) {
  return real(sharers(t, sizes, members, units) * ceil_div(sizes.n, t.n)) * real(members) / units;
}

// A unit's cycles for one strip.
double strip_cycles(const GemmKernel& kernel) {
  const Costs& c = costs_of(kernel);
  const Tile& t = kernel.tile;
  const Hardware& hardware = kernel.target.hardware;
  const Instruction& x = instruction_of(kernel.target, kernel.signature);
  const device::MmaShape mma = x.shape(hardware);
  const double products = (x.lanes == Lanes::paired_rows ? 2 : 1) * mma.rows() * mma.columns() *
                          mma.lane_groups * x.slice_bytes / 2.0;  // of an instruction
  return c.matrix_time * t.m * t.n * t.k / products * x.cycles / hardware.simds() +
         c.tall_panel_byte * lds_bytes(t) +
         t.m * (c.tall_loaded_byte * 2 * t.k + c.tall_stored_element * t.n);
}

// What a row of A and of D moves. Where rows of D split sectors, each band writes two in part.
double row_bytes(const GemmKernel& kernel, const Sizes& sizes) {
  const Signature& s = kernel.signature;
  const std::int64_t written = bytes_of(s.d.dtype, sizes.n);
  const double later_bands = written % 32 == 0 ? 0 : std::max(kernel.tile.n / 32.0 - 1, 0.0);
  const double split = costs_of(kernel).tall_split_sectors * later_bands;
  double bytes = 2 * real(sizes.k) + real(written) * (1 + split);
  for (const ExpressionOperand& operand : s.epilogue.operands) {
    if (operand.indexing == Indexing::matrix) bytes += real(bytes_of(operand.dtype, sizes.n));
  }
  return bytes;
}

double seconds(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members, int units) {
  const Tile& t = kernel.tile;
  const Hardware& hardware = kernel.target.hardware;
  CardCosts card(kernel, units);
  if (hardware.isa == Isa::hopper) {
    // Here it is ranked beside Hopper's own loop, whose estimates are on another scale.
    card.launch = 1e-6 * card.fitted.tall_launch_us_hopper;
    card.bytes_per_second = 1e9 * card.fitted.tall_bandwidth_hopper * hardware.gigabytes_per_second;
  }

  const std::int64_t each = sharers(t, sizes, members, units);
  const double blocks = std::ceil(rounds_of(t, sizes, members, units));
  const double strips = blocks * t.waves_m * real(ceil_div(sizes.m, each * t.m * t.waves_m));
  const double bytes =
      real(members) * (real(sizes.m) * row_bytes(kernel, sizes) + 2 * real(sizes.k * sizes.n));
  return card.launch + blocks * lds_bytes(t) / card.fitted.tall_filled_bytes / card.hertz +
         std::max(bytes / card.bytes_per_second, strips * strip_cycles(kernel) / card.hertz);
}

class TallLoop final : public UnsplitLoop {
 public:
  std::string_view name() const override { return "tall"; }

  std::vector<Tile> tiles(const Target& target, const Signature& s, Menu /*menu*/) const override {
    std::vector<Tile> tiles;
    if (!serves(target, s)) return tiles;
    const Hardware& hardware = target.hardware;
    const device::MmaShape mma = instruction_of(target, s).shape(hardware);
    const int band = mma.wave_size / mma.rows() * kRun;
    Tile tile;
    tile.loop = this;
    tile.k = static_cast<int>(round_up(s.sizes.k, mma.step_bytes() / 2));
    tile.waves_m = kWaves;
    // A narrow panel is soon loaded, but A is read again for each.
    for (const int widest : {kWidestPanel, kWidestPanel / 2}) {
      tile.n = static_cast<int>(round_up(ceil_div(s.sizes.n, ceil_div(s.sizes.n, widest)), band));
      for (const int rows : {16, 32}) {
        tile.m = rows;
        const int needed = registers(s, tile, mma);
        if (needed > kMostRegisters) continue;
        const int waves = std::min(hardware.registers / needed, kMostWaves) * hardware.simds();
        tile.residents = std::min(waves / kWaves, hardware.lds_bytes / lds_bytes(tile));
        tiles.push_back(tile);
      }
      if (s.sizes.n <= kWidestPanel) break;
    }
    return tiles;
  }

  Schedule schedule(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
                    int compute_units) const override {
    if (sizes.m < kLeastRows) return {HUGE_VAL, compute_units};
    return {seconds(kernel, sizes, members, compute_units), compute_units};
  }

  Source source(const GemmKernel& kernel) const override {
    const Tile& t = kernel.tile;
    const Hardware& hardware = kernel.target.hardware;
    SourceWriter writer = begin_source(kernel);
    writer.include("gemm/tall/gemm.hpp");
    writer.declare(
        mma_source("GemmMma", instruction_of(kernel.target, kernel.signature), hardware) + "\n" +
        config_source(kernel.signature, fmt::format(R"(  using Mma = GemmMma;
  static constexpr u32 kTileM = {}, kTileN = {}, kTileK = {}, kWaves = {};
)",
                                                    t.m, t.n, t.k, t.waves_m)));
    writer.add_entry(kernel.name(), threads_of(kernel),
                     static_cast<int>(ceil_div(t.residents * t.waves_m, hardware.simds())),
                     "GemmParams", "tall_gemm<Config>");
    return writer.finish();
  }

  std::vector<Figure> figures(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
                              int compute_units) const override {
    const double rounds = rounds_of(kernel.tile, sizes, members, compute_units);
    return {{"instruction", std::string(instruction_of(kernel.target, kernel.signature).name)},
            {"splits", std::int64_t{1}},
            {"fill", rounds / std::ceil(rounds)}};
  }

  bool accepts(const GemmKernel& kernel, const GemmParams& call) const override {
    const auto is_aligned = [&](const device::MatrixRef& ref) {
      return call.pointer_arrays == 0 && ref.address % 16 == 0 &&
             (ref.ld | ref.stride | ref.outer_stride) % kRun == 0;
    };
    const bool b_is_gathered = kernel.signature.b.layout == Layout::row_major;
    return call.k != 0 && (!kernel.target.is_nvidia() ||
                           (is_aligned(call.a) && (b_is_gathered || is_aligned(call.b))));
  }

  void launch(const GemmKernel& kernel, GemmParams& call, const Schedule& schedule,
              Launcher& launcher) const override {
    const Tile& t = kernel.tile;
    const std::int64_t members = batch_of(call), panels = ceil_div(call.n, t.n);
    call.whole_tiles = sharers(t, {call.m, call.n, call.k}, members, schedule.compute_units);
    Grid grid;
    grid.threads = threads_of(kernel);
    if (kernel.target.is_nvidia()) {
      grid.dynamic_lds_bytes =
          lds_to_spread(kernel.target.hardware, panels * call.whole_tiles * members,
                        schedule.compute_units, lds_bytes(t));
    }
    for (std::int64_t member = 0; member < members; member += kMostBlocksZ) {
      call.first_member = member;
      grid.blocks = {static_cast<std::uint32_t>(panels), call.whole_tiles,
                     static_cast<std::uint32_t>(std::min(members - member, kMostBlocksZ))};
      launcher.launch(0, grid, &call, sizeof(call));
    }
  }
};

}  // namespace

const MainLoop& tall_loop() {
  static const auto* loop = new TallLoop;  // a compile may still run when the process exits
  return *loop;
}

}  // namespace ck_jit::codegen

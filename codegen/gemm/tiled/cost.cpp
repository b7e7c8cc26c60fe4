#include "codegen/gemm/tiled/cost.hpp"

#include <algorithm>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {
namespace {

// Cycles and rates of one compute unit.
constexpr double kL2Latency = 500, kMemoryLatency = 1200;
constexpr double kL2Bytes = 32;                           // a cycle, with every unit asking
constexpr double kBarrier = 60;                           // and the pipeline's bubble around it
constexpr double kLaunch = 2.4e-6, kSecondKernel = 2e-6;  // seconds
constexpr double kUsableBandwidth = 0.8;

double lds_bytes_per_cycle(Isa isa) { return isa == Isa::cdna4 || isa == Isa::gfx125 ? 256 : 128; }

class Model {
 public:
  Model(const Geometry& g, const Sizes& sizes, std::int64_t members, int compute_units)
      : g_(g), units_(compute_units), residents_(g.residents()) {
    const Signature& s = g.signature;
    const Tile& t = g.tile;
    const Instruction& x = g.instruction;
    // A group's last tile is half empty on average, and a group without rows reads no B.
    const std::int64_t groups =
        std::clamp<std::int64_t>(s.groups.count, 1, std::max<std::int64_t>(sizes.m, 1));
    const std::int64_t b_columns = sizes.n * s.b_columns_per_output();
    const std::int64_t row_tiles = std::max(ceil_div(sizes.m, t.m) + groups / 2, groups);
    tiles_ = row_tiles * ceil_div(b_columns, t.n) * members;
    k_tiles_ = std::max<std::int64_t>(ceil_div(sizes.k, t.k), 1);

    const double a_size = bits_of(s.a.dtype) / 8.0, b_size = bits_of(s.b.dtype) / 8.0;
    const auto real = [](std::int64_t value) { return static_cast<double>(value); };
    const double outputs = real(members) * real(sizes.m) * real(sizes.n);
    operand_bytes_ = real(members) * real(sizes.k) *
                     (real(sizes.m) * a_size + real(b_columns * groups) * b_size);
    output_bytes_ = outputs * real(bytes_of(s.d.dtype));
    partial_bytes_ = 2 * outputs * s.b_columns_per_output() * real(bytes_of(s.sum_type()));

    const int waves = t.waves_m * t.waves_n;
    const double issues = real(g.shape.fragments_m()) * g.shape.fragments_n() * g.shape.steps() *
                          g.shape.mma.fragment_bytes() / x.slice_bytes /
                          (x.lanes == Lanes::paired_rows ? 2 : 1);
    // GCN and CDNA take four cycles for a wave's FMA.
    const double cycles =
        x.cycles * (x.lanes == Lanes::alone && g.hardware.wave_size == 64 ? 4 : 1);
    multiply_ = issues * cycles * std::max(real(waves) / g.hardware.simds(), 1.0);
    // RDNA 3's two half-waves read the same fragment.
    const double lanes = x.lanes != Lanes::alone && x.lane_groups == 1 ? 16 : g.hardware.wave_size;
    const double reads = real(waves) * (g.shape.fragments_m() + g.shape.fragments_n()) *
                         g.shape.steps() * lanes * g.shape.mma.fragment_bytes();
    lds_ = (reads + 2.0 * (t.m + t.n) * g.shape.line_bytes()) / lds_bytes_per_cycle(g.hardware.isa);
    const double rows = std::min<double>(t.m, real(ceil_div(sizes.m, groups)));
    load_ = (rows * a_size + std::min<double>(t.n, real(b_columns)) * b_size) * t.k / kL2Bytes;
    const double loaded_bytes = load_ * kL2Bytes * real(tiles_) * real(k_tiles_);
    const double misses = std::min(operand_bytes_ / std::max(loaded_bytes, 1.0), 1.0);
    latency_ = kL2Latency + misses * (kMemoryLatency - kL2Latency);
    // Rows past m cost LDS and registers that deeper loads could have had.
    load_ *= std::max(t.m / std::max(rows, 16.0), 1.0);
    const double converted = (s.a.dtype != x.a ? t.m : 0) + (s.b.dtype != x.b ? t.n : 0);
    multiply_ += converted * t.k / 4 / g.hardware.simds();
    // Each sum is scaled once for each group; the last group of a tile hides behind the barrier.
    multiply_ += real(t.m) * t.n * real(t.k / g.scale_depth() - 1) / 64;
    epilogue_ = g.shape.fragments_m() * 4 * kBarrier + real(t.m) * t.n / 12;
  }

  std::int64_t tiles() const { return tiles_; }
  std::int64_t k_tiles() const { return k_tiles_; }
  /// More slices would move more bytes of partial sums than half the operands have.
  std::int64_t affordable_splits() const {
    return static_cast<std::int64_t>(
        std::min(0.49 * operand_bytes_ / std::max(partial_bytes_, 1.0), 65535.0));
  }

  Estimate schedule(std::int64_t wanted_splits) const {
    const std::int64_t steps = ceil_div(k_tiles_, wanted_splits);
    const std::int64_t splits = ceil_div(k_tiles_, steps);
    const std::int64_t blocks = std::max<std::int64_t>(tiles_ * splits, 1);
    const auto rounds = static_cast<double>(ceil_div(blocks, units_));
    const double together = std::min<double>(rounds, residents_);
    const double fill = static_cast<double>(blocks) / (rounds * units_);

    // What a workgroup cannot overlap itself, its neighbours on the unit do.
    const double bound = std::max({multiply_, lds_, load_});
    const bool pipelined = g_.tile.stages == kPipelined;
    const double alone = pipelined ? bound + 0.1 * lds_ + 2 * kBarrier
                                   : std::max(multiply_ + 0.8 * lds_, load_) + 4 * kBarrier;
    const double shared = bound + (alone - bound) * (pipelined ? 1 : 0.3 + 0.7 / together);
    const double step =
        std::max(shared, (latency_ + load_) / together) * (g_.tile.generic ? 1.3 : 1);
    const double cycles =
        rounds * (static_cast<double>(steps) * step + (latency_ + epilogue_) / together);
    const double computing = cycles / (g_.hardware.gigahertz * 1e9);

    // Idle units ask for no memory.
    const double bandwidth = g_.hardware.gigabytes_per_second * 1e9 * kUsableBandwidth;
    const double moving = (operand_bytes_ + output_bytes_) / (bandwidth * fill);
    const double partial_bytes = splits == 1 ? 0 : partial_bytes_ * static_cast<double>(splits);
    const double waiting = static_cast<double>(ceil_div(splits, kSlicesInFlight)) * kL2Latency /
                           (g_.hardware.gigahertz * 1e9);
    const double adding = splits == 1 ? 0 : kSecondKernel + waiting + partial_bytes / bandwidth;
    // The two never overlap wholly, least of all in the long tail of a badly filled grid.
    const double overlapped = std::max(computing, moving) + 0.25 * std::min(computing, moving);
    const double seconds = overlapped * (fill < 0.8 ? 1.2 : 1) + adding;
    return {{kLaunch + seconds, units_, splits > 1 ? tiles_ : 0, splits, steps * g_.tile.k},
            fill,
            partial_bytes / std::max(operand_bytes_, 1.0)};
  }

 private:
  const Geometry& g_;
  int units_, residents_;
  std::int64_t tiles_, k_tiles_;
  double operand_bytes_, output_bytes_, partial_bytes_;  // the last for one slice, out and back
  double multiply_, lds_, load_;                         // cycles of a workgroup's step along k
  double latency_, epilogue_;
};

constexpr int kMostSplitRounds = 4;

}  // namespace

std::int64_t most_split_blocks(int compute_units) {
  return std::int64_t{kMostSplitRounds} * compute_units;
}

Estimate best_schedule(const Geometry& geometry, const Sizes& sizes, std::int64_t members,
                       int compute_units) {
  const Model model(geometry, sizes, members, compute_units);
  Estimate best = model.schedule(1);
  if (!geometry.tile.splits || model.tiles() == 0) return best;

  // The best split fills a whole number of rounds, or as much as the bytes allow.
  const std::int64_t most = std::min(model.k_tiles(), model.affordable_splits());
  for (int rounds = 1; rounds <= kMostSplitRounds; ++rounds) {
    const std::int64_t splits =
        std::min(std::int64_t{rounds} * compute_units / model.tiles(), most);
    if (splits < 2) continue;
    const Estimate candidate = model.schedule(splits);
    if (candidate.seconds < best.seconds) best = candidate;
  }
  return best;
}

}  // namespace ck_jit::codegen

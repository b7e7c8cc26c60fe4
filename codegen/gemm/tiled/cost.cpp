#include "codegen/gemm/tiled/cost.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/rounds.hpp"

namespace ck_jit::codegen {
namespace {

constexpr double kGenericLoss = 1.3;  // to the masks of its loads

constexpr double kGatherArithmetic = 0.4;  // of narrow loads' time, for their addresses and masks

// With few rows the operands' bytes decide the time, so partial sums must stay small beside them.
constexpr std::int64_t kFewRows = 256;
constexpr double kMostPartialTraffic = 0.49;

double lds_bytes_per_cycle(Isa isa) { return isa == Isa::cdna4 || isa == Isa::gfx125 ? 256 : 128; }

double matrix_cycles(const Geometry& g) {
  const Instruction& x = g.instruction;
  const double issues = real(g.shape.fragments_m()) * g.shape.fragments_n() * g.shape.steps() *
                        g.shape.mma.fragment_bytes() / x.slice_bytes /
                        (x.lanes == Lanes::paired_rows ? 2 : 1);
  // GCN and CDNA take four cycles for a wave's FMA.
  const double cycles = x.cycles * (x.lanes == Lanes::alone && g.hardware.wave_size == 64 ? 4 : 1);
  const double waves = g.tile.waves_m * g.tile.waves_n;
  return issues * cycles * std::max(waves / g.hardware.simds(), 1.0);
}

/// Of converting operands and scaling sums.
double vector_cycles(const Geometry& g, const Costs& c) {
  const Signature& s = g.signature;
  const Tile& t = g.tile;
  const double converted =
      (s.a.dtype != g.instruction.a ? t.m : 0) + (s.b.dtype != g.instruction.b ? t.n : 0);
  const double scaled = s.scales_along_k() ? real(t.m) * t.n * real(t.k / g.scale_depth()) : 0;
  const double scaled_sum = g.hardware.isa == Isa::cdna4 ? c.scaled_sum_cdna4 : c.scaled_sum_cdna3;
  const double exposed = g.spreads_scaling() ? c.spread_scaling : 1;
  const double factors = real(g.factors()) * t.waves_m * t.waves_n * real(t.k / g.scale_depth());
  return (converted * t.k * c.converted_element + scaled * scaled_sum * exposed +
          factors * c.factor) *
         4 / g.hardware.simds();
}

/// Of narrow loads: an implicit GEMM's, and the instruction's scales. A unit works out 4 addresses
/// in a cycle.
double gather_cycles(const Geometry& g) {
  const auto loads = [&](bool is_b, int lines, DType type) {
    const int each = g.signature.loader(is_b).loads;
    return each == 1 ? 0 : real(lines) * g.tile.k * each / vector_length(type);
  };
  return (loads(false, g.tile.m, g.signature.a.dtype) + loads(true, g.tile.n, g.signature.b.dtype) +
          real(g.scale_loads()) * g.shape.threads()) /
         4;
}

}  // namespace

std::int64_t part_bytes(const GemmKernel& kernel, std::int64_t m) {
  const Tile& t = kernel.tile;
  return bytes_of(kernel.signature.sum_type(), std::clamp<std::int64_t>(m, 1, t.m) * t.n);
}

TiledModel::TiledModel(const GemmKernel& kernel) : kernel_(kernel) {
  const Signature& s = kernel.signature;
  const Tile& t = kernel.tile;
  const Costs& c = costs_of(kernel);
  const Geometry g(kernel.target, s, t);
  a_size_ = bits_of(s.a.dtype) / 8.0, b_size_ = bits_of(s.b.dtype) / 8.0;
  d_size_ = bits_of(s.d.dtype) / 8.0, sum_size_ = g.shape.sum_bytes;
  residents_ = g.residents(static_cast<int>(c.lds_kilobytes * 1024));
  tiles_in_flight_ = g.tiles_in_flight();

  const double multiply =
      c.matrix_time * matrix_cycles(g) + vector_cycles(g, c) + kGatherArithmetic * gather_cycles(g);
  const double lds_rate = lds_bytes_per_cycle(g.hardware.isa);
  // LDS takes a write at half the rate of a read.
  const double writes = 2.0 * g.lds_write_bytes() / lds_rate;
  const double lds = g.lds_read_bytes() / lds_rate + writes;
  bound_ = std::max({multiply, lds, gather_cycles(g)});
  if (g.shape.line_bytes() < 128) bound_ *= 1 + c.half_lines;
  alone_ =
      t.stages == kPlain
          ? std::max(multiply + c.plain_exposed_lds * lds, bound_) + 4 * c.barrier
          : bound_ + c.exposed_lds_write * writes + c.exposed_lds * lds + g.barriers() * c.barrier;
  if (t.waves_m * t.waves_n <= g.hardware.simds()) alone_ += c.lone_wave * bound_;
  const double moving =
      c.l2_byte_flop * t.k * (t.m * a_size_ + t.n * b_size_) + c.lds_byte_flop * g.lds_read_bytes();
  work_ = multiply + matrix_cycles(g) * moving / (a_size_ * t.m * t.n * t.k);
  epilogue_ = g.shape.fragments_m() * c.pass + real(t.m) * t.n * c.stored_element;
}

Estimate TiledModel::estimate(const Sizes& sizes, std::int64_t members, int compute_units) const {
  const Signature& s = kernel_.signature;
  const Tile& t = kernel_.tile;
  const Hardware& hardware = kernel_.target.hardware;
  const CardCosts card(kernel_, compute_units);
  const Costs& c = card.fitted;

  // At the power limit the clock falls with the work done, so a slacker loop gets some back.
  const double throttled = work_ * (card.hertz / card.dense_hertz - 1);
  const double cycle = (t.generic ? kGenericLoss : 1) / card.hertz;
  const double epilogue = epilogue_ * cycle;

  // A group's last tile is half empty on average, and a group without rows reads no B.
  const std::int64_t groups = std::max<std::int64_t>(std::min(s.groups.count, sizes.m), 1);
  const std::int64_t b_columns = sizes.n * s.b_columns_per_output();
  const std::int64_t row_tiles = std::max(ceil_div(sizes.m, t.m) + groups / 2, groups);
  const std::int64_t column_tiles = ceil_div(b_columns, t.n);
  const double all_tiles = std::max(real(row_tiles) * real(column_tiles) * real(members), 1.0);
  const std::int64_t steps = std::max<std::int64_t>(ceil_div(sizes.k, t.k), 1);
  const double outputs = real(members) * real(sizes.m) * real(sizes.n);
  const double operand_bytes =
      std::max(real(members) * real(sizes.k) *
                   (real(sizes.m) * a_size_ / s.loader(false).reuse +
                    real(b_columns) * real(groups) * b_size_ / s.loader(true).reuse),
               1.0);

  // Lines past the edges repeat others, which the unit's own cache then has.
  const double rows = std::min<double>(t.m, std::ceil(real(sizes.m) / real(groups)));
  const double step_bytes =
      (rows * a_size_ + std::min<double>(t.n, real(b_columns)) * b_size_) * t.k;
  const double misses = std::min(operand_bytes / (step_bytes * all_tiles * real(steps) + 1), 1.0);
  const double latency = card.l2_latency + misses * (card.memory_latency - card.l2_latency);
  const double loading = std::max(step_bytes / (card.l2_bytes * card.hertz),
                                  latency * step_bytes / (c.kilobytes_in_flight * 1024));
  const double bound = std::max((bound_ + throttled) * cycle, loading);
  const double stalls = std::max((alone_ + throttled) * cycle - bound, 0.0);
  const double round_trip = t.stages == kPlain ? latency + loading : latency / tiles_in_flight_;
  const double moved_bytes = operand_bytes + outputs * d_size_;
  const double part = std::clamp<double>(real(sizes.m), 1, t.m) * t.n * sum_size_;

  // The bound keeps the counts in range, and is far more than any memory holds results for.
  constexpr double kMostSteps = 0x1p60;
  Workload work = {static_cast<std::int64_t>(std::min(all_tiles, kMostSteps / real(steps))), steps,
                   compute_units};
  // How many tiles the groups have is known only on the device, so they are split all or none.
  const std::int64_t slots = row_slots(s, t, sizes.m);
  if (t.splits && (s.groups.count == 0 || work.tiles < compute_units)) {
    work.chiplets = compute_units % hardware.chiplets == 0 ? hardware.chiplets : 1;
    work.one_resident = residents_ == 1 && s.groups.count == 0;
    work.ends = (latency + epilogue) / (bound + stalls);
    work.most_parts = static_cast<std::int64_t>(
        std::min(real(kMostSplitRounds) * compute_units, real(kMostPartialBytes) / part));
    if (sizes.m <= kFewRows && work.tiles < compute_units && !s.implicit) {
      const double affordable = std::min(kMostPartialTraffic * operand_bytes / (2 * part), 0x1p30);
      work.most_parts = std::min(work.most_parts, static_cast<std::int64_t>(affordable));
    }
    if (slots > row_tiles) work.most_parts = work.most_parts * row_tiles / slots;
  }

  const double slot_outputs = all_tiles * t.m * t.n / s.b_columns_per_output();
  // No tile has fewer than 16 rows, so those are not held against any.
  const double covered = std::min(
      real(std::max(sizes.m, 16 * groups)) * real(sizes.n) * real(members) / slot_outputs, 1.0);
  Estimate best;
  best.seconds = HUGE_VAL;
  for (const Rounds& way : WaysToDeal(work)) {
    // What a workgroup cannot overlap itself, its neighbours on the unit do.
    const std::int64_t whole_rounds = ceil_div(work.tiles - way.split_tiles, compute_units);
    const bool is_spread = hardware.isa == Isa::hopper && whole_rounds > 0;  // by lds_to_spread()
    const double apart =
        1 / std::min<double>(real(is_spread ? whole_rounds : way.workgroups), residents_);
    const double lasting = t.stages == kPlain ? c.plain_stalls : c.pipelined_stalls;
    const double unfilled = lasting + (1 - lasting) * apart;
    const double step = std::max(bound + stalls * unfilled, round_trip * apart) +
                        c.exposed_latency * round_trip * apart;
    const double computing =
        real(way.steps) * step + real(way.workgroups) * (latency + epilogue) * apart;
    const double fill = std::min(all_tiles * real(steps) / (real(way.steps) * compute_units), 1.0);
    const double memory = moved_bytes / card.bandwidth_at(fill);
    const double busy =
        std::max(computing, memory) + c.unshared_memory * std::min(computing, memory);
    double seconds = card.launch + busy * (1 + c.empty_slots * (1 - fill * covered));
    const double partial_bytes = 2 * part * real(way.split_tiles * way.splits);
    if (way.splits > 1) {
      seconds += card.second_kernel +
                 real(ceil_div(way.splits, kSlicesInFlight)) * card.l2_latency +
                 c.partial_bytes * partial_bytes / card.bytes_per_second;
    }
    if (seconds >= best.seconds) continue;
    const bool all = s.groups.count > 0 && way.splits > 1;
    best = {{seconds, compute_units, all ? slots * column_tiles * members : way.split_tiles,
             way.splits, way.steps_per_split * t.k},
            fill,
            fill * outputs / slot_outputs,
            partial_bytes / operand_bytes};
  }
  return best;
}

}  // namespace ck_jit::codegen

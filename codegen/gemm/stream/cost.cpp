#include "codegen/gemm/stream/cost.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen::stream {
namespace {

constexpr double kLanesLoaded = 4;  // in a cycle, each with 16 bytes
// Of one wave, around its loop: finding its operands, and adding the sums.
constexpr double kOuterInstructions = 200;

// VALU instructions for each element.
double conversion(DType from, DType to) { return from == to ? 0 : is_fp8(from) ? 12 : 2; }

// Cycles of a SIMD for one wave's turn.
double turn_cycles(const Geometry& g, double valu_cycles) {
  const Signature& s = g.signature;
  const Instruction& x = g.instruction;
  const double lane_depth = real(g.tile.k) / g.lane_groups;
  const double products = g.fragments(false) * g.fragments(true) * lane_depth * bits_of(x.a) / 8 /
                          x.slice_bytes / (x.lanes == Lanes::paired_rows ? 2 : 1);
  const double converting = lane_depth * (g.fragments(false) * conversion(s.a.dtype, x.a) +
                                          g.fragments(true) * conversion(s.b.dtype, x.b));
  const double scaling = s.scales_along_k() ? real(g.tile.k) / g.stretch_depth() : 0;
  // An FMA takes its operands unpacked.
  const double unpacking =
      g.by_quads() && x.cycles > 1 ? lane_depth * (g.fragments(false) + g.fragments(true)) : 0;
  return products * x.cycles * (g.by_quads() ? valu_cycles : 1) + unpacking * valu_cycles +
         (converting + scaling * (g.lane_sums() + g.factors())) * valu_cycles;
}

}  // namespace

Estimate estimate(const Geometry& g, const CardCosts& card, const Sizes& sizes,
                  std::int64_t members, int compute_units) {
  const Signature& s = g.signature;
  const Tile& t = g.tile;
  const Costs& c = card.fitted;
  const double a_size = bits_of(s.a.dtype) / 8.0, b_size = bits_of(s.b.dtype) / 8.0;
  // A group's last tile is half empty on average, and a group without rows reads no B.
  const std::int64_t groups =
      std::clamp<std::int64_t>(s.groups.count, 1, std::max<std::int64_t>(sizes.m, 1));
  const std::int64_t row_tiles =
      sizes.m == groups ? groups : std::max(ceil_div(sizes.m, t.m) + groups / 2, groups);
  const std::int64_t b_columns = sizes.n * s.b_columns_per_output();
  const double blocks = std::max(real(row_tiles * ceil_div(b_columns, t.n)) * real(members), 1.0);
  const double rounds = std::ceil(blocks / compute_units);
  const double together = std::min<double>(rounds, g.residents());
  const std::int64_t turns = std::max<std::int64_t>(ceil_div(sizes.k, t.k), 1);
  const double laps = real(ceil_div(turns, g.waves()));

  // Lines past an edge repeat the last, and so cost only the vector cache's time.
  const double turn_bytes = t.k * (std::min<double>(t.m, real(ceil_div(sizes.m, groups))) * a_size +
                                   std::min<double>(t.n, real(b_columns)) * b_size);
  const double operand_bytes =
      real(members) * real(sizes.k) * (real(sizes.m) * a_size + real(b_columns * groups) * b_size);
  const double unit_bytes = rounds * real(turns) * turn_bytes;
  const double lane_loads = g.hardware.wave_size * real(t.k) *
                            ((g.fragments(false) * std::ceil(g.run * a_size / 16) +
                              g.fragments(true) * std::ceil(g.run * b_size / 16)) /
                                 g.pass_depth() +
                             g.factors() / 4.0 / g.stretch_depth());

  const double valu_cycles = g.hardware.wave_size == 64 ? 4 : 1;
  const double simd_turns = real(ceil_div(turns, std::min(g.waves(), g.hardware.simds())));
  const double outer = (kOuterInstructions + 2 * g.lane_sums()) * valu_cycles *
                       real(ceil_div(g.waves(), g.hardware.simds()));
  const double cycles =
      std::max({rounds * (simd_turns * turn_cycles(g, valu_cycles) + outer),
                rounds * real(turns) * lane_loads / kLanesLoaded, unit_bytes / card.l2_bytes});
  // Loads return in order, so those that hit L2 wait as long as those that miss.
  const double trips =
      std::max(unit_bytes / (c.stream_kilobytes_in_flight * 1024), laps * rounds / together);
  const double unit = std::max(cycles / card.hertz, trips * card.memory_latency);

  const double output_bytes = real(members) * real(sizes.m * sizes.n) * real(bytes_of(s.d.dtype));
  // What the tiles read again takes L2's time from what streams through it.
  const double read_again = std::max(blocks * real(turns) * turn_bytes - operand_bytes, 0.0);
  const double fill = blocks / (rounds * compute_units);
  const double memory = (operand_bytes + output_bytes) / card.bandwidth_at(fill) +
                        read_again / (compute_units * card.l2_bytes * card.hertz);
  // The two never overlap wholly.
  const double overlapped =
      std::max(unit, memory) + c.stream_unshared_memory * std::min(unit, memory);
  return {card.launch + overlapped + rounds / together * card.l2_latency, fill};
}

}  // namespace ck_jit::codegen::stream

#include "codegen/conv/direct_cost.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "codegen/common/dtype.hpp"
#include "codegen/common/sizes.hpp"

namespace ck_jit::codegen::conv {
namespace {

/// Fitted together, to rank the tiles of some fifty layers as an H100 does.
struct Costs {
  // A thread's instructions, of which a compute unit issues 128 in a cycle.
  double load = 5.6, converted = 2, weight = 0.9, turn = 11, result = 1.1, store = 17, tile = 30;
  double staged_weight = 60, reduced_sum = 22;
  // Its cycles for each cache line that 32 lanes read, and each sector that they write.
  double read_line = 0.67, written_sector = 1.3, weight_read = 0.65, short_row = 0.75;
  // In seconds.
  double launch = 2.1e-6, latency = 0.19e-6, added_slice = 0.029e-6;
  double bandwidth_share = 0.91, overlap = 2.25;  // waits that each resident workgroup hides
};

constexpr Costs kCosts;

double real(int64_t x) { return static_cast<double>(x); }

/// That 32 lanes touch, whose tiles lie `step` pixels apart.
double cache_lines(const Layer& layer, const DirectTile& t, int own_channels, int64_t channels,
                   int step) {
  constexpr double kLine = 128;
  const double bytes = real(bytes_of(layer.dtype));
  const double pixel = layer.channels_last ? real(layer.groups * channels) * bytes : bytes;
  const double across = std::min(t.lanes * own_channels * bytes, pixel);
  // The rest of such a line has left the cache by the turn that needs it.
  const double fetches = across < 32 && pixel >= kLine && t.turns(layer) > 1 ? 2 : 1;
  return fetches *
         std::max(32 * std::min(step * pixel, std::max(across, kLine)) / t.lanes / kLine, 1.0);
}

/// A compute unit's, for one thread's tile in all its turns.
double cycles_of_tile(const Layer& layer, const DirectTile& t, int64_t width, const Costs& c) {
  const Span& row = t.spans[2];
  const bool sums_pixels = layer.sums_pixels();
  const double turns = sums_pixels ? 1 : real(t.turns(layer));
  const double read = real(t.places) * t.all_inputs(), loads = read / run_of(layer, t.all_inputs());
  const double results = real(t.spans[1].outputs) * row.outputs * t.all_outputs();
  // A row's runs are stored whole only where they are aligned.
  const int row_run = std::min(row.outputs & -row.outputs, 8);
  const double aligned = real(std::gcd(width, row_run)) / row_run;
  const double stores = layer.channels_last || sums_pixels
                            ? results / run_of(layer, t.all_outputs())
                            : results * (aligned / row_run + (aligned < 1 ? 1 - aligned / 2 : 0));
  const double weights =
      sums_pixels ? 0 : t.unrolled_taps() * t.inputs * std::ceil(t.all_outputs() / 4.0);

  const double of_turn =
      t.products + c.load * loads + c.converted * read + c.weight * weights + c.turn;
  const double issue =
      turns * of_turn + c.result * results + (sums_pixels ? c.load : c.store) * stores + c.tile;
  const int step = row.axis.backward ? std::max(row.outputs / row.axis.stride, 1)
                                     : row.outputs * row.axis.stride;
  const double source_lines = loads * cache_lines(layer, t, t.all_inputs(), layer.inputs(), step);
  // Each row of tiles among the lanes starts on lines and sectors of its own.
  const double rows = layer.channels_last ? 0 : std::max(32.0 * row.outputs / real(width) - 1, 0.0);
  const double apart =
      real(bytes_of(layer.dtype, layer.channels_last ? t.all_outputs() : row.outputs));
  const double of_result =
      sums_pixels
          ? c.read_line * (cache_lines(layer, t, t.all_outputs(), layer.outputs(), row.outputs) +
                           c.short_row * rows)
          : c.written_sector * std::min(apart + c.short_row * rows, 32.0);
  const double cache = turns * (c.read_line * (source_lines + loads * c.short_row * rows) +
                                c.weight_read * weights) +
                       stores * of_result;
  return std::hypot(issue / 128, cache / 32);
}

}  // namespace

Schedule estimate(const Layer& layer, const DirectTile& t, const Hardware& hardware,
                  const Extent& extent, int compute_units) {
  const Costs& c = kCosts;
  const bool sums_pixels = layer.sums_pixels();
  const Numbering numbering(layer, extent, t.numbering_rule());
  const int64_t all_steps = std::max<int64_t>(ceil_div(numbering.total(), t.block_tiles()), 1);
  const int64_t parts = t.parts(layer);
  const int64_t most_slices = std::max<int64_t>(int64_t{kSlicedBlocks} * compute_units / parts, 1);
  const int64_t steps = sums_pixels && t.is_generic ? all_steps : ceil_div(all_steps, most_slices);
  Schedule schedule = {0, compute_units};
  schedule.splits = ceil_div(all_steps, steps), schedule.k_per_split = steps * t.block_tiles();

  const double weights = real(t.unrolled_taps()) * t.inputs * t.all_outputs();
  const double ends = sums_pixels ? c.reduced_sum * weights * t.threads
                                  : c.staged_weight * weights * real(t.turns(layer)) * t.lanes;
  const double block =
      real(steps) * t.threads * cycles_of_tile(layer, t, layer.pixel_size(extent)[kInnermost], c) +
      ends / 128;
  const double rounds = real(ceil_div(parts * schedule.splits, compute_units));
  const double residents = std::clamp(std::floor(c.overlap * 65536 / (t.registers * t.threads)),
                                      1.0, 2048.0 / t.threads);
  const double waits = real(steps * (sums_pixels ? 1 : t.turns(layer))) + 1;
  const double computing = rounds * block / (hardware.gigahertz * 1e9) +
                           std::max(rounds / residents, 1.0) * waits * c.latency;
  const double moved =
      real(extent.images * layer.groups * bytes_of(layer.dtype)) *
      real(volume(extent.x) * layer.x_channels + volume(extent.y) * layer.y_channels);
  schedule.seconds =
      c.launch +
      std::hypot(computing, moved / (hardware.gigabytes_per_second * 1e9 * c.bandwidth_share));
  if (sums_pixels && schedule.splits > 1)
    schedule.seconds += c.launch + c.added_slice * real(schedule.splits);
  return schedule;
}

}  // namespace ck_jit::codegen::conv

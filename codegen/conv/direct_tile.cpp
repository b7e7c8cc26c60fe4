#include "codegen/conv/direct_tile.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/common/source.hpp"

namespace ck_jit::codegen::conv {
namespace {

constexpr int kMostRegisters = 168, kMostUnrolled = 1400, kMostUnrolledTaps = 64;

double real(int64_t x) { return static_cast<double>(x); }

int sum_words(const Layer& layer) {
  const bool may_wrap = layer.dtype == DType::i8 && layer.inputs() * layer.taps() >= 1 << 17;
  return layer.dtype == DType::f64 || may_wrap ? 2 : 1;
}

int largest_divisor(int64_t count, int most) {
  while (count % most != 0) --most;
  return most;
}

int run_of(const Layer& layer, int channels) {
  return layer.channels_last ? std::min(channels & -channels, 128 / bits_of(layer.dtype)) : 1;
}

/// The pairs of an output and a tap that meet, and the slots that they use.
struct Meetings {
  explicit Meetings(const Span& span) {
    std::vector<bool> used(span.slots());
    for (int n = 0; n < span.outputs * span.taps(); ++n) {
      if (!span.meets(n / span.taps(), n % span.taps())) continue;
      ++pairs;
      used.at(span.slot_of(n / span.taps(), n % span.taps())) = true;
    }
    slots = static_cast<int>(std::count(used.begin(), used.end(), true));
  }
  int pairs = 0, slots = 0;
};

int registers(const Layer& layer, const DirectTile& t, const Meetings& down,
              const Meetings& across) {
  const int pixels = t.spans[1].outputs * t.spans[2].outputs;
  const int weights = t.unrolled_taps() * t.inputs * t.all_outputs();
  const bool keeps_weights = layer.sums_pixels() || (t.spans[1].unrolled && t.spans[1].outputs > 1);
  const int row = across.slots * t.all_inputs();
  const int loads =
      row / run_of(layer, t.all_inputs()) *
      static_cast<int>(ceil_div(bytes_of(layer.dtype, run_of(layer, t.all_inputs())), 4));
  return sum_words(layer) * (pixels * t.all_outputs() + (keeps_weights ? weights : 8) + row) +
         loads * std::min(down.slots, 2) + 24 +
         4 * static_cast<int>(layer.epilogue.operands.size());
}

std::vector<DirectTile> ways_with_channels(const Layer& layer) {
  std::vector<DirectTile> tiles;
  const int64_t outputs = layer.outputs(), inputs = layer.inputs();
  for (const int wanted : {16, 8, 4, 2, 1}) {
    DirectTile t;
    t.outputs = largest_divisor(outputs, wanted);
    if (layer.channels_last) {
      t.inputs = largest_divisor(inputs, std::clamp(32 / t.outputs, 1, 8));
      if (t.outputs == outputs && t.inputs == inputs)
        t.groups =
            largest_divisor(layer.groups, std::max(wanted / std::max(t.outputs, t.inputs), 1));
    }
    if (!tiles.empty() && t.all_outputs() == tiles.back().all_outputs()) continue;
    if (t.groups > 8) continue;
    const int64_t all_lanes = layer.groups * outputs / t.all_outputs();
    const int most = !layer.channels_last ? 1 : layer.sums_pixels() ? 16 : 32;
    for (t.lanes = 1; t.lanes <= most && t.lanes < 2 * all_lanes; t.lanes *= 2) {
      if (t.lanes >= std::min<int64_t>({most, all_lanes, 4})) tiles.push_back(t);
    }
  }
  return tiles;
}

std::vector<Span> ways_along(const Axis& axis, bool exists) {
  if (!exists) return {{axis, 1, true}};
  std::vector<Span> spans;
  for (const int outputs : {1, 2, 4, 8}) {
    if (axis.taps <= kMostUnrolledTaps && outputs * axis.phases() <= 16)
      spans.push_back({axis, outputs * axis.phases(), true});
    if (axis.taps > 1 && (outputs == 1 || (axis.taps > kMostUnrolledTaps && axis.phases() == 1)))
      spans.push_back({axis, outputs, false});
  }
  if (spans.empty()) spans.push_back({axis, 1, false});
  return spans;
}

}  // namespace

int64_t DirectTile::channel_blocks(const Layer& layer) const {
  return ceil_div(layer.groups * layer.outputs() / all_outputs(), lanes);
}

int64_t DirectTile::turns(const Layer& layer) const {
  return layer.inputs() / inputs * (layer.taps() / unrolled_taps());
}

int64_t DirectTile::lds_bytes(const Layer& layer, const Hardware& hardware) const {
  const int64_t sets = layer.sums_pixels() ? threads / exchanging_lanes(hardware) : turns(layer);
  return sets * unrolled_taps() * inputs * all_outputs() * lanes * 4 * sum_words(layer);
}

Numbering::Rule DirectTile::numbering_rule() const {
  return {{1, spans[1].outputs, spans[2].outputs}, 1, 1, block_tiles()};
}

std::string DirectTile::name() const {
  const auto of = [](const Span& x) {
    return fmt::format("{}{}", x.outputs, x.unrolled ? "u" : "");
  };
  return fmt::format("direct_{}x{}_g{}i{}o{}_l{}{}", of(spans[1]), of(spans[2]), groups, inputs,
                     outputs, lanes, is_generic ? "_generic" : "");
}

std::vector<DirectTile> direct_tiles(const Layer& layer, const Hardware& hardware) {
  std::vector<DirectTile> tiles;
  for (const Span& rows : ways_along(layer.axes[1], layer.dims > 1)) {
    for (const Span& columns : ways_along(layer.axes[2], true)) {
      const Meetings down(rows), across(columns);
      if (!columns.unrolled && columns.axis.taps <= 8 && columns.axis.phases() <= 16) continue;
      for (DirectTile t : ways_with_channels(layer)) {
        t.spans = {Span{layer.axes[0], 1, false}, rows, columns};
        t.threads = 4 * (layer.sums_pixels() ? exchanging_lanes(hardware) : 64);
        t.products = down.pairs * across.pairs * t.inputs * t.all_outputs();
        t.places = down.slots * across.slots;
        t.registers = registers(layer, t, down, across);
        if (t.products <= kMostUnrolled && t.registers <= kMostRegisters &&
            t.lds_bytes(layer, hardware) <= kMostDirectLds) {
          tiles.push_back(t);
        }
      }
    }
  }
  return tiles;
}

DirectTile generic_direct_tile(const Layer& layer, const Hardware& hardware) {
  DirectTile t;
  t.is_generic = true;
  for (int a = 0; a < kAxes; ++a) t.spans.at(a) = {layer.axes.at(a), 1, false};
  t.lanes = layer.channels_last ? 16 : 1;
  while (t.lanes > 1 && (t.lanes >= 2 * layer.groups * layer.outputs() ||
                         t.lds_bytes(layer, hardware) > kMostDirectLds))
    t.lanes /= 2;
  return t;
}

// A unit issues 128 lanes' instructions in a cycle, and its cache serves one line.
Schedule estimate(const Layer& layer, const DirectTile& t, const Hardware& hardware,
                  const Extent& extent, int compute_units) {
  constexpr double kLaunch = 2.5e-6, kLatency = 0.7e-6, kSetUp = 90, kOfLoad = 3, kOfStore = 8;
  const Numbering numbering(layer, extent, t.numbering_rule());
  const double bytes = real(bytes_of(layer.dtype)), turns = real(t.turns(layer));
  const int pixels = t.spans[1].outputs * t.spans[2].outputs;

  // The cache lines that 32 lanes touch, each of which reads `run` bytes of a pixel of `pitch`.
  const auto lines = [&](double own, double run, double pitch, int step) {
    const double across = layer.channels_last ? std::min(t.lanes * own, pitch) : 0;
    const double apart = step * (layer.channels_last ? pitch : bytes);
    return std::max(
               32.0 / t.lanes * std::min(std::max(across, apart), std::max(across, 128.0)) / 128,
               1.0) *
           (layer.channels_last ? 1 : 1.3) * (run > 0 ? 1 : 0);
  };
  const int in_run = run_of(layer, t.all_inputs());
  const int out_run = layer.channels_last   ? run_of(layer, t.all_outputs())
                      : layer.sums_pixels() ? 1
                                            : std::min(t.spans[2].outputs & -t.spans[2].outputs, 8);
  const double loads = real(t.places) * t.all_inputs() / in_run;
  const double results = real(pixels) * t.all_outputs(), stores = results / out_run;
  const Span& row = t.spans[2];
  const int source_step = row.axis.backward ? std::max(row.outputs / row.axis.stride, 1)
                                            : row.outputs * row.axis.stride;
  const double source_lines =
      loads *
      lines(t.all_inputs() * bytes, 1, real(layer.groups * layer.inputs()) * bytes, source_step);
  const double result_lines =
      stores *
      lines(t.all_outputs() * bytes, 1, real(layer.groups * layer.outputs()) * bytes, row.outputs);
  const double weights =
      layer.sums_pixels() ? 0
                          : real(t.unrolled_taps()) * t.inputs * std::ceil(t.all_outputs() / 4.0);

  // Of one thread's tile.
  const double of_turn =
      t.products + loads * kOfLoad + real(t.places) * t.all_inputs() + weights + 20;
  const double of_results = results + stores * (layer.sums_pixels() ? kOfLoad : kOfStore) + kSetUp;
  const double repeats = layer.sums_pixels() ? turns : 1;
  const double staging =
      layer.sums_pixels() ? 0 : 25 * real(t.lds_bytes(layer, hardware)) / 4 / t.threads;
  const double issue = (turns * of_turn + repeats * of_results + staging) / 128;
  const double cache = (turns * (source_lines + weights) + repeats * result_lines) / 32;

  const int64_t tile_blocks = std::max<int64_t>(ceil_div(numbering.total(), t.block_tiles()), 1);
  Schedule schedule = {0, compute_units};
  double blocks = real(tile_blocks * t.channel_blocks(layer)), ends = kLaunch;
  double each = t.threads * std::hypot(issue, cache), waits = turns + 1;
  if (layer.sums_pixels()) {
    const int64_t parts = t.channel_blocks(layer) * t.turns(layer);
    const int64_t steps =
        ceil_div(tile_blocks, std::max<int64_t>(int64_t{kSlicedBlocks} * compute_units / parts, 1));
    schedule.splits = t.is_generic ? 1 : ceil_div(tile_blocks, steps);
    schedule.k_per_split = ceil_div(tile_blocks, schedule.splits) * t.block_tiles();
    blocks = real(parts * schedule.splits), waits = real(steps) + 1;
    each = each / turns * real(steps) +
           t.threads * 12.0 * t.unrolled_taps() * t.inputs * t.all_outputs() / 128;
    ends += kLaunch + real(schedule.splits) / 32 * kLatency;
  }
  const double residents = std::clamp(65536.0 / (t.registers * t.threads), 1.0, 2048.0 / t.threads);
  const double rounds = std::ceil(blocks / compute_units);
  const double computing = rounds * each / (hardware.gigahertz * 1e9) +
                           std::max(rounds / std::floor(residents), 1.0) * waits * kLatency / 2;
  const double moved =
      real(extent.images * layer.groups) * bytes *
      real(volume(extent.x) * layer.x_channels + volume(extent.y) * layer.y_channels);
  schedule.seconds = ends + std::hypot(computing, moved / (hardware.gigabytes_per_second * 0.85e9));
  return schedule;
}

}  // namespace ck_jit::codegen::conv

#include "codegen/conv/direct_tile.hpp"

#include <algorithm>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/common/source.hpp"

namespace ck_jit::codegen::conv {
namespace {

constexpr int kMostRegisters = 168, kMostUnrolled = 1600, kMostUnrolledTaps = 64;

int sum_words(const Layer& layer) {
  const bool may_wrap = layer.dtype == DType::i8 && layer.inputs() * layer.taps() >= 1 << 17;
  return layer.dtype == DType::f64 || may_wrap ? 2 : 1;
}

int largest_divisor(int64_t count, int most) {
  while (count % most != 0) --most;
  return most;
}

/// The pairs of an output and a tap that meet, and the slots that they use.
struct Meetings {
  explicit Meetings(const Span& span) {
    std::vector<bool> used(span.slot_count());
    for (int n = 0; n < span.outputs * span.taps(); ++n) {
      if (!span.slots().meet(n / span.taps(), n % span.taps())) continue;
      ++pairs;
      used.at(span.slots().of(n / span.taps(), n % span.taps())) = true;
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
    if (layer.channels_last || inputs <= 4)
      t.inputs = largest_divisor(inputs, std::clamp(32 / t.outputs, 1, 8));
    if (t.outputs == outputs && t.inputs == inputs)
      t.groups = largest_divisor(layer.groups, std::max(wanted / std::max(t.outputs, t.inputs), 1));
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

int run_of(const Layer& layer, int channels) {
  return layer.channels_last ? std::min(channels & -channels, 128 / bits_of(layer.dtype)) : 1;
}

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
        t.threads = layer.sums_pixels() ? 4 * exchanging_lanes(hardware) : 128;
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

}  // namespace ck_jit::codegen::conv

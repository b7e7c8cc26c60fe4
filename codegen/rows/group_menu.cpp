#include "codegen/rows/group_menu.hpp"

#include <algorithm>

#include "codegen/rows/menu.hpp"

namespace ck_jit::codegen::rows {
namespace {

using std::int64_t;

// The fields of templates/rows/channels.hpp.
struct Shape {
  int64_t bundle = 1, across = 1, lanes = 1;
  int width = 1, packets = 1;
};

int64_t group_size(const Signature& s) { return s.channels / s.groups; }

// The fewest groups whose channels `suit` and divide the sample's, or else the most that might.
template <class Suits>
int64_t bundle_of(const Signature& s, int64_t multiple, int64_t most, Suits suits) {
  int64_t bundle = 0;
  for (int64_t each = group_size(s); each <= std::min(most, s.channels); each += group_size(s)) {
    if (s.channels % each != 0 || each % multiple != 0) continue;
    bundle = each;
    if (suits(each)) break;
  }
  return bundle;
}

// A bundle is wide enough for its run of memory at each position to be a few cache lines.
Shape channels_last(const Signature& s, int width, int packets, int threads) {
  const auto is_wide = [&](int64_t channels) {
    return bytes_of(s.x, channels) >= 128 && bytes_of(s.x, channels) % 32 == 0;
  };
  int64_t bundle = bundle_of(s, width, int64_t{threads} * width, is_wide);
  if (bundle == 0) bundle = group_size(s);
  while (bundle % width != 0) width /= 2;
  const int64_t across = ceil_div(bundle / width, ceil_div(bundle / width, threads));
  return {bundle, across, threads / across, width, packets};
}

// A channel has as many threads as its positions keep busy, and small images share a workgroup.
Shape channels_first(const Signature& s, int width, int packets, int threads, int64_t longest) {
  const int64_t positions = ceil_div(longest, width);
  const int64_t useful = std::max(ceil_div(positions, packets), std::min<int64_t>(positions, 2));
  const int64_t most = threads * 3 / 2;
  int64_t lanes = std::min<int64_t>(next_power_of_two(useful), threads);
  while (lanes > 4 && lanes * group_size(s) > most) lanes /= 2;
  int64_t bundle = bundle_of(s, 1, most / lanes,
                             [&](int64_t channels) { return channels * lanes > threads / 2; });
  if (bundle == 0) bundle = group_size(s);
  const int64_t across = ceil_div(bundle, ceil_div(bundle * lanes, most));
  return {bundle, across, lanes, width,
          static_cast<int>(std::min<int64_t>(packets, ceil_div(positions, lanes)))};
}

Blueprint blueprint_of(const Signature& s, const Target& target, const Shape& shape) {
  const int64_t own = s.channels_last ? shape.width : 1, per_round = shape.across * own;
  Blueprint b;
  b.width = shape.width, b.packets = shape.packets;
  b.threads = static_cast<int>(round_up(shape.across * shape.lanes, target.hardware.wave_size));
  b.needs_whole_packets = !s.channels_last && shape.width > 1;
  b.units_per_row = s.channels / shape.bundle, b.cells = shape.bundle / group_size(s);
  b.chunk = shape.lanes * shape.packets * shape.width / own;
  b.place_bytes = bytes_of(s.x, shape.bundle) + (s.backward ? bytes_of(s.y, shape.bundle) : 0);
  if (s.channels_last || s.backward) b.slice_bytes *= 2;

  // A thread with a packet of channels has many totals to keep.
  const bool is_lean = own == 1 && s.real() == DType::f32 && s.epilogue.operands.size() <= 2;
  b.blocks_per_cu = std::max((is_lean ? 1024 : 512) / b.threads, 1);
  b.waves_per_simd = target.is_nvidia() ? std::max(b.blocks_per_cu * b.threads / 128, 1) : 1;
  const int64_t total_bytes = bytes_of(s.real(), s.backward ? 2 : 3);
  const int64_t table_bytes = per_round * (shape.lanes | 1) * total_bytes;
  b.lds_bytes = static_cast<int>(table_bytes + b.cells * total_bytes);

  b.parts = Blueprint::Parts::by_slice;
  b.tiles = b.units_per_row * ceil_div(shape.bundle, per_round);
  b.tile_threads = b.threads, b.tile_lds_bytes = b.lds_bytes;

  b.header = "rows/group_norm.hpp";
  b.kernel = s.backward ? "GroupBackward" : "GroupForward";
  b.variant = fmt::format("{}by{}x{}x{}x{}", shape.bundle, shape.across, shape.lanes, shape.packets,
                          shape.width);
  b.members = fmt::format(
      "  static constexpr u32 kGroupSize = {}, kBundle = {}, kAcross = {}, kLanes = {};\n"
      "  static constexpr u32 kTableBytes = {};\n"
      "  static constexpr bool kChannelsLast = {};\n",
      group_size(s), shape.bundle, shape.across, shape.lanes, table_bytes, s.channels_last);
  return b;
}

}  // namespace

std::vector<Blueprint> group_menu(const Signature& s, const Target& target, int64_t longest,
                                  Packets kind) {
  if (kind == Packets::ragged) return {};
  const int width = packet_width(s, s.channels_last ? s.channels : kDynamic, kind);
  // A chunk has more to pay for where a thread has many channels, or their gradients to sum.
  const int whole = s.channels_last && !s.backward ? 8 : 4;
  const int packets = width == 1               ? (s.backward ? 8 : 16)
                      : s.real() == DType::f64 ? whole / 2
                                               : whole;
  std::vector<Blueprint> list;
  for (const auto& [each_packets, each_threads] :
       {std::pair(packets, 256), {packets, 128}, {packets / 2, 256}}) {
    add_if_new(list,
               blueprint_of(s, target,
                            s.channels_last
                                ? channels_last(s, width, each_packets, each_threads)
                                : channels_first(s, width, each_packets, each_threads, longest)));
  }
  return list;
}

}  // namespace ck_jit::codegen::rows

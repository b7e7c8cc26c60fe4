#include "codegen/rows/group_menu.hpp"

#include <algorithm>

#include "codegen/rows/menu.hpp"
#include "templates/rows/params.hpp"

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

class GroupMenu {
 public:
  GroupMenu(const Signature& s, const Target& target, int64_t longest, Packets kind)
      : s_(s),
        target_(target),
        longest_(longest),
        width_(packet_width(s, s.channels_last ? s.channels : kDynamic, kind)) {}

  // For so many workgroups to share a compute unit's LDS. NVIDIA keeps a kilobyte for each.
  Blueprint blueprint(int threads, int blocks) const {
    const int room = target_.hardware.lds_bytes / blocks - (target_.is_nvidia() ? 1024 : 0);
    Shape shape = s_.channels_last ? channels_last(threads) : channels_first(threads, room);
    const int64_t positions = ceil_div(longest_, s_.channels_last ? 1 : shape.width);
    const int64_t fitting =
        (room - stash_start(shape)) / (threads_of(shape) * stashed_bytes(shape.width));
    // A thread's running sums lose digits if they are long.
    shape.packets = static_cast<int>(
        std::clamp<int64_t>(std::min(fitting, ceil_div(positions, shape.lanes)), 1, 32));
    return blueprint_of(shape);
  }

 private:
  int threads_of(const Shape& shape) const {
    return static_cast<int>(round_up(shape.across * shape.lanes, target_.hardware.wave_size));
  }

  int64_t own_channels(const Shape& shape) const { return s_.channels_last ? shape.width : 1; }
  int64_t total_bytes() const { return bytes_of(s_.real(), s_.backward ? 2 : 3); }

  // Of Channels::merge(). The backward pass also merges each channel's sums, one at a time.
  int64_t table_bytes(const Shape& shape) const {
    const int64_t own = own_channels(shape), run = std::min(group_size(s_), shape.across * own);
    return shape.across * (shape.lanes | 1) *
           std::max(device::rows::most_runs_met(own, run) * total_bytes(),
                    s_.backward ? bytes_of(s_.real(), own) : 0);
  }

  int64_t stash_start(const Shape& shape) const {
    return round_up(table_bytes(shape) + shape.bundle / group_size(s_) * total_bytes(), 64);
  }

  // Of one packet of each input.
  int64_t stashed_bytes(int width) const {
    return round_up(bytes_of(s_.x, width), 4) +
           (s_.backward ? round_up(bytes_of(s_.y, width), 4) : 0);
  }

  // A bundle is wide enough for its run of memory at each position to be a few cache lines, and for
  // a small image to keep a workgroup busy.
  Shape channels_last(int threads) const {
    const auto is_wide = [&](int64_t channels) {
      const int64_t bytes = bytes_of(s_.x, channels);
      return bytes >= 128 && bytes % 32 == 0 && bytes * longest_ >= 16 << 10;
    };
    int width = width_;
    int64_t bundle = bundle_of(s_, width, int64_t{threads} * width, is_wide);
    if (bundle == 0) bundle = group_size(s_);
    while (bundle % width != 0) width /= 2;
    const int64_t across = ceil_div(bundle / width, ceil_div(bundle / width, threads));
    return {bundle, across, threads / across, width};
  }

  // A channel has as many threads as its positions keep busy, and small images share a workgroup.
  Shape channels_first(int threads, int room) const {
    const int64_t packets = std::clamp<int64_t>(room / (threads * stashed_bytes(width_)), 1, 32);
    const int64_t positions = ceil_div(longest_, width_);
    const int64_t useful = std::max(ceil_div(positions, packets), std::min<int64_t>(positions, 2));
    const int64_t most = threads * 3 / 2;
    int64_t lanes = std::min<int64_t>(next_power_of_two(useful), threads);
    while (lanes > 4 && lanes * group_size(s_) > most) lanes /= 2;
    int64_t bundle = bundle_of(s_, 1, most / lanes,
                               [&](int64_t channels) { return channels * lanes > threads / 2; });
    if (bundle == 0) bundle = group_size(s_);
    return {bundle, ceil_div(bundle, ceil_div(bundle * lanes, most)), lanes, width_};
  }

  Blueprint blueprint_of(const Shape& shape) const {
    const int64_t own = own_channels(shape), per_round = shape.across * own;
    Blueprint b;
    b.width = shape.width, b.packets = shape.packets, b.threads = threads_of(shape);
    b.needs_whole_packets = !s_.channels_last && shape.width > 1;
    b.units_per_row = s_.channels / shape.bundle, b.cells = shape.bundle / group_size(s_);
    b.chunk = shape.lanes * shape.packets * shape.width / own;
    b.place_bytes = bytes_of(s_.x, shape.bundle) + (s_.backward ? bytes_of(s_.y, shape.bundle) : 0);

    b.lds_bytes =
        static_cast<int>(stash_start(shape) + stashed_bytes(b.width) * b.packets * b.threads);

    // A thread with a packet of channels has many totals to keep.
    const bool is_lean = own == 1 && s_.real() == DType::f32 && s_.epilogue.operands.size() <= 2;
    b.blocks_per_cu = std::max(
        std::min((is_lean ? 1280 : 768) / b.threads, target_.hardware.lds_bytes / b.lds_bytes), 1);
    b.waves_per_simd = target_.is_nvidia() ? std::max(b.blocks_per_cu * b.threads / 128, 1) : 1;
    b.peers_per_cu = peers_per_cu(target_, b.blocks_per_cu);

    b.parts = Blueprint::Parts::by_slice;
    b.tiles = b.units_per_row * ceil_div(shape.bundle, per_round);
    b.tile_threads = b.threads, b.tile_lds_bytes = b.lds_bytes;

    b.header = "rows/group_norm.hpp";
    b.kernel = s_.backward ? "GroupBackward" : "GroupForward";
    b.variant = fmt::format("{}by{}x{}x{}x{}", shape.bundle, shape.across, shape.lanes,
                            shape.packets, shape.width);
    b.members = fmt::format(
        "  static constexpr u32 kGroupSize = {}, kBundle = {}, kAcross = {}, kLanes = {};\n"
        "  static constexpr u32 kTableBytes = {}, kStashStart = {};\n"
        "  static constexpr bool kChannelsLast = {};\n",
        group_size(s_), shape.bundle, shape.across, shape.lanes, table_bytes(shape),
        stash_start(shape), s_.channels_last);
    return b;
  }

  const Signature& s_;
  const Target& target_;
  int64_t longest_;
  int width_;
};

}  // namespace

std::vector<Blueprint> group_menu(const Signature& s, const Target& target, int64_t longest,
                                  Packets kind) {
  if (kind == Packets::ragged) return {};
  const GroupMenu menu(s, target, longest, kind);
  // Slices wait for each other, so the fewer the better. But where a group has many in any case,
  // smaller workgroups fill each other's waits.
  const int64_t group_bytes = bytes_of(s.x, group_size(s) * longest) * (s.backward ? 2 : 1);
  const int usual = s.channels_last || group_bytes <= target.hardware.lds_bytes ? 2 : 4;
  std::vector<Blueprint> list;
  for (const auto& [threads, blocks] : {std::pair(256, usual), {256, 6 - usual}, {128, 6}}) {
    add_if_new(list, menu.blueprint(threads, blocks));
  }
  return list;
}

}  // namespace ck_jit::codegen::rows

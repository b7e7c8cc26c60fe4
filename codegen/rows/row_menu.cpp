#include "codegen/rows/row_menu.hpp"

#include <algorithm>
#include <optional>

#include "codegen/rows/menu.hpp"

namespace ck_jit::codegen::rows {
namespace {

using std::int64_t;

struct Shape {
  int team = 1, packets = 1;
  bool resident = true;
  bool sums_columns = false, loads_ahead = false;
};

class RowMenu {
 public:
  RowMenu(const Signature& signature, const Target& target, int64_t longest, bool wide)
      : s_(signature),
        target_(target),
        width_(wide ? widest_packet(s_, s_.n) : 1),
        row_packets_(ceil_div(longest, width_)) {}

  std::vector<Blueprint> blueprints() const {
    std::vector<Blueprint> list;
    const auto add = [&](const std::optional<Shape>& shape) {
      if (shape) add_if_new(list, blueprint_of(*shape));
    };
    const int usual = usual_packets();
    if (s_.gradients() > 0) {
      add(summing(packets_within(16, 2 * loaded_words() + summed_words()), true));
      add(summing(packets_within(16, loaded_words() + summed_words()), false));
    }
    for (const int packets : {usual, usual / 2, usual * 2}) add(resident(std::max(packets, 1)));
    add(streaming(usual));
    add(streaming(std::max(usual / 2, 1)));
    return list;
  }

 private:
  int words_of(DType type) const {
    return type == DType::unspecified ? 0 : static_cast<int>(ceil_div(bytes_of(type, width_), 4));
  }

  // The registers of one packet of all that a pass reads from its row.
  int loaded_words() const {
    return words_of(s_.input()) + words_of(s_.residual) + (s_.backward ? words_of(s_.y) : 0);
  }
  int summed_words() const { return s_.gradients() * words_of(s_.real()); }

  int packets_within(int quarters, int words) const { return std::max(4 * quarters / words, 1); }

  // Enough loads in flight to keep memory busy, in few enough registers to keep many waves.
  int usual_packets() const {
    const int words = loaded_words() + static_cast<int>(s_.epilogue.operands.size()) / 2;
    return std::max<int>(16 / words, 1);
  }

  // A workgroup of 1,024 threads leaves each of them too few registers on the others.
  int most_threads() const {
    const Isa isa = target_.hardware.isa;
    return target_.is_nvidia() || (is_cdna(isa) && isa != Isa::cdna1) ? 1024 : 512;
  }

  int group_threads() const { return s_.quantize > 0 ? static_cast<int>(s_.quantize) / width_ : 1; }

  // A team reads at least a few neighbouring packets at once, and holds any group whole.
  Shape sharing(int packets) const {
    const int64_t team =
        std::max({next_power_of_two(ceil_div(row_packets_, packets)),
                  std::min<int64_t>(next_power_of_two(row_packets_), 4), int64_t{group_threads()}});
    return {static_cast<int>(std::min<int64_t>(team, 1 << 20)),
            static_cast<int>(ceil_div(row_packets_, team))};
  }

  std::optional<Shape> resident(int packets) const {
    const Shape shape = sharing(packets);
    if (shape.team > std::max(most_threads(), group_threads())) return {};
    if (shape.packets * loaded_words() > (shape.team > 512 ? 32 : 64)) return {};
    // With one pass there is nothing to hold, and a long row is better spread.
    if (s_.passes() == 1 && shape.team > std::max(256, group_threads())) return {};
    return shape;
  }

  std::optional<Shape> summing(int packets, bool loads_ahead) const {
    Shape shape = sharing(packets);
    shape.sums_columns = true, shape.loads_ahead = loads_ahead;
    if (shape.team > 512) return {};
    return shape;
  }

  Shape streaming(int packets) const {
    return {std::max<int>(256, group_threads()), packets, false};
  }

  Blueprint blueprint_of(const Shape& shape) const {
    Blueprint b;
    b.width = width_, b.packets = shape.packets;
    b.threads = std::max<int>(shape.team, shape.sums_columns ? 512 : 256);
    b.needs_whole_packets = s_.n == kDynamic && width_ > 1;
    b.rows_per_unit = b.threads / shape.team;
    b.chunk = shape.resident ? 0 : int64_t{shape.team} * shape.packets * width_;
    b.place_bytes = std::max(4 * loaded_words() / width_, 1);
    const int threads_per_cu = shape.sums_columns ? 512 : 1024;
    b.blocks_per_cu = std::max(threads_per_cu / b.threads, 1);
    b.waves_per_simd = target_.is_nvidia() ? threads_per_cu / 128 : 1;

    const auto packet_bytes = static_cast<int>(bytes_of(s_.real(), width_));
    b.lds_bytes = std::max(1024, shape.sums_columns ? b.threads * packet_bytes : 0);
    b.parts = shape.sums_columns ? Blueprint::Parts::by_block : Blueprint::Parts::none;
    const int64_t lanes = std::min(shape.team, width_ > 2 ? 16 : 64);
    b.tile_columns = lanes * width_, b.tile_rows = b.tile_threads / lanes;
    b.tile_lds_bytes = b.tile_threads * packet_bytes;

    b.header = s_.backward ? "rows/backward.hpp" : "rows/forward.hpp";
    b.kernel = s_.backward ? "Backward" : "Forward";
    b.variant = fmt::format(
        "{}x{}x{}{}{}{}", shape.team, shape.packets, width_, shape.resident ? "" : "_streaming",
        shape.sums_columns ? "_summing" : "", shape.loads_ahead ? "_ahead" : "");
    b.members = fmt::format(
        "  static constexpr u32 kTeam = {}, kColumnLanes = {}, kColumnThreads = {};\n"
        "  static constexpr bool kResident = {}, kSumsColumns = {}, kLoadsAhead = {};\n",
        shape.team, lanes, b.tile_threads, shape.resident, shape.sums_columns, shape.loads_ahead);
    return b;
  }

  const Signature& s_;
  const Target& target_;
  int width_;
  int64_t row_packets_;
};

}  // namespace

std::vector<Blueprint> row_menu(const Signature& signature, const Target& target,
                                std::int64_t longest, bool wide) {
  return RowMenu(signature, target, longest, wide).blueprints();
}

}  // namespace ck_jit::codegen::rows

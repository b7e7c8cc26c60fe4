#include "codegen/rows/row_menu.hpp"

#include <algorithm>
#include <optional>

#include "codegen/rows/menu.hpp"

namespace ck_jit::codegen::rows {
namespace {

using std::int64_t;

// Counts of registers are for one thread. Those of NVIDIA's compute unit give a thread 64 if it has
// 1,024 of them, 128 if it has 512, and 255 if it has 256.
constexpr int kWordsInFlight = 16;  // enough to keep memory busy, with 1,024 threads

struct Shape {
  int team = 1, packets = 1;
  bool resident = true;
  bool sums_columns = false, loads_ahead = false;
  int threads_per_cu = 1024;
};

class RowMenu {
 public:
  RowMenu(const Signature& signature, const Target& target, int64_t longest, Packets kind)
      : s_(signature),
        target_(target),
        is_ragged_(kind == Packets::ragged),
        width_(packet_width(s_, s_.n, kind)),
        row_packets_(is_ragged_ ? longest / width_ : ceil_div(longest, width_)) {}

  std::vector<Blueprint> blueprints() const {
    // Column sums and groups need each packet at the same columns in every row.
    if (is_ragged_ && (row_packets_ < 8 || s_.gradients() > 0 || s_.quantize > 0)) return {};
    std::vector<Blueprint> list;
    const auto add = [&](const std::optional<Shape>& shape) {
      if (shape) add_if_new(list, blueprint_of(*shape));
    };
    if (s_.gradients() > 0) {
      add(summing(512, 64, true));
      add(summing(256, 160, false));
    }
    const int usual = std::max(kWordsInFlight / (loaded_words() + operands() / 2), 1);
    // A team waits for its slowest wave at each reduction, so fewer threads with more each do
    // better.
    if (!s_.backward && s_.has_function() && !s_.is_softmax()) {
      const int wanted = s_.traits->statistics > 1 ? 2 * usual : usual;
      for (const int packets : {wanted, 2 * wanted, 4 * wanted}) {
        if (sharing(packets).team <= 256) add(resident(packets));
      }
    }
    for (const int packets : {usual, usual / 2, usual * 2, usual * 4}) {
      add(resident(std::max(packets, 1)));
    }
    add(streaming(usual));
    add(streaming(std::max(usual / 2, 1)));
    return list;
  }

 private:
  int operands() const { return static_cast<int>(s_.epilogue.operands.size()); }
  int group_threads() const { return s_.quantize > 0 ? static_cast<int>(s_.quantize) / width_ : 1; }

  int words_of(DType type) const {
    return type == DType::unspecified ? 0 : static_cast<int>(ceil_div(bytes_of(type, width_), 4));
  }

  // The registers of one packet of all that a pass reads from its row.
  int loaded_words() const {
    return words_of(s_.input()) + words_of(s_.residual) + (s_.backward ? words_of(s_.y) : 0);
  }

  // The weight and the bias, counted in rows of x.
  int vectors() const {
    return (words_of(s_.weight) + words_of(s_.bias) + words_of(s_.x) - 1) / words_of(s_.x);
  }

  // As many as have the registers for so many packets, and for all else that the kernel does.
  int threads_per_cu(int packets, bool resident) const {
    const int extras = vectors() + operands() + (s_.passes() - 2) + (s_.quantize > 0 ? 1 : 0) +
                       (resident ? 0 : 1) + (width_ < 4 || is_ragged_ ? 1 : 0) +
                       (width_ < 4 && s_.gradients() > 0 ? 1 : 0);
    const int words = packets * std::max(loaded_words(), words_of(s_.y));
    if (s_.real() != DType::f32) return 512;
    if (extras > 2) return 512;
    if (!resident || s_.backward) return words <= kWordsInFlight ? 1024 : 512;
    // A compute unit needs some 70 KB of rows to keep memory busy through two reductions.
    const int more = s_.traits->statistics > 1 && !s_.is_softmax() ? 4 : 0;
    if (words <= kWordsInFlight + more) return 1024;
    return words <= 24 + (width_ > 4 ? more : 2 * more) ? 768 : 512;
  }

  // A team reads at least a few neighbouring packets at once, and holds any group whole.
  Shape sharing(int packets) const {
    const int64_t team =
        std::max({next_power_of_two(ceil_div(row_packets_, packets)),
                  std::min<int64_t>(next_power_of_two(row_packets_), is_ragged_ ? 8 : 4),
                  int64_t{group_threads()}});
    return {static_cast<int>(std::min<int64_t>(team, 1 << 20)),
            static_cast<int>(ceil_div(row_packets_, team))};
  }

  std::optional<Shape> resident(int packets) const {
    Shape shape = sharing(packets);
    shape.threads_per_cu = threads_per_cu(shape.packets, true);
    if (shape.threads_per_cu % shape.team != 0) shape.threads_per_cu = 512;
    // Other cards have half the registers for a workgroup.
    const Isa isa = target_.hardware.isa;
    const bool is_roomy = target_.is_nvidia() || (is_cdna(isa) && isa != Isa::cdna1);
    // With one pass there is nothing to hold, and a long row is better spread.
    const int most =
        s_.passes() == 1 ? 256 : std::min<int>(shape.threads_per_cu, is_roomy ? 1024 : 512);
    const bool is_bare =
        width_ >= 4 && !is_ragged_ && s_.quantize == 0 && s_.is_softmax() && operands() == 0;
    const int words = shape.packets * std::max(loaded_words(), words_of(s_.y));
    // A forward pass loads the vectors for all its packets at once.
    const int room = is_bare             ? 64
                     : s_.backward       ? 32
                     : vectors() > 2     ? 16
                     : shape.team <= 256 ? 40
                                         : 32;
    if (shape.team > most || words > room) return {};
    return shape;
  }

  // Each thread has `words` for its rows and its sums.
  std::optional<Shape> summing(int threads, int words, bool loads_ahead) const {
    const int each = loaded_words() * (loads_ahead ? 2 : 1) + s_.gradients() * words_of(s_.real());
    Shape shape = sharing(std::max(words / (each + (width_ < 4 ? 2 : 0)), 1));
    shape.sums_columns = true, shape.loads_ahead = loads_ahead, shape.threads_per_cu = threads;
    if (shape.team > threads || shape.packets > 16) return {};
    return shape;
  }

  Shape streaming(int packets) const {
    // A group of single elements may need the largest workgroup, whose threads have few registers.
    const int team = std::max(256, group_threads());
    if (team > 512) packets = std::min(packets, 2);
    return {team, packets, false, false, false, threads_per_cu(packets, false)};
  }

  Blueprint blueprint_of(const Shape& shape) const {
    Blueprint b;
    b.width = width_, b.packets = shape.packets;
    // Each workgroup that sums its columns leaves a part to add, so there are few of them.
    b.threads = std::max(shape.team, shape.sums_columns ? shape.threads_per_cu : 256);
    b.singles = is_ragged_ ? static_cast<int>(ceil_div(2 * (width_ - 1), shape.team)) : 0;
    b.needs_whole_packets = s_.n == kDynamic && width_ > 1 && !is_ragged_;
    b.rows_per_unit = b.threads / shape.team;
    b.chunk = shape.resident ? 0 : int64_t{shape.team} * shape.packets * width_;
    b.place_bytes = bytes_of(s_.input()) * loaded_words() / words_of(s_.input());
    b.waves_per_simd = target_.is_nvidia() ? shape.threads_per_cu / 128 : 1;
    b.blocks_per_cu = shape.sums_columns ? 1 : 1024 / b.threads;
    b.peers_per_cu = peers_per_cu(target_, shape.threads_per_cu / b.threads);

    const auto packet_bytes = static_cast<int>(bytes_of(s_.real(), width_));
    b.lds_bytes = std::max(1024, shape.sums_columns ? b.threads * packet_bytes : 0);
    b.parts = shape.sums_columns ? Blueprint::Parts::by_block : Blueprint::Parts::none;
    const int64_t lanes = std::min(shape.team, width_ > 2 ? 16 : 64);
    b.tile_columns = lanes * width_, b.tile_rows = b.tile_threads / lanes;
    b.tile_lds_bytes = b.tile_threads * packet_bytes;

    b.header = s_.backward ? "rows/backward.hpp" : "rows/forward.hpp";
    b.kernel = s_.backward ? "Backward" : "Forward";
    b.variant =
        fmt::format("{}x{}x{}{}{}{}{}", shape.team, shape.packets, width_,
                    is_ragged_ ? "_ragged" : "", shape.resident ? "" : "_streaming",
                    shape.sums_columns ? "_summing" : "", shape.loads_ahead ? "_ahead" : "");
    b.members = fmt::format(
        "  static constexpr u32 kTeam = {}, kColumnLanes = {}, kColumnThreads = {};\n"
        "  static constexpr bool kResident = {}, kSumsColumns = {}, kLoadsAhead = {};\n",
        shape.team, lanes, b.tile_threads, shape.resident, shape.sums_columns, shape.loads_ahead);
    return b;
  }

  const Signature& s_;
  const Target& target_;
  bool is_ragged_;
  int width_;
  int64_t row_packets_;
};

}  // namespace

std::vector<Blueprint> row_menu(const Signature& signature, const Target& target,
                                std::int64_t longest, Packets kind) {
  return RowMenu(signature, target, longest, kind).blueprints();
}

}  // namespace ck_jit::codegen::rows

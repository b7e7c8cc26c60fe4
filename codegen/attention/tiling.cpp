#include "codegen/attention/tiling.hpp"

#include <algorithm>
#include <map>

#include "codegen/common/dtype.hpp"
#include "codegen/common/source.hpp"

namespace ck_jit::codegen::attention {
namespace {

constexpr int kRegisters = 256, kLargestBuffer = 16 << 10;
constexpr int kTermsBytes = 16;  // of the backward pass's QueryTerms

class Ranker {
 public:
  Ranker(const Signature& s, Pass pass, const Target& target, bool generic)
      : s_(s),
        pass_(pass),
        hardware_(target.hardware),
        generic_(generic),
        instruction_(instruction_for(
            hardware_.isa, s.dtype, s.dtype,
            s.dtype == DType::f16 && !s.flush_denormals ? Math::keep_denormals : Math::standard)),
        shape_(instruction_.shape(hardware_)),
        bytes_(static_cast<int>(bytes_of(instruction_.a))),
        step_(shape_.step_bytes() / bytes_),
        // Two workgroups share a compute unit, and NVIDIA's need no more than they get unasked.
        lds_limit_(std::clamp(hardware_.lds_bytes / 2, 32 << 10, 48 << 10)) {
    dots_ = {s.head_dim};
    if (pass != Pass::forward) dots_.push_back(s.v_head_dim);
  }

  std::vector<Tiling> rank(std::int64_t rows) const {
    std::multimap<double, Tiling> ranked;
    for (Tiling& t : outlines()) {
      if (!complete(t)) continue;
      // One that may spill comes last, and there is always one.
      const int excess = std::max(t.registers - kRegisters, 0);
      const double per_row =
          static_cast<double>(ceil_div(rows, t.rows())) / static_cast<double>(rows);
      ranked.emplace(excess * 1e6 + cycles(t) / t.tokens * per_row, t);
    }
    std::vector<Tiling> tilings;
    for (const auto& [cost, t] : ranked) {
      if (tilings.empty() || t.registers <= kRegisters) tilings.push_back(t);
    }
    return tilings;
  }

 private:
  bool has_matrix_unit() const { return shape_.lanes != Lanes::alone; }
  bool sums_heads() const { return pass_ != Pass::forward; }
  bool sums_values() const { return pass_ != Pass::query_gradients; }

  std::vector<Tiling> outlines() const {
    const int least_rows = has_matrix_unit() ? 16 : shape_.rows();
    // A lane holds one page number, and without matrix instructions a long tile is long code.
    const bool is_short =
        generic_ || !has_matrix_unit() || (s_.page_size == 1 && exchanging_lanes(hardware_) < 64);
    std::vector<Tiling> all;
    for (int waves = 4; waves * hardware_.wave_size <= 256; waves *= 2) {
      for (int rows = least_rows; rows <= least_rows * (has_matrix_unit() ? 2 : 4); rows *= 2) {
        for (int waves_n = 1; waves_n <= waves; waves_n *= 2) {
          for (int tokens = 32; tokens <= (is_short ? 32 : 64); tokens *= 2) {
            all.push_back({&instruction_, waves, rows, waves_n, tokens, false});
            if (has_matrix_unit())
              all.push_back({&instruction_, waves, rows, waves_n, tokens, true});
          }
        }
      }
    }
    return all;
  }

  int widest_panel(const Tiling& t) const {
    const int buffer = std::min(kLargestBuffer, (lds_limit_ - terms_bytes(t)) / 2);
    return std::min(generic_ || !has_matrix_unit() ? 128 : 256, buffer / t.tokens) / bytes_;
  }

  int terms_bytes(const Tiling& t) const {
    return pass_ == Pass::key_gradients ? t.tokens * kTermsBytes : 0;
  }

  int sum_panel(const Tiling& t, int width) const {
    const int unit = std::max(16, t.waves_n * shape_.columns());
    // A step's fragments are all read at once.
    const int in_registers = 32 * 4 / shape_.fragment_bytes() * shape_.columns() * t.waves_n;
    const int widest = std::max(std::min(widest_panel(t), in_registers) / unit * unit, unit);
    const auto even = static_cast<int>(round_up(ceil_div(width, ceil_div(width, widest)), unit));
    if (t.waves_n == 1) return even;
    // The addresses of a wave's own columns need a power of two.
    int power = unit;
    while (power < even && 2 * power <= widest) power *= 2;
    return power;
  }

  int padded_dots(int unit) const {
    int columns = 0;
    for (const int width : dots_) columns += static_cast<int>(round_up(width, unit));
    return columns;
  }

  int summed_columns(const Tiling& t) const {
    return static_cast<int>((sums_heads() ? round_up(s_.head_dim, t.head_panel) : 0) +
                            (sums_values() ? round_up(s_.v_head_dim, t.value_panel) : 0));
  }

  // Fills in the panels and what they take. False if LDS cannot hold them.
  bool complete(Tiling& t) const {
    t.threads = t.waves * hardware_.wave_size;
    t.head_panel = sum_panel(t, s_.head_dim), t.value_panel = sum_panel(t, s_.v_head_dim);
    const int sum_columns =
        std::max(sums_heads() ? t.head_panel : 0, sums_values() ? t.value_panel : 0);
    const int least = std::max(step_, 16), lines = t.tokens + (t.holds ? 0 : t.rows());
    for (t.depth = 256 / bytes_; t.depth >= least; t.depth /= 2) {
      const bool pads_much = padded_dots(t.depth) * 4 > padded_dots(t.depth / 2) * 5;
      if (t.depth > least && (t.depth > widest_panel(t) || pads_much)) continue;
      t.buffer_bytes = std::max(lines * t.depth, t.tokens * sum_columns) * bytes_;
      t.lds_bytes =
          std::max(2 * t.buffer_bytes + terms_bytes(t), t.holds ? t.rows() * t.depth * bytes_ : 0);
      if (t.lds_bytes > lds_limit_) continue;
      t.registers = registers(t, sum_columns);
      return true;
    }
    return false;
  }

  int registers(const Tiling& t, int sum_columns) const {
    const int lanes = hardware_.wave_size, slots = t.wave_rows / shape_.rows();
    const int fragment = shape_.fragment_bytes() / 4, scores = t.wave_rows * t.tokens / lanes;
    const int sums = t.wave_rows * summed_columns(t) / t.waves_n / lanes;
    const int held = slots * fragment * (t.holds ? padded_dots(step_) / step_ : 1);
    const int weights =
        slots * fragment * t.tokens / step_ * (sums_heads() && sums_values() ? 2 : 1);
    const int read = fragment * std::max(t.tokens, sum_columns / t.waves_n) / shape_.columns();
    const int staged = t.buffer_bytes / 4 / t.threads;
    const int products = pass_ == Pass::forward ? 1 : 2;
    // Addresses and masks, and then what each further feature keeps alive.
    int others = 40 + 8 * slots + 2 * staged;
    if (lanes == 32) others += 16;
    if (generic_) others += 48;
    if (s_.has_expression() || s_.dropout) others += 16 + 2 * scores;
    if (s_.page_size > 0) others += 16;
    if (s_.kv_dtype != s_.dtype) others += 3 * staged;
    if (pass_ == Pass::key_gradients) others += scores;
    return sums + held + std::max(products * scores + std::min(read, 32), weights + read) + others;
  }

  // That a compute unit spends on one tile, if none of its parts overlap.
  double cycles(const Tiling& t) const {
    const double dots = padded_dots(step_), sums = summed_columns(t);
    const double wave_columns = dots + sums / t.waves_n, scores = t.wave_rows * t.tokens;
    const double per_instruction = shape_.rows() * shape_.columns() * shape_.lane_groups *
                                   shape_.slice_bytes *
                                   (shape_.lanes == Lanes::paired_rows ? 2 : 1);
    const double issue = hardware_.wave_size == 64 && !has_matrix_unit() ? 4 : 1;
    const double arithmetic =
        scores * (wave_columns * bytes_ / per_instruction * instruction_.cycles * issue + 0.5);

    const double copies = 1.0 * hardware_.wave_size / shape_.columns() / shape_.lane_groups;
    const double read = (t.tokens * wave_columns + (t.holds ? 0 : t.wave_rows * dots)) * copies;
    const double staged =
        padded_dots(t.depth) * (t.tokens + (t.holds ? 0 : t.rows())) + sums * t.tokens;
    const double panels = 1.0 * padded_dots(t.depth) / t.depth + sums / t.value_panel;
    return arithmetic * t.waves / hardware_.simds() +
           (read * t.waves / 128 + staged / 32) * bytes_ + panels * 100;
  }

  const Signature& s_;
  Pass pass_;
  const Hardware& hardware_;
  bool generic_;
  const Instruction& instruction_;
  device::MmaShape shape_;
  int bytes_, step_, lds_limit_;
  std::vector<int> dots_;  // the widths of the dot products
};

}  // namespace

std::string Tiling::name() const {
  return fmt::format("{}x{}_w{}x{}{}", rows(), tokens, waves / waves_n, waves_n,
                     holds ? "_held" : "");
}

std::vector<Tiling> rank_tilings(const Signature& s, Pass pass, const Target& target,
                                 std::int64_t rows, bool generic) {
  return Ranker(s, pass, target, generic).rank(rows);
}

}  // namespace ck_jit::codegen::attention

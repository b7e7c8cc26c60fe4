// The tilings of templates/attention/staged/.
#include <algorithm>

#include "codegen/attention/tiling.hpp"
#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen::attention {
namespace {

constexpr int kRegisters = 256, kLargestBuffer = 16 << 10;

class Menu {
 public:
  explicit Menu(const Job& job)
      : job_(job),
        s_(job.signature),
        hardware_(job.hardware),
        instruction_(job.instruction()),
        shape_(instruction_.shape(hardware_)),
        bytes_(static_cast<int>(bytes_of(instruction_.a))),
        step_(shape_.step_bytes() / bytes_),
        // Two workgroups share a compute unit, and NVIDIA's need no more than they get unasked.
        lds_limit_(std::clamp(hardware_.lds_bytes / 2, 32 << 10, 48 << 10)) {}

  std::vector<Tiling> tilings(bool keeps_keys) const {
    std::vector<Tiling> all;
    for (Tiling& t : outlines()) {
      t.keeps_keys = keeps_keys;
      if (complete(t)) all.push_back(t);
    }
    return all;
  }

 private:
  bool has_matrix_unit() const { return shape_.lanes != Lanes::alone; }

  std::vector<Tiling> outlines() const {
    const int least_rows = has_matrix_unit() ? 16 : shape_.rows();
    // Without matrix instructions a long tile is long code.
    const bool is_short = job_.generic || !has_matrix_unit() || !job_.can_find_pages(64);
    std::vector<Tiling> all;
    for (int waves = 4; waves * hardware_.wave_size <= 256; waves *= 2) {
      for (int rows = least_rows; rows <= least_rows * (has_matrix_unit() ? 2 : 4); rows *= 2) {
        for (int waves_n = 1; waves_n <= waves; waves_n *= 2) {
          for (int tokens = 32; tokens <= (is_short ? 32 : 64); tokens *= 2) {
            all.push_back({Feed::staged, &instruction_, waves, rows, waves_n, tokens, false});
            if (has_matrix_unit())
              all.push_back({Feed::staged, &instruction_, waves, rows, waves_n, tokens, true});
          }
        }
      }
    }
    return all;
  }

  int widest_panel(const Tiling& t) const {
    const int buffer = std::min(kLargestBuffer, (lds_limit_ - job_.terms_bytes(t)) / 2);
    return std::min(job_.generic || !has_matrix_unit() ? 128 : 256, buffer / t.tokens) / bytes_;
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

  // Fills in the panels and what they take. False if LDS cannot hold them.
  bool complete(Tiling& t) const {
    t.threads = t.waves * hardware_.wave_size;
    t.head_panel = sum_panel(t, s_.head_dim), t.value_panel = sum_panel(t, s_.v_head_dim);
    const int widest_values = t.value_panel;
    const int least = std::max(step_, 16), lines = t.tokens + (t.holds ? 0 : t.rows());
    for (t.depth = 256 / bytes_; t.depth >= least; t.depth /= 2) {
      const bool pads_much =
          job_.dotted_columns(t.depth) * 4 > job_.dotted_columns(t.depth / 2) * 5;
      if (t.depth > least && (t.depth > widest_panel(t) || pads_much)) continue;
      if (t.keeps_keys) {
        if (t.depth > widest_values || t.depth < t.waves_n * shape_.columns()) continue;
        t.value_panel = t.depth;
      }
      const int sum_columns =
          std::max(job_.sums_heads() ? t.head_panel : 0, job_.sums_values() ? t.value_panel : 0);
      t.buffer_bytes = std::max(lines * t.depth, t.tokens * sum_columns) * bytes_;
      t.lds_bytes = std::max(2 * t.buffer_bytes + job_.terms_bytes(t),
                             t.holds ? t.rows() * t.depth * bytes_ : 0);
      if (t.lds_bytes > lds_limit_) continue;
      t.spare_registers = kRegisters - registers(t, sum_columns), t.cycles = cycles(t);
      return true;
    }
    return false;
  }

  int registers(const Tiling& t, int sum_columns) const {
    const int lanes = hardware_.wave_size, slots = t.wave_rows / shape_.rows();
    const int fragment = shape_.fragment_bytes() / 4, scores = t.wave_rows * t.tokens / lanes;
    const int sums = t.wave_rows * job_.summed_columns(t) / t.waves_n / lanes;
    const int held = slots * fragment * (t.holds ? job_.dotted_columns(step_) / step_ : 1);
    const int weights =
        slots * fragment * t.tokens / step_ * (job_.sums_heads() && job_.sums_values() ? 2 : 1);
    const int read = fragment * std::max(t.tokens, sum_columns / t.waves_n) / shape_.columns();
    const int staged = t.buffer_bytes / 4 / t.threads;
    const int products = job_.pass == Pass::forward ? 1 : 2;
    // Addresses and masks, and then what each further feature keeps alive.
    int others = 40 + 8 * slots + 2 * staged;
    if (lanes == 32) others += 16;
    if (job_.generic) others += 48;
    if (s_.has_expression() || s_.dropout) others += 16 + 2 * scores;
    if (s_.page_size > 0) others += 16;
    if (s_.kv_dtype != s_.dtype) others += 3 * staged;
    if (job_.pass == Pass::key_gradients) others += scores;
    if (t.keeps_keys) {
      // 8-bit keys take half the registers, but as many loads, each with its address.
      const auto kept = round_up(s_.v_head_dim, t.depth) * t.tokens * bytes_;
      others += static_cast<int>(kept) / 4 / t.threads;
    }
    return sums + held + std::max(products * scores + std::min(read, 32), weights + read) + others;
  }

  // That a compute unit spends on one tile, if none of its parts overlap.
  double cycles(const Tiling& t) const {
    const double dots = job_.dotted_columns(step_), sums = job_.summed_columns(t);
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
        job_.dotted_columns(t.depth) * (t.tokens + (t.holds ? 0 : t.rows())) + sums * t.tokens;
    const double panels = 1.0 * job_.dotted_columns(t.depth) / t.depth + sums / t.value_panel;
    return arithmetic * t.waves / hardware_.simds() +
           (read * t.waves / 128 + staged / 32) * bytes_ + panels * 100;
  }

  const Job& job_;
  const Signature& s_;
  const Hardware& hardware_;
  const Instruction& instruction_;
  device::MmaShape shape_;
  int bytes_, step_, lds_limit_;
};

}  // namespace

std::vector<Tiling> staged_tilings(const Job& job) {
  const Menu menu(job);
  if (job.signature.may_share_kv() && !job.generic && !job.signature.split_cache) {
    std::vector<Tiling> all = menu.tilings(true);
    const auto fits = [](const Tiling& t) { return t.spare_registers >= 0; };
    if (std::any_of(all.begin(), all.end(), fits)) return all;
  }
  return menu.tilings(false);
}

}  // namespace ck_jit::codegen::attention

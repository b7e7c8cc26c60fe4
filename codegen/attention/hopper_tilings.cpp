// The tilings of templates/attention/hopper/.
#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/attention/tiling.hpp"
#include "codegen/common/dtype.hpp"
#include "templates/attention/hopper/arguments.hpp"

namespace ck_jit::codegen::attention {
namespace {

constexpr int kWidestSums = 256;  // of one instruction

// Warpgroups that share rows each take whole blocks of 64 columns. 0 if that cannot be.
int panel_of(const Tiling& t, int width) {
  const auto panel = static_cast<int>(round_up(width, t.waves_n == 1 ? 8 : 64));
  return panel <= kWidestSums * t.waves_n && (t.waves_n == 1 || panel % 128 == 0) ? panel : 0;
}

// Gives the rings all the stages that fit, and says whether those are enough.
bool fill_rings(const Job& job, Tiling& t) {
  const Signature& s = job.signature;
  const int own = head_tile_bytes(t.rows(), job.dotted_columns(64));
  const int heads = head_tile_bytes(t.tokens, s.head_dim) + job.terms_bytes(t);
  const int values = s.may_share_kv() ? 0 : head_tile_bytes(t.tokens, s.v_head_dim);
  // Overlapped, a backward pass holds two tiles at once.
  const int least = t.overlaps && job.is_backward() ? 3 : 2, most = device::attention::kMostStages;
  const int all = job.hardware.lds_bytes - int{device::attention::kControlBytes};
  t.own_stages = 2 * own + (least + 1) * heads + least * values <= all ? 2 : 1;
  const int room = all - t.own_stages * own;
  const int both = std::clamp(room / (heads + values), 0, most);
  t.head_stages = std::clamp((room - both * values) / heads, 0, most);
  t.value_stages = values == 0 ? 0 : both;
  t.lds_bytes = job.hardware.lds_bytes - room + t.head_stages * heads + t.value_stages * values;
  return both >= least;
}

int registers(const Job& job, const Tiling& t) {
  const Signature& s = job.signature;
  const int scores = t.tokens / 2, products = job.is_backward() ? 2 : 1;
  const int weights = t.overlaps ? scores / 2 * (job.pass == Pass::key_gradients ? 2 : 1) : 0;
  const int others = (job.is_backward() ? 40 : 30) + (!s.score.nodes.empty() || s.dropout
                                                          ? scores / 2 * products + 8
                                                      : s.has_expression() ? 16
                                                                           : 0);
  return job.summed_columns(t) / t.waves_n / 2 + products * scores + weights + others;
}

// In cycles, for each of a tile's tokens and one consumer.
struct Work {
  double dots, sums, vector;
};

Work work_of(const Job& job, const Tiling& t) {
  const Signature& s = job.signature;
  // Shared memory cannot feed both operands of a narrow instruction at its full rate.
  const double step = std::max(0.5, 0.25 + 20.0 / t.tokens);
  return {job.dotted_columns(16) / 16.0 * step, job.summed_columns(t) / 32.0 / t.waves_n,
          (job.is_backward() ? 10 : 6.5) + (s.score.nodes.empty() && !s.dropout ? 0 : 6)};
}

// The tensor cores, the vector units and one consumer's chain of latencies each set a limit.
double cycles(const Job& job, const Tiling& t) {
  const auto [dots, sums, vector] = work_of(job, t);
  const double consumers = t.waves / 4.0, alone = 1.4 * vector;
  const double chain =
      dots + (t.overlaps ? std::max(sums, alone) : sums + alone) + 700.0 / t.tokens;
  const auto cube = [](double x) { return x * x * x; };
  return t.tokens *
         std::cbrt(cube(consumers * (dots + sums)) + cube(consumers * vector) + cube(chain));
}

// A third consumer leaves each fewer registers, and pays only where the softmax outlasts the
// products.
bool is_worth_it(const Job& job, const Tiling& t) {
  const auto [dots, sums, vector] = work_of(job, t);
  return t.waves < 12 || (!job.is_backward() && vector > dots + sums);
}

}  // namespace

RegisterSplit register_split(const Signature& signature, const Tiling& tiling) {
  constexpr std::array<RegisterSplit, 3> kPlain = {{{255, 255}, {40, 232}, {32, 160}}};
  // The producer judges the mask.
  constexpr std::array<RegisterSplit, 3> kMasked = {{{255, 255}, {72, 216}, {56, 152}}};
  return (signature.mask.nodes.empty() ? kPlain : kMasked).at(tiling.waves / 4 - 1);
}

int box_tokens_of(const Signature& signature, const Tiling& tiling) {
  const auto tokens = device::attention::box_tokens(signature.page_size, tiling.tokens);
  return tokens >= device::attention::kLeastBoxTokens ? static_cast<int>(tokens) : 0;
}

std::vector<Tiling> hopper_tilings(const Job& job) {
  if (job.hardware.isa != Isa::hopper || !job.can_copy(2)) return {};
  std::vector<Tiling> all;
  for (const auto& [waves, waves_n] : {std::pair(4, 1), {8, 1}, {12, 1}, {8, 2}}) {
    for (const int tokens : {32, 64, 96, 128}) {
      for (const bool overlaps : {false, true}) {
        Tiling t = {Feed::hopper, &job.instruction(), waves, 16, waves_n, tokens};
        t.overlaps = overlaps;
        t.head_panel = job.sums_heads() ? panel_of(t, job.signature.head_dim) : 16;
        t.value_panel = job.sums_values() ? panel_of(t, job.signature.v_head_dim) : 16;
        t.threads = waves * 32, t.blocks_per_cu = 1;
        if (t.head_panel == 0 || t.value_panel == 0 || !job.can_find_pages(tokens) ||
            (t.overlaps && job.signature.may_share_kv()) || !is_worth_it(job, t) ||
            !fill_rings(job, t)) {
          continue;
        }
        t.spare_registers = register_split(job.signature, t).consumer - registers(job, t);
        t.cycles = cycles(job, t);
        all.push_back(t);
      }
    }
  }
  return all;
}

}  // namespace ck_jit::codegen::attention

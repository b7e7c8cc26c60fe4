// The tilings of templates/attention/copied/.
#include <algorithm>

#include "codegen/attention/tiling.hpp"
#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen::attention {
namespace {

constexpr int kRegisters = 256, kWaves = 4, kStep = 32;

// Waves that share rows divide a block of 64 columns.
int panel_of(const Tiling& t, int width) {
  return t.waves_n > 1 ? 64 : static_cast<int>(round_up(width, 16));
}

int lds_bytes(const Job& job, const Tiling& t) {
  const Signature& s = job.signature;
  const int own = head_tile_bytes(t.rows(), job.dotted_columns(64));
  const int stage = head_tile_bytes(t.tokens, s.head_dim) +
                    head_tile_bytes(t.tokens, s.v_head_dim) + job.terms_bytes(t);
  return stage + (t.holds ? std::max(stage, own) : stage + own);
}

int registers(const Job& job, const Tiling& t) {
  const Signature& s = job.signature;
  const int lanes = job.hardware.wave_size, scores = t.wave_rows * t.tokens / lanes;
  const int sums = t.wave_rows * job.summed_columns(t) / t.waves_n / lanes;
  const int held = t.wave_rows * (t.holds ? job.dotted_columns(kStep) : kStep) / 2 / lanes;
  // Addresses, masks and fragments, and then what each further feature keeps alive.
  int others = lanes == 32 ? (job.is_backward() ? 60 : 44) : 80;
  if (s.has_expression() || s.dropout) others += 16 + scores / 2;
  if (s.page_size > 0) others += 8;
  return sums + held + scores * (job.is_backward() ? 2 : 1) + others;
}

double cycles(const Job& job, const Tiling& t) {
  const double dots = job.dotted_columns(kStep), sums = job.summed_columns(t);
  const double columns = dots + sums / t.waves_n, scores = t.wave_rows * t.tokens;
  // Scores that fill half the registers leave none to read ahead with.
  const bool is_crowded = 2 * scores >= kRegisters * job.hardware.wave_size;
  const double arithmetic = scores * (columns / 400 + 0.25) * (is_crowded ? 1.2 : 1);
  const double read = 2 * (t.tokens * columns + (t.holds ? 0 : t.wave_rows * dots)) / 128;
  const double copied = 2.0 * t.tokens * (job.signature.head_dim + job.signature.v_head_dim) / 64;
  // A workgroup that is alone has nothing to hide its barriers and its softmax.
  return (arithmetic + read * kWaves / 2 + copied + 150) * (t.blocks_per_cu == 1 ? 1.4 : 1);
}

}  // namespace

std::vector<Tiling> copied_tilings(const Job& job) {
  const Hardware& hardware = job.hardware;
  const bool is_nvidia = hardware.isa >= Isa::ampere;
  if ((!is_nvidia && hardware.isa != Isa::cdna4) || !job.can_copy(8)) return {};
  std::vector<Tiling> all;
  for (const int wave_rows : {16, 32, 64}) {
    for (const int waves_n : {1, 2, 4}) {
      for (const int tokens : {32, 64, 128}) {
        for (const bool holds : {false, true}) {
          Tiling t = {Feed::copied, &job.instruction(), kWaves, wave_rows, waves_n, tokens, holds};
          t.head_panel = panel_of(t, job.signature.head_dim);
          t.value_panel = panel_of(t, job.signature.v_head_dim);
          t.threads = kWaves * hardware.wave_size, t.lds_bytes = lds_bytes(job, t);
          t.blocks_per_cu = t.lds_bytes <= (is_nvidia ? 100 << 10 : hardware.lds_bytes / 2) ? 2 : 1;
          t.spare_registers = kRegisters - registers(job, t), t.cycles = cycles(job, t);
          if (t.lds_bytes <= hardware.lds_bytes && job.can_find_pages(tokens)) all.push_back(t);
        }
      }
    }
  }
  return all;
}

}  // namespace ck_jit::codegen::attention

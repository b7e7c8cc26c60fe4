#include "codegen/gemm/hopper/geometry.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"
#include "templates/gemm/hopper/arguments.hpp"

namespace ck_jit::codegen::hopper {
namespace {

// Sums of a cluster's other slices up to this size get room of their own, which spares a barrier.
constexpr int kSeparateSumsBytes = 8 * 1024;
constexpr int kScratchBytes = 2048;  // a warp's least room for its output

constexpr int divide_up(int x, int y) { return (x + y - 1) / y; }

bool is_matrix(const ExpressionOperand& operand) { return operand.indexing == Indexing::matrix; }
bool is_output(const ExpressionOperand& operand) { return operand.output; }
bool holds_for_columns(const ExpressionOperand& operand) {
  return !operand.output && !is_matrix(operand) && operand.indexing != Indexing::by_row;
}

bool has_gatherers(const Signature& s) {
  return !s.loader(false).is_bulk || !s.loader(true).is_bulk;
}

Side side_of(DType type, bool along_k, int lines, int halves, int sharers, int tile_k) {
  Side side;
  side.bits = bits_of(type);
  side.along_k = along_k;
  side.lines = lines;
  side.halves = halves;
  side.line_bytes = std::min(128, tile_k * side.bits / 8);
  side.panel_k = side.line_bytes * 8 / side.bits;
  side.swizzled = along_k || side.bits == 16;
  side.box_lines = along_k ? lines / std::lcm(halves * divide_up(lines, 256 * halves), sharers)
                   : side.swizzled ? 64
                                   : std::gcd(lines / halves, 64);
  side.box_bytes = along_k ? side.line_bytes : side.box_lines * side.bits / 8;
  side.box_height = along_k ? side.box_lines : side.panel_k;
  side.bytes = lines * tile_k * side.bits / 8;
  side.has_edge_box = along_k;
  return side;
}

Side shifting_side(const Tile& tile) {
  Side side;
  side.bits = 16;
  side.shifts = side.has_edge_box = true, side.swizzled = false;
  side.lines = tile.n;
  side.box_lines = side.box_height = tile.n / kAlignmentClasses;
  side.line_bytes = side.box_bytes = 2 * tile.k + 16;
  side.panel_k = tile.k;
  side.bytes = side.lines * side.line_bytes;
  return side;
}

// A quarter of a multiprocessor has 512 registers for each lane of its warps.
bool registers_suffice(const Signature& s, const Geometry& g, int residents) {
  const int others = g.by_warps ? 24 : s.epilogue.nodes.empty() ? 56 : 96;
  const int warps = divide_up(residents * g.threads, 128);
  return !g.moves_registers && g.sum_registers + others <= 512 / warps / 8 * 8;
}

bool loadable(const Side& side, int tile_k) {
  return side.box_lines % 8 == 0 && side.box_lines > 0 && side.box_lines <= 256 &&
         side.lines % (side.box_lines * side.halves) == 0 && tile_k % side.panel_k == 0 &&
         side.line_bytes >= (side.bits == 4 ? 64 : 128);
}

int staged_scales(const Scale& scale, const Side& side, bool may_share, bool aligned) {
  if (!varies_along_k(scale)) return 0;
  const bool one_block = scale.scaling == Scaling::block && scale.size % side.lines == 0;
  return may_share && aligned && one_block ? 1 : side.lines;
}

/// Chooses the way from the sums to D. Each warp may take `room` bytes of shared memory for it.
void plan_output(const Signature& s, const Tile& t, int room, Geometry& g) {
  const auto& operands = s.epilogue.operands;
  // Where weights are scaled, the consumers have no idle time ahead of the first stage.
  g.is_small = !s.has_weight_factors() && !s.implicit && !t.splits && g.consumer_warps == 4 &&
               g.blocks * g.y().lines / 2 <= 8 * g.b.halves && operands.size() <= 4 &&
               std::none_of(operands.begin(), operands.end(), is_output);
  g.warp_bytes = kScratchBytes;
  if (t.splits || s.scatters() || s.d.layout != Layout::row_major) return;

  // As many buffers as the tile has chunks let its stores drain while the next tile is multiplied.
  const int d_bits = bits_of(s.d.dtype), row_bytes = t.n / g.b.halves * d_bits / 8;
  if (!t.swapped && !g.is_small && t.m % 16 == 0 && row_bytes % 32 == 0 && d_bits <= 32) {
    g.chunk_bytes = std::gcd(row_bytes, 128);
    const int buffer_bytes = 16 * g.chunk_bytes;
    g.chunk_buffers = std::min({g.blocks * row_bytes / g.chunk_bytes, room / buffer_bytes, 8});
    g.warp_bytes = std::max(divide_up(g.chunk_buffers * buffer_bytes, 1024) * 1024, kScratchBytes);
    g.defers_stores = g.teams.warpgroups == 2 && !has_gatherers(s) && t.cluster_k == 1 &&
                      g.a.bits == 16 && d_bits == 16 && g.sum_registers >= 80 &&
                      g.sum_registers <= 128 &&
                      std::none_of(operands.begin(), operands.end(), is_matrix);
  }
  if (!t.swapped || t.m < 32) return;

  if (t.trims || s.sizes.n == kDynamic || s.sizes.n % 8 == 0) g.direct_run = d_bits <= 16 ? 8 : 4;
  g.transposes = t.m > 32 && t.m % 16 == 0 && t.n >= 64 && t.cluster_k == 1 && g.b.halves == 1 &&
                 is_half(s.d.dtype) && s.groups.count == 0 && !s.implicit &&
                 s.a_scale.scaling != Scaling::channel &&
                 std::all_of(operands.begin(), operands.end(), holds_for_columns);
  if (!g.transposes) return;
  const int chunks = g.blocks * divide_up(t.m, 32);
  g.chunk_buffers = std::clamp(chunks, 2, std::min(room / 1024, 8));
  g.warp_bytes = g.chunk_buffers * 1024;
  if (g.form == Form::plain && g.teams.warpgroups > 1 && g.moves_registers) {
    const int spare = g.consumer_registers - g.sum_registers - (operands.empty() ? 40 : 48);
    g.deferred_chunks = std::max(std::min(spare / 8, chunks - g.chunk_buffers), 0);
  }
}

}  // namespace

Form form_of(const Signature& s) {
  if (has_quantised_weights(s.a.dtype, s.b.dtype)) return Form::dequantising;
  if (s.a.dtype == DType::f32 && s.math != Math::tf32) return Form::scalar;
  return is_fp8(s.a.dtype) || s.scales_along_k() ? Form::by_panels : Form::plain;
}

Geometry::Geometry(const Signature& s, const Tile& t)
    : form(t.shifts ? Form::shifting : form_of(s)),
      swapped(t.swapped),
      teams(Teams::of(t)),
      a(side_of(s.a.dtype, s.a.layout == Layout::row_major, t.m, 1, t.cluster_n, t.k)),
      b(t.shifts ? shifting_side(t)
                 : side_of(s.b.dtype, s.b.layout == Layout::col_major, t.n,
                           s.b_columns_per_output(), t.cluster_m, t.k)) {
  if (s.groups.count > 0) a.has_edge_box = false;  // each group ends elsewhere
  if (form == Form::by_panels) {
    a.scales = staged_scales(s.a_scale, a, swapped, s.groups.count == 0);
    b.scales = staged_scales(s.b_scale, b, !swapped, !s.epilogue.gated);
  }

  by_warps = b.bits == 4 && t.m <= 32 && t.k % 256 == 0 &&
             (!s.b_scale.zero_points || s.scale_size() % 64 == 0);

  blocks = divide_up(x().lines, 64 * teams.warpgroups);
  const int block_sums = y().lines / 2;
  sum_registers = blocks * block_sums + (form == Form::by_panels      ? block_sums
                                         : form == Form::dequantising ? 40 * blocks
                                         : form == Form::shifting     ? t.k / 4 * blocks
                                         : form == Form::scalar       ? 12 * blocks
                                                                      : 0);
  const int warpgroups = teams.warpgroups * teams.count;
  consumer_warps = 4 * warpgroups;
  moves_registers = sum_registers > (warpgroups == 1 ? 255 : warpgroups == 2 ? 88 : 64);
  consumer_registers = warpgroups == 2 ? 232 : 152, producer_registers = 40;
  threads = 32 * (consumer_warps + (moves_registers ? 4 : 1));
  const bool gathers = has_gatherers(s);
  if (gathers) {
    producer_warps = kGatheringWarps;
    threads = 32 * (consumer_warps + producer_warps);
    moves_registers = warpgroups == 2 && sum_registers > 80;
    consumer_registers = sum_registers + (s.epilogue.operands.empty() ? 32 : 40);
    consumer_registers = std::max(divide_up(consumer_registers, 8) * 8, 136);
    producer_registers = moves_registers ? 256 - consumer_registers : 65536 / threads / 8 * 8;
  }
  if (s.embedding.gathers_rows && t.m > 32) {
    // Each of their threads keeps the offsets of a sixteenth of the rows.
    producer_warps = 4;
    threads = 32 * (consumer_warps + producer_warps);
    consumer_registers = std::min(consumer_registers, 224), producer_registers = 56;
  }

  stage_bytes = a.bytes + b.bytes;
  stage_scale_bytes = divide_up(t.k / y().panel_k * (a.scales + b.scales), 2) * 8;
  const int ring_bytes = t.stages * stage_bytes;
  const int team_warps = 4 * teams.warpgroups;
  const int sums_bytes =
      divide_up(team_warps, t.cluster_k) * (t.cluster_k - 1) * blocks * block_sums * 128;
  const int own_sums_bytes = sums_bytes <= kSeparateSumsBytes ? sums_bytes : 0;
  const int barriers_bytes = 16 * t.stages + 8;
  const int rest = own_sums_bytes + t.stages * stage_scale_bytes + barriers_bytes;

  const int spare_bytes = shared_bytes_of_each(std::max(t.residents, 1)) - ring_bytes - rest;
  plan_output(s, t, std::max(spare_bytes / consumer_warps / 1024 * 1024, kScratchBytes), *this);

  chunks_offset = divide_up(ring_bytes, 1024) * 1024;
  const int chunks_end = chunks_offset + consumer_warps * warp_bytes;
  sums_offset = own_sums_bytes > 0 ? chunks_end : 0;
  scales_offset = chunks_end + own_sums_bytes;
  barriers_offset = scales_offset + t.stages * stage_scale_bytes;
  shared_bytes = barriers_offset + barriers_bytes;

  // The instruction always reads 64 lines of X. The sums of those past the tile are unused.
  const bool whole_blocks = x().lines == 64 * teams.warpgroups * blocks;
  const bool short_block =
      x().lines < 64 && teams.warpgroups == 1 && (form == Form::plain || form == Form::by_panels);
  const int y_multiple = s.a.dtype == DType::i8 && y().lines > 32 ? 16 : 8;
  // One instruction's sums must fit the registers that a thread has at launch.
  const bool fits_beside_gatherers =
      warpgroups <= 2 && sum_registers <= 128 && (warpgroups == 1 || block_sums <= 96);
  valid = loadable(a, t.k) && loadable(b, t.k) && (whole_blocks || short_block) &&
          y().lines <= 256 && y().lines % y_multiple == 0 &&
          sum_registers <= (warpgroups <= 2   ? 192
                            : warpgroups == 3 ? 96
                                              : 64) &&
          shared_bytes <= shared_bytes_of_each(t.residents) && sums_bytes <= ring_bytes &&
          t.stages >= 2 && (!gathers || fits_beside_gatherers) &&
          (!s.embedding.gathers_rows || (t.cluster_n == 1 && t.m <= 192)) &&
          (t.residents == 1 || (t.residents > 1 && registers_suffice(s, *this, t.residents))) &&
          (swapped || !reads_b_into_registers()) && (!swapped || blocks % b.halves == 0) &&
          (form != Form::dequantising || t.k % 128 == 0) &&
          (teams.count == 1 || (t.cluster_k == 1 && teams.warpgroups == 1)) &&
          (!t.trims || (swapped && a.bits == 16 && !is_small && !t.splits && !by_warps &&
                        !s.implicit && s.groups.count == 0));
}

void Geometry::trim(int rows) {
  if (rows == a.lines) return;
  if (a.along_k) a.box_lines = a.box_height = a.box_lines * rows / a.lines;
  const int lines = divide_up(rows, a.box_lines) * a.box_lines;
  a.bytes = a.bytes / a.lines * lines;
  a.lines = rows;
  stage_bytes = a.bytes + b.bytes;
}

}  // namespace ck_jit::codegen::hopper

// Estimates a kernel's time from the resources that it can run out of: the tensor cores, shared
// memory, each multiprocessor's link to L2, the depth of its ring, L2 and memory.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/hopper/division.hpp"
#include "codegen/gemm/hopper/geometry.hpp"
#include "codegen/gemm/hopper/hopper_loop.hpp"

namespace ck_jit::codegen::hopper {
namespace {

/// In nanoseconds. They are fitted together, to rank the candidates of several hundred problems as
/// an H100 does, so no single one is a measurement. benchmarks/fit_costs.py fits them again.
struct Costs {
  // One step of one block.
  double tensor_line = 0.139;  // for each line of Y in an instruction
  double instruction = 0.943;  // at least, when it waits for the one before
  double shared_read_kb = 0.146;
  double shared_power_kb = 0.92;  // even a hidden read takes power, and so clock
  double shared_write_kb = 0.333;
  double step = 3.47;
  double lone_step = 1.42;  // more, with no other warpgroup to fill the gaps
  double link_kb = 3.66;
  double box = 12.4;
  double ring_trip = 205;
  double ring_trip_to_memory = 14.1;
  double shared_miss_trip = 390;
  double multicast_trip = 315;
  double multicast_step = 0.193;
  double stages_held = 1.84;
  double one_team = 0.0135;        // share lost from tile to tile with no other team to fill in
  double crowded = 0.000291;       // share lost where the next grid's blocks may double up
  double padded_line = 3.18;       // that the copy engine fills up with zeros
  double straddling_line = 0.001;  // that lies in two cache lines
  double edge_tile = 0.0318;  // share more for loading, where a tile lies past the end of m or n
  // Several blocks on one multiprocessor.
  double shared_step = 0.997;  // times their steps, one after the other
  double shared_epilogue = 0.0684;
  double shared_start = 132;
  double shared_tile = 9.66;
  // The forms that multiply in other ways.
  double shifted_instruction = 7.84;
  double panel = 56.4;
  double panel_sum = 0.579;
  double line_scale_sum = 1.72;
  double staged_scale = 0.666;
  double weight_batch = 131;
  double lone_weight_batch = 124;
  double weight_factors = 0.175;
  double warp_panel = 129;
  double warp_panel_line = 5.74;
  double warp_rows_line = 2.65;
  double warp_step = 61.5;
  double lone_warp = 0.023;
  double fma = 0.506;
  double fma_wide_rows = 0.055;  // share lost where 64 lines of Y are read across k
  double fma_read = 4.36;
  double fma_row_read = 0.181;  // times that, for X along k
  double fma_swapped = 1.13;    // times a step
  double fma_lone = 0.784;      // likewise, with one warpgroup
  // One tile's epilogue, for each element of a thread unless a tile's.
  double tile = 77.3;
  double staged_element = 4.37;
  double narrow_chunk = 2.7;
  double copied_element = 25.3;
  double direct_element = 18.1;
  double partial_element = 6.04;
  double arithmetic_element = 0.478;
  double function_element = 10.7;
  double matrix_element = 1.03;
  double scaled_element = 0.371;
  double deferred = 0.419;  // share of a deferred epilogue that the tensor cores wait for
  double crowded_registers = 1.65;
  double drain_kb = 0.154;
  double first_stage = 0.201;  // times a step's loading
  double gather = 188;
  double gather_kb = 62.3;
  double tail_kb = 28.8;     // of an owner's sums
  double tail_gain = 0.968;  // share of the steps that it is spared
  // The whole grid.
  double l2_mb = 8.62;
  double merged_loads = 0.581;  // of neighbouring clusters, for each that L2 sees
  double power_mb = 2.97;       // moving data takes power, and so clock, from the tensor cores
  double memory_mb = 319;
  double written_mb = 286;
  double short_burst = 0.0279;  // share lost by reading memory 128 bytes of a line at a time
  double many_lines = 0.0184;
  double few_blocks = 0.0337;
  double written_by_line = 0.0297;  // share lost by writing 128 bytes of a row at a time
  double memory_rereads = 0.328;
  double group_rereads = 0.3;  // of B, by a group's blocks that have drifted apart
  double launch = 1440;
  double cluster = 19.1;
  double late_cluster = 21.2;
  double large_cluster = 1.26;
  double late_start = 185;  // where a block cannot start beside the previous grid's
  double second_kernel = 1500;
  double partial_mb = 629;
  double repack = 2680;
  double repack_mb = 474;
  // Exponents: the higher, the better the costs hide each other.
  double memory_overlap = 2.38, step_overlap = 3.67, grid_overlap = 0.539;
};

constexpr Costs kCosts;

double overlapped(std::initializer_list<double> times, double exponent) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, exponent);
  return std::pow(sum, 1 / exponent);
}

bool is_special_function(Op op) { return (op >= Op::gelu && op <= Op::exp) || op == Op::divide; }

class Estimate {
 public:
  Estimate(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members, int compute_units)
      : s_(kernel.signature),
        t_(kernel.tile),
        g_(s_, t_),
        d_(s_, t_, sizes, members, compute_units),
        m_(static_cast<double>(sizes.m)),
        n_(static_cast<double>(sizes.n)),
        k_(static_cast<double>(sizes.k)),
        members_(static_cast<double>(members)),
        ragged_d_(sizes.n * bits_of(s_.d.dtype) % 128 != 0) {
    const auto groups = static_cast<double>(s_.groups.count);
    patches_ = static_cast<double>(d_.patches);
    waves_ = static_cast<double>(d_.waves);
    if (groups > 0) {
      // Groups are uneven: their rows are taken to follow a geometric distribution.
      const double has_more = std::max(m_, 1.0) / (m_ + groups);
      b_matrices_ = std::max(groups * has_more, 1.0);
      group_patches_ = 1 / (1 - std::pow(has_more, t_.m * t_.cluster_m));
      patches_ *= b_matrices_ * group_patches_ / static_cast<double>(d_.patches_m);
      waves_ = std::max(patches_ / d_.resident_clusters + 0.5, 1.0);
    }
    a_lines_ = std::min<double>(t_.m, m_);
    b_lines_ = std::min<double>(t_.n, n_ * g_.b.halves);
    output_bits_ = bits_of(s_.d.dtype);
    for (const ExpressionOperand& operand : s_.epilogue.operands) {
      if (operand.indexing != Indexing::matrix) continue;
      ++matrices_;
      output_bits_ += bits_of(operand.dtype);
    }
    for (const Node& node : s_.epilogue.nodes) {
      if (node.op > Op::operand) ++(is_special_function(node.op) ? functions_ : arithmetic_);
    }
  }

  double nanoseconds(const Costs& c) const {
    const auto steps = static_cast<double>(d_.steps);
    const double memory = memory_time(c);
    const double l2_mb = patches_ * d_.cluster_blocks * steps * step_mb(c);

    // The more of its time the grid needs memory for, the longer each load waits.
    const double busy = multiplying(c);
    const double memory_share = memory / (memory + waves_ * steps * busy);
    const double trip = c.ring_trip +
                        (c.ring_trip_to_memory + c.shared_miss_trip * rereads()) * memory_share +
                        (t_.cluster_m * t_.cluster_n > 1 ? c.multicast_trip : 0);
    const double boxes =
        t_.k * (loaded(false) * g_.a.lines / g_.a.box_lines / g_.a.panel_k / t_.cluster_n +
                loaded(true) * g_.b.lines / g_.b.box_lines / g_.b.panel_k / t_.cluster_m);
    const double loading = with_implicit_loaders(
        (c.link_kb * (g_.a.bytes * loaded(false) + g_.b.bytes * loaded(true)) / 1024 +
         c.box * boxes + (t_.cluster_m * t_.cluster_n > 1 ? c.multicast_step : 0)) *
            (1 + c.edge_tile * past_edges()) +
        c.padded_line * padded_lines() + c.straddling_line * straddling_lines());
    const double refills = std::max(1 - t_.stages / (waves_ * steps), 0.0);
    const double step = overlapped(
        {busy, loading, refills * trip / std::max(t_.stages - c.stages_held, 0.5)}, c.step_overlap);

    const bool shares = g_.shared_bytes <= kHalfSharedBytes && !g_.moves_registers;
    const double loop = steps * step * (shares ? 1 + c.crowded : 1);
    const double finish = epilogue(c);
    const double alone =
        g_.teams.count == 1
            ? (loop + finish * (g_.defers_stores ? c.deferred : 1)) * (1 + c.one_team)
            : std::max(loop, (loop + finish) / 2);
    const auto shared = [&](double residents) {
      if (residents <= 1) return 0.0;
      return residents * (c.shared_step * steps * std::max(busy, loading) +
                          c.shared_epilogue * finish + c.shared_tile);
    };
    const double last_wave = std::clamp(patches_ / d_.resident_clusters - waves_ + 1, 0.0, 1.0);
    const double helped = d_.helpers == 0
                              ? 0
                              : c.tail_kb * t_.m * t_.n / 256 -
                                    c.tail_gain * step * static_cast<double>(d_.tail_steps);
    const double blocks = (waves_ - 1) * std::max(alone, shared(t_.residents)) +
                          std::max(loop, shared(std::ceil(last_wave * t_.residents))) + helped +
                          c.power_mb * l2_mb + (t_.residents > 1 ? c.shared_start : 0);

    const double tile_kb = a_lines_ * b_lines_ / g_.b.halves * bits_of(s_.d.dtype) / 8192;
    double ends = c.launch + c.first_stage * loading + finish +
                  c.drain_kb * tile_kb / t_.cluster_k + (d_.cluster_blocks > 1 ? c.cluster : 0) +
                  (d_.cluster_blocks > 2 ? c.large_cluster : 0);
    if (!shares && 2 * d_.clusters > d_.resident_clusters)
      ends += c.late_start + (d_.cluster_blocks > 1 ? c.late_cluster : 0);
    ends += repacking(c);
    if (t_.splits)
      ends += c.second_kernel + c.partial_mb * static_cast<double>(d_.splits) * outputs() * 4e-6;
    return overlapped({overlapped({blocks, c.l2_mb * l2_mb}, c.grid_overlap), memory},
                      c.memory_overlap) +
           ends;
  }

 private:
  double outputs() const { return members_ * m_ * n_; }

  /// One step's loading, from what it would take of two matrices.
  double with_implicit_loaders(double loading) const {
    constexpr double kRoundTrip = 250, kLoad = 0.8, kVector = 2;
    // No two blocks ask for the same patches at once, so L2 sees them all.
    constexpr double kPatchLine = 1.75;
    for (const bool is_b : {false, true}) {
      const Loader loader = s_.loader(is_b);
      const double lines = is_b ? t_.n : t_.m, sharers = is_b ? t_.cluster_m : t_.cluster_n;
      if (loader.is_im2col) loading = std::max(loading, kPatchLine * lines / sharers);
      // Beside two warpgroups, the producers' registers hold some 160 lines of single elements.
      const double spilled = g_.teams.warpgroups > 1 && lines * loader.loads > 160 * 8 ? 1.25 : 1;
      if (!loader.is_bulk)
        loading += kRoundTrip + spilled * lines / 4 * (kVector + kLoad * loader.loads);
    }
    return loading;
  }

  /// In an average step.
  double padded_lines() const {
    const double steps = std::max(std::ceil(k_ / t_.k), 1.0);
    const auto of = [&](const Side& side, double lines, double size, int sharers) {
      if (side.along_k) return std::fmod(k_, 1024.0 / side.bits) == 0 ? 0 : lines / steps / sharers;
      return std::fmod(size, 64) == 0 ? 0 : t_.k / std::ceil(size / side.lines) / sharers;
    };
    return loaded(false) * of(g_.a, a_lines_, m_, t_.cluster_n) +
           loaded(true) * of(g_.b, b_lines_, n_, t_.cluster_m);
  }

  /// Likewise, of packed operands. Those that are not aligned to 16 bytes are repacked or shifted.
  double straddling_lines() const {
    if (s_.implicit) return 0;
    const auto of = [&](const Side& side, double lines, double size, int sharers) {
      const auto pitch = static_cast<std::int64_t>((side.along_k ? k_ : size) * side.bits / 8);
      const double share =
          pitch % 16 != 0 ? 0 : 1 - static_cast<double>(std::gcd(pitch, 128)) / 128;
      return share * lines * t_.k * side.bits / 1024 / sharers;
    };
    return loaded(false) * of(g_.a, a_lines_, m_, t_.cluster_n) +
           loaded(true) * of(g_.b, b_lines_, n_, t_.cluster_m);
  }

  /// The share of the steps that load an operand.
  double loaded(bool is_b) const {
    return d_.stays(is_b) ? std::min(t_.stages / (waves_ * static_cast<double>(d_.steps)), 1.0) : 1;
  }

  /// The share of the tiles that lies outside D.
  double past_edges() const {
    const double covered = patches_ * t_.m * t_.cluster_m * t_.n * t_.cluster_n;
    return std::max(1 - outputs() * g_.b.halves / std::max(covered, 1.0), 0.0);
  }

  /// Of operands that are misaligned when they are packed.
  double repacking(const Costs& c) const {
    if (s_.implicit) return 0;
    const auto megabytes = [&](const Side& side, double lines) {
      const bool aligned = std::fmod((side.along_k ? k_ : lines) * side.bits, 128) == 0;
      return aligned || side.shifts ? 0 : members_ * lines * k_ * side.bits / 8e6;
    };
    const double mb = megabytes(g_.a, m_) + b_matrices_ * megabytes(g_.b, n_ * g_.b.halves);
    return mb > 0 ? c.repack + c.repack_mb * mb : 0;
  }

  bool streams_a() const { return m_ * g_.a.bits > b_matrices_ * n_ * g_.b.halves * g_.b.bits; }

  /// From 0 to 1, as more clusters wait for the same lines of the larger operand.
  double rereads() const {
    const double readers =
        static_cast<double>(streams_a() ? d_.patches_n : d_.patches_m) / b_matrices_;
    return 1 - 1 / std::max(readers, 1.0);
  }

  /// What one block's step asks of L2.
  double step_mb(const Costs& c) const {
    const double down = static_cast<double>(std::min(d_.band, d_.patches_m));
    const double merged = c.merged_loads / (1 + c.merged_loads);
    const double a_share = loaded(false) * (1 - (d_.patches_n > 1 ? merged / down : 0));
    const double b_share = loaded(true) * (1 - merged * (1 - 1 / down));
    return t_.k *
           (a_share * a_lines_ * g_.a.bits / t_.cluster_n +
            b_share * b_lines_ * g_.b.bits / t_.cluster_m) /
           8e6;
  }

  /// One step's use of the tensor cores and of shared memory.
  double multiplying(const Costs& c) const {
    const double y = g_.y().lines;
    const double blocks = g_.teams.warpgroups * g_.blocks;
    const double lone = g_.teams.warpgroups == 1 ? c.lone_step : 0;
    if (g_.form == Form::scalar) {
      const double reads =
          (g_.x().along_k ? c.fma_row_read : 1) * g_.blocks + (g_.y().along_k ? 0.5 : 1) * y / 8;
      const double wide = !g_.y().along_k && y >= 64 ? c.fma_wide_rows : 0;
      const double pace =
          (t_.swapped ? c.fma_swapped : 1) * (g_.teams.warpgroups == 1 ? c.fma_lone : 1);
      return pace * t_.k *
                 (c.fma * (1 + wide) * blocks * y / 2 +
                  c.fma_read * reads * std::max(g_.teams.warpgroups, 2) / 2) +
             lone;
    }
    if (g_.by_warps) {
      const double panels = t_.k / 256.0;
      const double converting =
          g_.blocks * (c.warp_panel + c.warp_panel_line * y) + c.warp_rows_line * y;
      return panels * converting * (g_.teams.warpgroups + c.lone_warp / g_.teams.warpgroups) +
             c.warp_step;
    }
    const double instructions = blocks * t_.k * g_.y().bits / 256;
    const double read_kb = instructions * ((g_.form == Form::dequantising ? 0
                                            : g_.form == Form::shifting   ? 4
                                                                          : 2) +
                                           y / 32);
    double time =
        std::max({instructions * c.tensor_line * y, instructions / blocks * c.instruction,
                  c.shared_read_kb * read_kb + c.shared_write_kb * g_.stage_bytes / 1024});
    if (g_.form == Form::by_panels) {
      const double panels = t_.k / 128.0;
      const double adding = y / 2 * (c.panel_sum + (g_.y().scales > 1 ? c.line_scale_sum : 0));
      // A warpgroup multiplies and adds in turn.
      const double alone = time / g_.teams.warpgroups + panels * g_.blocks * (c.panel + adding);
      time = overlapped({time, alone}, c.step_overlap) +
             panels * c.staged_scale * (g_.a.scales + g_.b.scales);
    }
    if (g_.form == Form::dequantising) {
      const double batches =
          t_.k / 64.0 * g_.blocks * (s_.has_weight_factors() ? 1 : 1 - c.weight_factors);
      time = overlapped(
          {time, batches * c.weight_batch * g_.teams.warpgroups, batches * c.lone_weight_batch},
          c.step_overlap);
    }
    if (g_.form == Form::shifting) time += c.shifted_instruction * instructions;
    return time + c.shared_power_kb * read_kb + c.step + lone;
  }

  double epilogue(const Costs& c) const {
    const bool staged = g_.chunk_bytes > 0 && !(ragged_d_ && matrices_ > 0);
    const double elements = g_.blocks * (g_.swapped ? a_lines_ : b_lines_) / 2 / g_.b.halves;
    double each = !staged ? c.direct_element
                          : c.staged_element + c.narrow_chunk * (128.0 / g_.chunk_bytes - 1);
    if (staged && ragged_d_) each += c.copied_element;
    if (g_.is_small) each = c.staged_element;
    each += c.arithmetic_element * arithmetic_ + c.function_element * functions_ +
            c.matrix_element * matrices_;
    if (s_.b_scale.scaling == Scaling::channel) each += c.scaled_element;
    if (g_.sum_registers > 160 && (!staged || matrices_ > 0)) each *= c.crowded_registers;
    if (t_.splits && !g_.swapped) each = c.partial_element * g_.b.halves;
    double time = c.tile + elements * each * (1 + g_.teams.warpgroups) / 2;
    if (t_.cluster_k > 1) {
      time += c.gather + c.gather_kb * std::max(g_.x().lines, 64) * g_.y().lines / 256 *
                             (t_.cluster_k - 1) / t_.cluster_k;
    }
    return time;
  }

  double memory_time(const Costs& c) const {
    const double a_mb = members_ * m_ * k_ * g_.a.bits / 8e6 / s_.loader(false).reuse;
    const double b_reads = b_matrices_ * (1 + c.group_rereads * std::min(group_patches_ - 1, 2.0));
    const double b_mb =
        members_ * b_reads * n_ * g_.b.halves * k_ * g_.b.bits / 8e6 / s_.loader(true).reuse;
    const Side& streamed = streams_a() ? g_.a : g_.b;
    const double burst =
        streamed.along_k ? t_.k * streamed.bits / 8.0 : streamed.lines * streamed.bits / 8.0;

    const double lost = c.short_burst * 128 / burst + c.many_lines * streamed.lines / 64 +
                        c.memory_rereads * rereads() +
                        c.few_blocks * static_cast<double>(d_.resident_clusters) /
                            std::min<double>(patches_, d_.resident_clusters);
    const double written =
        c.written_mb * outputs() * output_bits_ / 8e6 * (1 + c.written_by_line * 64 / b_lines_);
    return (c.memory_mb * (a_mb + b_mb) + written) * (1 + lost);
  }

  const Signature& s_;
  const Tile& t_;
  Geometry g_;
  Division d_;
  double m_, n_, k_, members_;
  bool ragged_d_;
  double b_matrices_ = 1, patches_, waves_;
  double group_patches_ = 1;  // down one group that has rows
  double a_lines_, b_lines_;  // of a tile, that lie inside the operand
  // The epilogue's work for each element of D.
  int output_bits_, matrices_ = 0, functions_ = 0, arithmetic_ = 0;
};

}  // namespace

double seconds(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
               int compute_units) {
  return Estimate(kernel, sizes, members, compute_units).nanoseconds(kernel.costs_or<kCosts>()) *
         1e-9;
}

}  // namespace ck_jit::codegen::hopper

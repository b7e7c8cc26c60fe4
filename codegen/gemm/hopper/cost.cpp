// Estimates a kernel's time from the resources that it can run out of: the tensor cores, shared
// memory, each multiprocessor's link to L2, the depth of its ring, L2 and memory.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/hopper/costs.hpp"
#include "codegen/gemm/hopper/dependent_launch.hpp"
#include "codegen/gemm/hopper/division.hpp"
#include "codegen/gemm/hopper/geometry.hpp"
#include "codegen/gemm/hopper/hopper_loop.hpp"

namespace ck_jit::codegen::hopper {
namespace {

double overlapped(std::initializer_list<double> times, double exponent) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, exponent);
  return std::pow(sum, 1 / exponent);
}

/// The share of a packed matrix's rows that start within a cache line. One that is not aligned to
/// 16 bytes is repacked, or takes another way. `split_sectors` is added where every other row
/// starts within a sector.
double straddling(double row_bits, double split_sectors = 0) {
  const auto bytes = static_cast<std::int64_t>(row_bits / 8);
  if (bytes % 16 != 0) return 0;
  return 1 - static_cast<double>(std::gcd(bytes, 128)) / 128 +
         (bytes % 32 != 0 ? split_sectors : 0);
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
    t_.m = d_.rows;
    g_.trim(d_.rows);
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
    const double loading = with_implicit_loaders(c, copying(c));
    const double refills = std::max(1 - t_.stages / (waves_ * steps), 0.0);
    const double step = overlapped(
        {busy, loading, refills * trip / std::max(t_.stages - c.stages_held, 0.5)}, c.step_overlap);

    const bool shares = g_.leaves_room();
    const double loop = steps * step * (shares ? 1 + c.crowded : 1);
    const double finish = epilogue(c);
    const double alone = g_.teams.count == 1 ? (loop + finish * awaited_share(c)) * (1 + c.one_team)
                                             : std::max(loop, (loop + finish) / 2);
    // A short loop hides nothing of the way from one transposed tile to the next.
    const double least = g_.transposes ? c.transposed_tile + std::min(loop, c.transposed_tile) : 0;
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
    const double rounds = patches_ / d_.resident_clusters * t_.residents;  // of a multiprocessor
    const double useful_steps = rounds * steps * (1 - past_edges());
    const double blocks =
        (waves_ - 1) * std::max({alone, shared(t_.residents), least}) +
        std::max(loop, shared(std::ceil(last_wave * t_.residents))) + helped + c.power_mb * l2_mb +
        c.power_step * useful_steps * busy +
        (t_.residents > 1 ? c.shared_start * (1 + std::min<double>(rounds, t_.residents)) : 0);

    const double tile_kb = a_lines_ * b_lines_ / g_.b.halves * bits_of(s_.d.dtype) / 8192;
    double ends = start(c) + c.first_stage * loading + c.last_stage * busy +
                  c.last_epilogue * finish + c.drain_kb * tile_kb / t_.cluster_k;
    if (!shares && 2 * d_.clusters > d_.resident_clusters)
      ends += c.late_start + (d_.cluster_blocks > 1 ? c.late_cluster : 0);
    ends += repacking(c);
    if (shares && t_.residents == 1 && g_.form != Form::dequantising &&
        streams_b(s_, t_, d_, static_cast<std::int64_t>(m_), static_cast<std::int64_t>(members_)))
      ends += c.short_ring * std::pow(1.0 * g_.a.bytes / g_.stage_bytes, 2) * memory;
    if (t_.splits)
      ends += c.second_kernel + c.partial_mb * static_cast<double>(d_.splits) * outputs() * 4e-6;
    return overlapped({overlapped({blocks, c.l2_mb * l2_mb}, c.grid_overlap), memory},
                      c.memory_overlap) +
           ends;
  }

 private:
  struct Loads {
    const Side& side;
    double lines, size;  // of a tile, that lie inside the operand; and of the operand
    int sharers;
    bool is_common;  // all patches have the same tile of it
  };

  double outputs() const { return members_ * m_ * n_; }

  /// Of an epilogue, that the tensor cores wait for.
  double awaited_share(const Costs& c) const {
    if (!g_.transposes) return g_.defers_stores ? c.deferred : 1;
    const double chunks = g_.blocks * t_.m / 32.0;
    return c.transposed * std::max(1 - c.deferred_chunk * g_.deferred_chunks / chunks, 0.0);
  }

  double start(const Costs& c) const {
    return c.launch + c.stage_kb * g_.stage_bytes / 1024 + c.stage_setup * t_.stages +
           (!t_.swapped && t_.m < 64 ? c.short_rows : 0) + (d_.cluster_blocks > 1 ? c.cluster : 0) +
           (d_.cluster_blocks > 2 ? c.large_cluster : 0);
  }

  /// One step's loading, from what it would take of two matrices.
  double with_implicit_loaders(const Costs& c, double loading) const {
    for (const bool is_b : {false, true}) {
      const Loader loader = s_.loader(is_b);
      const double lines = is_b ? t_.n : t_.m, sharers = is_b ? t_.cluster_m : t_.cluster_n;
      if (loader.is_im2col) loading = std::max(loading, c.patch_line * lines / sharers);
      // Beside two warpgroups, the producers' registers hold some 192 lines.
      const double spilled =
          g_.teams.warpgroups > 1 && lines > 192 && loader.loads > 4 ? c.gather_spills : 1;
      if (!loader.is_bulk)
        loading +=
            c.gather_trip + spilled * lines * (c.gathered_line + c.gathered_load * loader.loads);
    }
    return loading;
  }

  /// Adds up what each operand asks of one block in an average step.
  template <class Of>
  double of_both(Of of) const {
    return of(Loads{g_.a, a_lines_, m_, t_.cluster_n, d_.patches_m == 1}) +
           of(Loads{g_.b, b_lines_, n_, t_.cluster_m, d_.patches_n == 1}) * b_loaded();
  }

  /// The share of the tiles that load B. Blocks that share a multiprocessor are no faster for it.
  double b_loaded() const { return d_.b_stays && t_.residents == 1 ? 1 / waves_ : 1; }

  /// One step's loading by the copy engine.
  double copying(const Costs& c) const {
    const double boxes = of_both([&](const Loads& x) {
      const double count = 1.0 * t_.k * x.side.lines / x.side.box_lines / x.side.panel_k;
      return c.link_kb * x.side.bytes / 1024 + c.box * count / x.sharers;
    });
    const double multicast = t_.cluster_m * t_.cluster_n > 1 ? c.multicast_step : 0;
    return (boxes + multicast) * (1 + c.edge_tile * past_edges()) + c.padded_line * padded_lines() +
           c.straddling_line * straddling_lines(c) + c.contended_kb * contended_kb();
  }

  double padded_lines() const {
    const double steps = std::max(std::ceil(k_ / t_.k), 1.0);
    return of_both([&](const Loads& x) {
      if (x.side.along_k)
        return std::fmod(k_, 1024.0 / x.side.bits) == 0 ? 0 : x.lines / steps / x.sharers;
      return std::fmod(x.size, 64) == 0 ? 0 : t_.k / std::ceil(x.size / x.side.lines) / x.sharers;
    });
  }

  double straddling_lines(const Costs& c) const {
    if (s_.implicit) return 0;
    return of_both([&](const Loads& x) {
      if (x.side.shifts) return c.shifted_line * x.lines / x.sharers;
      // Across k, trimmed tiles start within cache lines too.
      const auto size = static_cast<std::int64_t>(x.size);
      const auto apart = static_cast<double>(t_.trims ? std::gcd(size, x.side.lines) : size);
      const double share = straddling((x.side.along_k ? k_ : apart) * x.side.bits, c.split_sectors);
      return share * x.lines * t_.k * x.side.bits / 1024 / x.sharers;
    });
  }

  double contended_kb() const {
    if (s_.implicit || members_ > 1) return 0;
    const double askers =
        std::min(patches_ / static_cast<double>(d_.splits) / d_.resident_clusters, 1.0);
    return of_both([&](const Loads& x) {
      return x.is_common ? askers * x.lines * t_.k * x.side.bits / 8192 / x.sharers : 0;
    });
  }

  /// The share of the tiles that lies outside D.
  double past_edges() const {
    const double covered = patches_ * t_.m * t_.cluster_m * t_.n * t_.cluster_n;
    return std::max(1 - outputs() * g_.b.halves / std::max(covered, 1.0), 0.0);
  }

  /// Of an operand that is misaligned when it is packed.
  double repacked_mb(const Side& side, double lines) const {
    const bool aligned = std::fmod((side.along_k ? k_ : lines) * side.bits, 128) == 0;
    return aligned || side.shifts || s_.implicit ? 0 : members_ * lines * k_ * side.bits / 8e6;
  }
  double repacked_mb() const {
    return repacked_mb(g_.a, m_) + b_matrices_ * repacked_mb(g_.b, n_ * g_.b.halves);
  }

  /// Of the copies, those that stay in L2.
  double cached_mb(const Costs& c) const {
    return repacked_mb() / (1 + std::pow(repacked_mb() / c.repack_room, 2));
  }

  double repacking(const Costs& c) const {
    if (repacked_mb() == 0) return 0;
    return (t_.shifts ? c.repack_a : c.repack) + c.repack_mb * (repacked_mb() - cached_mb(c)) +
           c.repack_cached_mb * cached_mb(c);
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
    const double a_share = 1 - (d_.patches_n > 1 ? merged / down : 0);
    const double b_share = b_loaded() * (1 - merged * (1 - 1 / down));
    const double bits = a_share * a_lines_ * g_.a.bits / t_.cluster_n +
                        b_share * b_lines_ * g_.b.bits / t_.cluster_m;
    const double shifted = t_.shifts ? c.shifted_l2 * b_lines_ / t_.cluster_m : 0;
    return t_.k * bits / 8e6 + (c.straddling_l2 * straddling_lines(c) + shifted) * 128e-6;
  }

  /// One step's use of the tensor cores and of shared memory.
  double multiplying(const Costs& c) const {
    const double y = g_.y().lines;
    const double blocks = g_.teams.warpgroups * g_.blocks;
    const double lone = g_.teams.warpgroups == 1 ? c.lone_step : 0;
    if (g_.form == Form::scalar) {
      const double reads = (g_.x().along_k ? c.fma_row_read : 1) * g_.blocks + y / 8;
      const double wide = !g_.y().along_k && y >= 64 ? c.fma_wide_rows : 0;
      const double both = g_.x().along_k && g_.y().along_k ? c.fma_both_rows : 1;
      const double pace =
          both * (t_.swapped ? c.fma_swapped : 1) * (g_.teams.warpgroups == 1 ? c.fma_lone : 1);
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
    const bool is_largest =
        g_.teams.warpgroups == 3 || (g_.sum_registers > 128 && g_.teams.count == 1);
    const double paired = g_.form == Form::by_panels ? c.paired_panels : c.paired_step;
    const double lost = (is_largest ? c.largest_tiles : 0) + (d_.cluster_blocks == 2 ? paired : 0);
    const double turn = c.step + lone + (t_.trims ? c.trimmed_step : 0);
    return (time + c.shared_power_kb * read_kb + turn) * (1 + lost);
  }

  double epilogue(const Costs& c) const {
    const bool staged = g_.chunk_bytes > 0 && !(ragged_d_ && matrices_ > 0);
    const double idle = staged ? c.idle_element * (t_.n - b_lines_) : 0;
    // Runs past the end of m are stored too, as repeats.
    const double rows = g_.direct_run > 1 && !g_.transposes ? t_.m : a_lines_;
    const double elements = g_.blocks * ((g_.swapped ? rows : b_lines_) + idle) / 2 / g_.b.halves;
    double each = !staged ? c.direct_element
                          : c.staged_element + c.narrow_chunk * (128.0 / g_.chunk_bytes - 1);
    if (g_.direct_run > 1) each = ragged_d_ ? 2 * c.direct_element : c.run_element;
    if (g_.transposes) each = c.transposed_element;
    const bool is_buffered = staged || g_.transposes;
    if (is_buffered && ragged_d_) each += c.copied_element;
    if (g_.is_small) each = c.small_element;
    each += c.arithmetic_element * arithmetic_ + c.function_element * functions_ +
            c.matrix_element * matrices_;
    if (s_.b_scale.scaling == Scaling::channel) each += c.scaled_element;
    if (g_.sum_registers > 160 && (!is_buffered || matrices_ > 0)) each *= c.crowded_registers;
    if (t_.splits && !g_.swapped) each = c.partial_element * g_.b.halves;
    double time = c.tile + elements * each * (1 + g_.teams.warpgroups) / 2;
    const double stored_lines = a_lines_ * b_lines_ * bits_of(s_.d.dtype) / 1024;
    time += is_buffered ? c.straddling_store * straddling(n_ * bits_of(s_.d.dtype)) * stored_lines
                        : c.direct_tile;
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
                        c.straddling_memory * straddling_lines(c) * 128 / g_.stage_bytes +
                        c.few_blocks * static_cast<double>(d_.resident_clusters) /
                            std::min<double>(patches_, d_.resident_clusters);
    const double written =
        c.written_mb * outputs() * output_bits_ / 8e6 * (1 + c.written_by_line * 64 / b_lines_);
    return (c.memory_mb * std::max(a_mb + b_mb - cached_mb(c), 0.0) + written) * (1 + lost);
  }

  const Signature& s_;
  Tile t_;  // as the launch trims it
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

#include "codegen/attention/kernel.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "codegen/attention/hopper_launch.hpp"
#include "codegen/attention/problem.hpp"
#include "codegen/common/grid.hpp"

namespace ck_jit::codegen::attention {
namespace {

using device::Divisor;
using device::attention::kPlainThreads;
using std::int64_t;

constexpr int kMostSplits = 64, kMostRounds = 2;
// What a workgroup's start and end, the merging kernel, and the extra step of an overlapped loop
// are taken to cost, in keys.
constexpr int64_t kBlockCost = 128, kMergeCost = 256, kOverlapCost = 32;
// Where they only stream keys, Hopper's workgroups start later by so many cycles, and load their
// next block ahead.
constexpr double kHopperStart = 3000;
// A workspace starts with Hopper's counter, and goes on with the splits' parts.
constexpr std::size_t kAlignment = 16, kCounterBytes = 16;

int64_t rows_of(const Params& p) {
  return int64_t{p.q_offsets != 0 ? 1 : p.batch} * p.kv_heads * p.group * p.q_len;
}

}  // namespace

AttentionKernel::AttentionKernel(Signature signature, Blueprint blueprint, Target target)
    : signature_(std::move(signature)),
      blueprint_(std::move(blueprint)),
      target_(std::move(target)) {}

std::size_t AttentionKernel::workspace_bound(Card card) const {
  if (!blueprint_.may_split(signature_)) return bytes_for(0);
  const Tiling& t = blueprint_.passes[0];
  return bytes_for(int64_t{kMostRounds} * t.blocks_per_cu * card.compute_units * t.rows());
}

std::vector<Figure> AttentionKernel::figures(const Problem& problem, Card card) const {
  const Description& x = description_of(problem);
  if (signature_.is_merge() || x.batch == 0) return {};
  Params p = {};
  p.batch = x.batch, p.q_len = x.q_len, p.kv_len = x.kv_len;
  p.kv_heads = kv_heads_of(x), p.group = x.heads / p.kv_heads;
  p.left = window_of(x).left, p.right = window_of(x).right;
  p.q_offsets = x.packed, p.kv_offsets = x.page_size == 0 ? x.packed : 0;
  const int splits = splits_of(sizes_of(p), card);
  const int64_t blocks = blocks_of(sizes_of(p)) * splits;
  const int64_t room = round_up(std::max<int64_t>(blocks, 1), card.compute_units);
  return {{"splits", int64_t{splits}},
          {"fill", static_cast<double>(blocks) / static_cast<double>(room)}};
}

bool AttentionKernel::accepts(const Call& call) const {
  const auto& bound = call.params<Bound>();
  const bool needs_alignment = target_.is_nvidia() || blueprint_.has(Feed::copied);
  return blueprint_.generic || (bound.is_plain && (bound.is_aligned || !needs_alignment));
}

// Blocks of unequal lengths even out, and equal ones run in whole rounds.
double AttentionKernel::seconds(const Call& call) const {
  if (blueprint_.passes.empty()) return 0;
  const Params& p = call.params<Bound>().params;
  const Tiling& t = blueprint_.passes[0];
  const Sizes sizes = sizes_of(p);
  const int splits = splits_of(sizes, call.card);
  const Hardware& hardware = target_.hardware;
  const bool streams = sizes.rows <= kStreamingRows,
             looks_ahead = streams && t.feed == Feed::hopper;
  const double key_bytes = 2.0 * (signature_.head_dim + signature_.v_head_dim);
  const double key_cycles = streams ? key_bytes * call.card.compute_units * hardware.gigahertz /
                                          hardware.gigabytes_per_second
                                    : t.cycles / t.tokens;
  const int64_t ends =
      (looks_ahead ? kBlockCost / 2 : kBlockCost) + (t.overlaps && !streams ? kOverlapCost : 0);
  const auto cycles = [&](int64_t keys) {
    return key_cycles * static_cast<double>(round_up(ceil_div(keys, splits), t.tokens) + ends);
  };
  const int64_t hidden = p.right == 0 ? std::min(sizes.rows / p.group, sizes.keys) / 2 : 0;
  const double rounds = static_cast<double>(blocks_of(sizes) * splits) / call.card.compute_units;
  const double total = hidden == 0
                           ? std::ceil(rounds) * cycles(sizes.keys)
                           : std::max(rounds * cycles(sizes.keys - hidden), cycles(sizes.keys));
  return (total + (looks_ahead ? kHopperStart : 0)) / (hardware.gigahertz * 1e9);
}

std::size_t AttentionKernel::workspace_bytes(const Call& call) const {
  const Params& p = call.params<Bound>().params;
  const int splits = splits_of(sizes_of(p), call.card);
  return bytes_for(splits == 1 ? 0 : splits * rows_of(p));
}

void AttentionKernel::launch(Call& call, Launcher& launcher) const {
  Params& p = call.params<Bound>().params;
  p.splits = call.workspace != nullptr ? splits_of(sizes_of(p), call.card) : 1;
  const std::uint64_t start =
      (reinterpret_cast<std::uintptr_t>(call.workspace) + kAlignment - 1) & ~(kAlignment - 1);
  if (p.splits > 1) place_parts(p, start + kCounterBytes);

  const auto passes = static_cast<int>(blueprint_.passes.size());
  for (int pass = 0; pass < passes; ++pass) launch_pass(pass, call, start, launcher);
  if (p.splits > 1 || signature_.is_merge()) {
    const int64_t blocks = ceil_div(rows_of(p), device::attention::kMergeRows);
    launch_grid(passes, blocks, kPlainThreads, 0, p, launcher);
  } else if (p.dsinks != 0) {
    launch_grid(passes, int64_t{p.kv_heads} * p.group, kPlainThreads, kPlainThreads, p, launcher);
  }
}

// The host sees no lengths, so packed sequences count as equally long and the others as full.
AttentionKernel::Sizes AttentionKernel::sizes_of(const Params& p) {
  const int64_t queries = ceil_div(p.q_len, p.q_offsets != 0 ? p.batch : 1);
  const int64_t keys = ceil_div(p.kv_len, p.kv_offsets != 0 ? p.batch : 1);
  return {p.batch, p.kv_heads, queries * p.group,
          std::min<int64_t>(keys, p.left + p.right + queries)};
}

int64_t AttentionKernel::blocks_of(const Sizes& sizes) const {
  return sizes.batch * sizes.kv_heads * ceil_div(sizes.rows, blueprint_.passes[0].rows());
}

int AttentionKernel::splits_of(const Sizes& sizes, Card card) const {
  if (!blueprint_.may_split(signature_)) return 1;
  const int64_t blocks = blocks_of(sizes),
                at_once = int64_t{blueprint_.passes[0].blocks_per_cu} * card.compute_units;
  const int64_t tile = blueprint_.passes[0].tokens;
  const auto cost = [&](int splits) {
    return ceil_div(blocks * splits, at_once) *
               (round_up(ceil_div(sizes.keys, splits), tile) + kBlockCost) +
           (splits > 1 ? kMergeCost : 0);
  };
  int best = 1;
  for (int splits = 2; splits <= kMostSplits && splits * kBlockCost <= sizes.keys &&
                       splits * blocks <= kMostRounds * at_once;
       ++splits) {
    if (cost(splits) < cost(best)) best = splits;
  }
  return best;
}

std::size_t AttentionKernel::bytes_for(int64_t part_rows) const {
  if (part_rows == 0 && !blueprint_.has(Feed::hopper)) return 0;
  return kAlignment + kCounterBytes + part_rows * (signature_.v_head_dim + 1) * sizeof(float);
}

// Each split leaves a whole result in f32. All their log-sum-exps come last.
void AttentionKernel::place_parts(Params& p, std::uint64_t start) const {
  const auto packed = [&](std::uint64_t address, int64_t row) -> device::attention::TensorRef {
    const int64_t head = row * p.q_len;
    return {address, p.q_offsets != 0 ? 0 : head * p.kv_heads * p.group, head, row, sizeof(float)};
  };
  p.part_lse_stride = rows_of(p) * 4, p.part_stride = p.part_lse_stride * signature_.v_head_dim;
  p.parts[0] = packed(start, int64_t{4} * signature_.v_head_dim);
  p.part_lses[0] = packed(start + p.splits * p.part_stride, 4);
}

void AttentionKernel::launch_pass(int pass, Call& call, std::uint64_t counter,
                                  Launcher& launcher) const {
  Params& p = call.params<Bound>().params;
  const Tiling& t = blueprint_.passes[pass];
  const bool owns_keys = pass == 1, is_packed = (owns_keys ? p.kv_offsets : p.q_offsets) != 0;
  const int64_t rows = owns_keys ? p.kv_len : int64_t{p.q_len} * p.group;
  p.tiles = is_packed ? rows / t.rows() + p.batch : ceil_div(rows, t.rows());
  p.units = (is_packed ? 1 : p.batch) * p.kv_heads * p.splits;
  if (p.batch == 0 || p.tiles == 0) return;
  p.by_tiles = Divisor::of(p.tiles), p.by_splits = Divisor::of(p.splits);
  p.by_kv_heads = Divisor::of(p.kv_heads), p.by_group = Divisor::of(p.group);
  if (t.feed != Feed::hopper) {
    return launch_grid(pass, int64_t{p.tiles} * p.units, t.threads, t.lds_bytes, p, launcher);
  }
  const auto arguments =
      hopper_arguments(signature_, t, owns_keys, p, call.card, counter, launcher);
  launcher.launch(pass,
                  listed_grid(target_, arguments.workgroups, t.launched_threads(), t.lds_bytes),
                  &arguments, sizeof arguments);
}

void AttentionKernel::launch_grid(int entry, int64_t blocks, int threads, int lds_bytes,
                                  const Params& p, Launcher& launcher) const {
  if (blocks == 0) return;
  launcher.launch(entry, listed_grid(target_, blocks, threads, lds_bytes), &p, sizeof p);
}

}  // namespace ck_jit::codegen::attention

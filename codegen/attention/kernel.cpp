#include "codegen/attention/kernel.hpp"

#include <algorithm>
#include <utility>

#include "codegen/attention/problem.hpp"

namespace ck_jit::codegen::attention {
namespace {

using device::attention::kPlainThreads;
using std::int64_t;

constexpr int kBlocksPerUnit = 2;  // that a compute unit runs at once
constexpr int kMostSplits = 64, kMostRounds = 2;
// What a workgroup's start and end, and the merging kernel, are taken to cost, in keys.
constexpr int64_t kBlockCost = 128, kMergeCost = 256;
constexpr std::size_t kAlignment = 16;

int64_t rows_of(const Params& p) {
  return int64_t{p.q_offsets != 0 ? 1 : p.batch} * p.kv_heads * p.group * p.q_len;
}

}  // namespace

AttentionKernel::AttentionKernel(Signature signature, Blueprint blueprint, Target target)
    : signature_(std::move(signature)),
      blueprint_(std::move(blueprint)),
      target_(std::move(target)) {}

std::size_t AttentionKernel::workspace_bound(Card card) const {
  if (!blueprint_.may_split(signature_)) return 0;
  return bytes_of_parts(int64_t{kMostRounds} * kBlocksPerUnit * card.compute_units *
                        blueprint_.passes[0].rows());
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
  return blueprint_.generic || (bound.is_plain && (bound.is_aligned || !target_.is_nvidia()));
}

std::size_t AttentionKernel::workspace_bytes(const Call& call) const {
  const Params& p = call.params<Bound>().params;
  if (!blueprint_.may_split(signature_)) return 0;
  const int splits = splits_of(sizes_of(p), call.card);
  return splits == 1 ? 0 : bytes_of_parts(splits * rows_of(p));
}

void AttentionKernel::launch(Call& call, Launcher& launcher) const {
  Params& p = call.params<Bound>().params;
  const bool may_split = blueprint_.may_split(signature_) && call.workspace != nullptr;
  p.splits = may_split ? splits_of(sizes_of(p), call.card) : 1;
  if (p.splits > 1) place_parts(p, call.workspace);

  const auto passes = static_cast<int>(blueprint_.passes.size());
  for (int pass = 0; pass < passes; ++pass) launch_pass(pass, p, launcher);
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
  const int64_t blocks = blocks_of(sizes), at_once = int64_t{kBlocksPerUnit} * card.compute_units;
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

std::size_t AttentionKernel::bytes_of_parts(int64_t rows) const {
  return rows * (signature_.v_head_dim + 1) * sizeof(float) + kAlignment;
}

// Each split leaves a whole result in f32. All their log-sum-exps come last.
void AttentionKernel::place_parts(Params& p, void* workspace) const {
  const auto packed = [&](std::uint64_t address, int64_t row) -> device::attention::TensorRef {
    const int64_t head = row * p.q_len;
    return {address, p.q_offsets != 0 ? 0 : head * p.kv_heads * p.group, head, row, sizeof(float)};
  };
  const auto start =
      (reinterpret_cast<std::uintptr_t>(workspace) + kAlignment - 1) & ~(kAlignment - 1);
  p.part_lse_stride = rows_of(p) * 4, p.part_stride = p.part_lse_stride * signature_.v_head_dim;
  p.parts[0] = packed(start, int64_t{4} * signature_.v_head_dim);
  p.part_lses[0] = packed(start + p.splits * p.part_stride, 4);
}

void AttentionKernel::launch_pass(int pass, Params& p, Launcher& launcher) const {
  const Tiling& t = blueprint_.passes[pass];
  const bool owns_keys = pass == 1, is_packed = (owns_keys ? p.kv_offsets : p.q_offsets) != 0;
  const int64_t rows = owns_keys ? p.kv_len : int64_t{p.q_len} * p.group;
  p.tiles = is_packed ? rows / t.rows() + p.batch : ceil_div(rows, t.rows());
  p.units = (is_packed ? 1 : p.batch) * p.kv_heads * p.splits;
  if (p.batch == 0) return;
  launch_grid(pass, int64_t{p.tiles} * p.units, t.threads, t.lds_bytes, p, launcher);
}

void AttentionKernel::launch_grid(int entry, int64_t blocks, int threads, int lds_bytes,
                                  const Params& p, Launcher& launcher) const {
  constexpr int64_t kWidth = device::attention::kGridWidth;
  if (blocks == 0) return;
  Grid grid;
  grid.blocks = {static_cast<std::uint32_t>(std::min(blocks, kWidth)),
                 static_cast<std::uint32_t>(ceil_div(blocks, kWidth)), 1};
  grid.threads = threads;
  grid.dynamic_lds_bytes = target_.is_nvidia() ? lds_bytes : 0;
  launcher.launch(entry, grid, &p, sizeof p);
}

}  // namespace ck_jit::codegen::attention
